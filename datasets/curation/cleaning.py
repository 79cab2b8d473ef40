"""Which items are set aside, and why. Only safe rules and people's decisions count."""

from typing import Literal

import pandas as pd

from wastebench.datasets.items import (
    COPY,
    DOUBTFUL_LABEL,
    DROPPED,
    KEEP_TAG,
    LABEL_CONFLICT,
    MISSING,
    REVIEWER,
    SET_ASIDE_TAG,
    UNREADABLE,
)
from wastebench.datasets.splits.plan import HELD_OUT_RANK

Cleaning = Literal["apply", "undo", "as-before"]


def apply_rules(items: pd.DataFrame, cleaning: Cleaning, dropped: pd.Series) -> pd.DataFrame:
    """`items` with `tags`, `issues` and `excluded_reason` brought up to date.

    "as-before" sets no new copy aside, but releases those whose reason no longer holds.
    """
    items = items.assign(tags=_tags_with_edits(items))
    kept = items["tags"].map(lambda tags: KEEP_TAG in tags).astype(bool)
    rejected = items["tags"].map(lambda tags: SET_ASIDE_TAG in tags).astype(bool)
    unusable = {MISSING: items["missing"], UNREADABLE: items["unreadable"].notna()}
    redundant, conflicting = _judge_copies(
        items, kept, available=~(unusable[MISSING] | unusable[UNREADABLE] | rejected | dropped)
    )
    reviewed = kept | rejected | (items["label"] != items["original_label"])
    findings = pd.DataFrame(
        {
            **unusable,
            LABEL_CONFLICT: conflicting,
            COPY: redundant,
            DOUBTFUL_LABEL: items["suggested_label"].notna() & ~reviewed,
        }
    )

    cleaned = (
        ~kept
        & {
            "apply": True,
            "undo": False,
            "as-before": items["excluded_reason"].isin([COPY, LABEL_CONFLICT]),
        }[cleaning]
    )
    causes = {
        **unusable,
        DROPPED: dropped,
        REVIEWER: rejected,
        LABEL_CONFLICT: conflicting & cleaned,
        COPY: redundant & cleaned,
    }
    reason = pd.Series([None] * len(items), items.index, dtype=object)
    for cause, holds in reversed(causes.items()):
        reason[holds] = cause
    kinds = findings.columns.to_numpy(dtype=object)
    issues = [kinds[found].tolist() for found in findings.to_numpy(dtype=bool)]
    return items.assign(issues=pd.Series(issues, items.index, dtype=object), excluded_reason=reason)


def _tags_with_edits(items: pd.DataFrame) -> pd.Series:
    """Ticking or unticking `excluded` by hand is a decision too, so it becomes a tag."""
    tags = items["tags"].copy()
    for item in items.index[items["excluded"] != items["excluded_reason"].notna()]:
        others = [tag for tag in tags[item] if tag not in (KEEP_TAG, SET_ASIDE_TAG)]
        tags.at[item] = [*others, SET_ASIDE_TAG if items.at[item, "excluded"] else KEEP_TAG]
    return tags


def _judge_copies(
    items: pd.DataFrame, kept: pd.Series, available: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Which items are the lesser copies in their group, and which groups' labels disagree."""
    copies = items[available & items["copy_group"].notna()]
    place = copies["last_split"].where(copies["last_split"].notna(), copies["given_split"])
    best_first = copies.assign(
        kept=kept[copies.index],
        labelled=copies["label"].notna(),
        # Keeping the held-out copy leaves the test set whole.
        held_out=place.map(lambda part: HELD_OUT_RANK.get(part, 0), na_action="ignore"),
        area=copies["width"] * copies["height"],
        brevity=-copies["name"].map(len).astype(int),
    ).sort_values(
        ["kept", "labelled", "held_out", "area", "file_size", "brevity", "name"], ascending=False
    )
    groups = best_first.groupby("copy_group")
    redundant = best_first["copy_group"].duplicated()
    conflicting = (groups["label"].transform("nunique") > 1) & ~groups["kept"].transform("any")
    return (
        redundant.reindex(items.index, fill_value=False).astype(bool),
        conflicting.reindex(items.index, fill_value=False).astype(bool),
    )
