"""All that a reviewer needs to judge one photo: its findings, and what to compare it with."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from wastebench.app.desk import Desk
from wastebench.app.offers import offered
from wastebench.datasets.curation.findings import reason_title
from wastebench.datasets.decisions import ACCEPT, KEEP, RELABEL, SET_ASIDE
from wastebench.datasets.items import (
    KEEP_TAG,
    LABEL_CONFLICT,
    LEAK,
    RELABELLED_TAG,
    REVIEWER,
    SET_ASIDE_TAG,
)
from wastebench.datasets.runs import Run
from wastebench.datasets.store.predictions import find_run, prediction_field, role_field
from wastebench.datasets.taxonomy.names import in_natural_order

Json = dict[str, Any]
_TYPICAL, _MOST_COPIES, _LIKELY = 3, 12, 5


def cards(desk: Desk, ids: list[str], runs: Sequence[str] = ()) -> list[Json]:
    """A card for each item, with the answers of the `runs`."""
    items, rows = desk.items, desk.rows(ids)
    offers = offered(rows, items)
    by_run = [_answers(desk, find_run(desk.store, run), rows) for run in runs]
    related = {
        group: items[items[group].isin(rows[group].dropna())]
        for group in ("copy_group", "split_group")
    }
    typical = cache(lambda label: _typical(items, label))

    def card(item: Any, offer: pd.Series) -> Json:
        answers = [found[item.Index] for found in by_run if item.Index in found]
        likely = [name for answer in answers for name in answer.pop("likely")]
        suggestion = item.suggested_label if offer[ACCEPT] else None
        copies = _beside(item, related, "copy_group")
        rival = next((one["label"] for one in answers if not one["isRight"]), suggestion)
        compared = [_copies(copies)] if len(copies) else []
        if LEAK in (item.issues or ()):
            held_out = _beside(item, related, "split_group").drop(copies.index, errors="ignore")
            compared.append(_copies(held_out[~held_out["excluded"]], "It shows the same thing as"))
        if copies.empty or rival:
            for label in filter(None, dict.fromkeys([item.label, rival])):
                others = [one for one in typical(label) if one["id"] != item.Index]
                compared.append({"title": "Typical", "label": label, "photos": others[:_TYPICAL]})
        choices = dict.fromkeys([suggestion, *copies["label"], *likely])
        return {
            **photo_of(item),
            "whole": item.context_path,
            "state": _state(item),
            "reasons": item.reasons or [],
            "suggestion": suggestion,
            "sureness": item.suggestion_confidence if suggestion else None,
            "answers": answers,
            "compared": [part for part in compared if part["photos"]],
            "offers": offer.index[offer].tolist(),
            "settles": _settles(item, copies),
            "likely": [one for one in choices if one and one != item.label][:_LIKELY],
        }

    return [card(item, offers.loc[item.Index]) for item in rows.itertuples()]


def photo_of(item: Any) -> Json:
    """A row of the item table, as a picture with its caption."""
    return {"id": item.Index, "name": item.name, "path": item.display_path, "label": item.label}


def answer_of(run: Run, label: str, confidence: float | None, role: str | None) -> Json:
    sureness = None if pd.isna(confidence) else confidence
    return {"run": run.name, "label": label, "confidence": sureness, "role": role}


def class_list(desk: Desk) -> list[Json]:
    """Every class that an item has, had or is suggested, with its bin."""
    columns = (desk.items[one].dropna() for one in ("label", "original_label", "suggested_label"))
    names = in_natural_order(name for column in columns for name in column.unique())
    bins = desk.store.bins(pd.Series(names, dtype=object))
    return [{"name": name, "bin": bins[name]} for name in names]


def _answers(desk: Desk, run: Run, rows: pd.DataFrame) -> dict[str, Json]:
    """By item: the answer that the grid shows, with the run's likeliest classes."""
    field = prediction_field(run)
    if not desk.store.dataset.has_sample_field(field):
        return {}
    paths = [f"{field}.{part}" for part in ("label", "confidence", "probabilities")]
    columns = desk.store.dataset.select(list(rows.index)).values(["id", role_field(run), *paths])
    # A bin cannot be a label, nor can a class that has been renamed since.
    usable = set(desk.items["label"].unique()) if run.level == "class" else set()
    found = {}
    for item, role, label, confidence, probabilities in zip(*columns, strict=True):
        if label is not None:
            ranked = (run.classes[at] for at in np.argsort(probabilities or [])[::-1])
            found[item] = answer_of(run, label, confidence, role) | {
                "isRight": label == rows.at[item, run.label_column],
                "likely": [name for name in ranked if name in usable],
            }
    return found


def _beside(item: Any, related: dict[str, pd.DataFrame], group: str) -> pd.DataFrame:
    """The other members of the item's group, those in use first."""
    rows = related[group]
    rows = rows[(rows[group] == getattr(item, group)) & ~rows["missing"]]
    return rows.drop(item.Index, errors="ignore").sort_values("excluded", kind="stable")


def _copies(rows: pd.DataFrame, title: str = "Its copies") -> Json:
    shown = rows.head(_MOST_COPIES)
    more = f" ({len(shown)} of {len(rows):,})" if len(rows) > len(shown) else ""
    photos = [photo_of(one) | {"state": _state(one)} for one in shown.itertuples()]
    return {"title": title + more, "label": None, "photos": photos}


def _typical(items: pd.DataFrame, label: str) -> list[Json]:
    """Items of a class, or of a bin, that the audit is surest of. Each shows another object."""
    is_member = items["label"] == label
    rows = items[(is_member if is_member.any() else items["major"] == label) & ~items["excluded"]]
    rows = rows.assign(
        is_clear=[not issues for issues in rows["issues"]],
        score=rows["label_score"].astype(float),
    ).sort_values(["is_clear", "score"], ascending=False, kind="stable")
    distinct = rows[rows["shot_group"].isna() | ~rows["shot_group"].duplicated()]
    return list(map(photo_of, distinct.head(_TYPICAL + 1).itertuples()))


def _state(item: Any) -> Json:
    """Whether it is in use, and in a few words why, with its size."""
    reason = REVIEWER if SET_ASIDE_TAG in item.tags else item.excluded_reason
    if reason:
        words = (
            "Set aside by a reviewer"
            if reason == REVIEWER
            else f"Set aside: {reason_title(reason)}"
        )
    else:
        words = ("Kept" if KEEP_TAG in item.tags else "In use") + (
            f", in {item.split}" if item.split else ""
        )
    if RELABELLED_TAG in item.tags:
        words += f"; relabelled from {item.original_label or 'no label'}"
    return {"inUse": not reason, "words": words, "size": f"{item.width} × {item.height}"}


def _settles(item: Any, copies: pd.DataFrame) -> dict[str, list[str]]:
    """By decision, the copies that it takes out of a conflict, which need not be asked next."""
    if LABEL_CONFLICT not in (item.issues or ()):
        return {}
    left = copies[[SET_ASIDE_TAG not in tags for tags in copies["tags"]]]
    decisions = [KEEP, ACCEPT, RELABEL, *[SET_ASIDE] * (left["label"].nunique() < 2)]
    return {decision: list(copies.index) for decision in decisions}
