"""Which items are set aside, and why. Only safe rules and people's decisions count."""

from typing import Literal

import pandas as pd

from wastebench.datasets.curation.findings import (
    findings,
)
from wastebench.datasets.items import (
    COPY,
    DROPPED,
    KEEP_TAG,
    LABEL_CONFLICT,
    MISSING,
    RELABELLED_TAG,
    REVIEWER,
    SET_ASIDE_TAG,
    UNREADABLE,
    holds,
)
from wastebench.datasets.splits.plan import HELD_OUT_RANK

Cleaning = Literal["apply", "undo", "as-before"]


def apply_rules(items: pd.DataFrame, cleaning: Cleaning, dropped: pd.Series) -> pd.DataFrame:
    """`items`, whose edits are logged, with `issues` and `excluded_reason` brought up to date.

    `cleaned_as` remembers what cleaning set aside, whatever people decide afterwards, so that all
    is as before when they take a decision back. "as-before" sets no further copy aside.
    """
    kept, rejected, relabelled = (
        holds(items["tags"], tag) for tag in (KEEP_TAG, SET_ASIDE_TAG, RELABELLED_TAG)
    )
    relabelled |= items["label"].notna() & (items["label"] != items["original_label"])
    unusable = {MISSING: items["missing"], UNREADABLE: items["unreadable"].notna()}
    available = ~(unusable[MISSING] | unusable[UNREADABLE] | rejected | dropped)
    redundant, conflicting = _judge_copies(items, kept, relabelled, available)
    follows = available & ~kept & _copies_of_unfit(items, rejected)
    rejected, available = rejected | follows, available & ~follows

    # What a person has decided is never asked again, and the best copy speaks for its group.
    asked = available & ~kept & ~redundant
    scopes = {
        "any": True,
        "in_use": available & ~redundant,
        "undecided": available & ~kept,
        "asked": asked,
        "unconfirmed": asked & ~relabelled,
    }
    judged = items.assign(redundant=redundant, conflicting=conflicting)
    flags = pd.DataFrame(
        {name: kind.flag(judged) & scopes[kind.scope] for name, kind in findings().items()}
    )

    cleaned_as = items["cleaned_as"].where(pd.Series(cleaning != "undo", items.index), None)
    if cleaning == "apply":
        is_reviewed = items["copy_group"].isin(items["copy_group"][items["log"].notna()].dropna())
        cleaned_as = cleaned_as.where(is_reviewed, None).mask(redundant & ~kept, COPY)
        cleaned_as = cleaned_as.mask(conflicting & ~kept, LABEL_CONFLICT)
    cleaned = ~kept & cleaned_as.notna()
    causes = {
        **unusable,
        DROPPED: dropped,
        REVIEWER: rejected,
        LABEL_CONFLICT: conflicting & cleaned,
        COPY: redundant & cleaned,
    }
    reason = pd.Series([None] * len(items), items.index, dtype=object)
    for cause, applies in reversed(causes.items()):
        reason[applies] = cause
    kinds = flags.columns.to_numpy(dtype=object)
    issues = [kinds[found].tolist() for found in flags.to_numpy(dtype=bool)]
    return items.assign(
        issues=pd.Series(issues, items.index, dtype=object),
        excluded_reason=reason,
        cleaned_as=cleaned_as,
    )


def _copies_of_unfit(items: pd.DataFrame, rejected: pd.Series) -> pd.Series:
    """Setting a picture aside for what it shows must not bring in its copy instead."""
    one_label = items.groupby("copy_group")["label"].transform("nunique") == 1
    doubted = items["suggested_label"].notna() & one_label
    flags = [kind.flag(items) for kind in findings().values() if kind.takes_copies]
    unfit = rejected & pd.concat([doubted, *flags], axis=1).any(axis=1)
    return items["copy_group"].isin(items["copy_group"][unfit].dropna())


def _judge_copies(
    items: pd.DataFrame, kept: pd.Series, relabelled: pd.Series, available: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Which items are the lesser copies in their group, and which groups' labels disagree."""
    copies = items[available & items["copy_group"].notna()]
    best_first = copies.assign(
        kept=kept[copies.index],
        relabelled=relabelled[copies.index],
        labelled=copies["label"].notna(),
        # A new split must not swap the best copy, which would bring a second one back in.
        standing=copies["cleaned_as"] != COPY,
        # Once there is a split, a photo that is added never pushes out an old one.
        seniority=-copies["added_at"].astype(float) * items["last_split"].notna().any(),
        # Keeping the held-out copy leaves a test set whole. Until a split is made, the best
        # picture can take the place of any copy.
        held_out=copies["last_split"].map(
            lambda part: HELD_OUT_RANK.get(part, 0), na_action="ignore"
        ),
        sound=-copies["flaws"].map(len, na_action="ignore").astype(float).fillna(0),
        area=copies["width"] * copies["height"] * (1 - copies["padding"].astype(float).fillna(0)),
        brevity=-copies["name"].map(len).astype(int),
    ).sort_values(
        [
            "kept",
            "relabelled",
            "labelled",
            "standing",
            "seniority",
            "held_out",
            "sound",
            "area",
            "file_size",
            "brevity",
            "name",
        ],
        ascending=False,
    )
    groups = best_first.groupby("copy_group")
    redundant = best_first["copy_group"].duplicated()
    # A label that a person gave overrules the others.
    counts = best_first["relabelled"] | ~groups["relabelled"].transform("any").astype(bool)
    labels = best_first["label"].where(counts).groupby(best_first["copy_group"])
    conflicting = (labels.transform("nunique") > 1) & ~groups["kept"].transform("any")
    return (
        redundant.reindex(items.index, fill_value=False).astype(bool),
        conflicting.reindex(items.index, fill_value=False).astype(bool),
    )
