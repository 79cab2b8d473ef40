"""The decisions that make sense for an item. No other is shown, and no other is taken."""

import pandas as pd

from wastebench.datasets.decisions import ACCEPT, FORGET, KEEP, RELABEL, SET_ASIDE
from wastebench.datasets.items import (
    DROPPED,
    KEEP_TAG,
    LEAK,
    RELABELLED_TAG,
    SET_ASIDE_TAG,
    holds,
)


def offered(rows: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """For each of `rows`, which are among `items`, whether each decision is offered."""
    kept, rejected, relabelled = (
        holds(rows["tags"], tag) for tag in (KEEP_TAG, SET_ASIDE_TAG, RELABELLED_TAG)
    )
    is_there = ~rows["missing"] & rows["unreadable"].isna()
    label, original, suggested = (
        rows[column].fillna("") for column in ("label", "original_label", "suggested_label")
    )
    # Keeping would not bring these into use.
    stays_out = (label == "") | rows["excluded_reason"].isin([LEAK, DROPPED])
    return pd.DataFrame(
        {
            ACCEPT: is_there & ~rejected & (suggested != "") & (suggested != label),
            KEEP: is_there & ~kept & ~stays_out & ~_kept_under_another_label(rows, items),
            SET_ASIDE: is_there & ~rejected,
            RELABEL: is_there & ~rejected,
            FORGET: kept | rejected | relabelled | (label != original),
        },
        dtype=bool,
    )


def _kept_under_another_label(rows: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    copies = items[["copy_group", "label", "tags"]].dropna(subset="copy_group")
    kept = copies[holds(copies["tags"], KEEP_TAG)].groupby("copy_group")["label"].first()
    rival = rows["copy_group"].map(kept)
    return rival.notna() & (rival != rows["label"])
