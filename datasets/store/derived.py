"""Bringing everything derived into line with labels, findings and decisions as they are now."""

import uuid

import pandas as pd

from wastebench.datasets.curation.cleaning import Cleaning, apply_rules
from wastebench.datasets.curation.reasons import explain
from wastebench.datasets.home import replacing
from wastebench.datasets.splits.placement import place
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.state import PLACING


def settled(
    store: Store, items: pd.DataFrame, plan: SplitPlan | None, cleaning: Cleaning = "as-before"
) -> pd.DataFrame:
    """What `items` come to under `plan`. Nothing is written."""
    gone = {(source.name, label) for source in store.state.sources for label in source.dropped}
    is_dropped = [pair in gone for pair in zip(items["source"], items["label"], strict=True)]
    items = place(apply_rules(items, cleaning, pd.Series(is_dropped, items.index, bool)), plan)
    items = items.assign(excluded=items["excluded_reason"].notna())
    return items.assign(
        reasons=explain(items),
        major=items["label"].map(store.bins(items["label"])).astype(object),
    )


def current_items(store: Store) -> pd.DataFrame:
    """The items with every edit made in the App counted, for commands that only read."""
    return settled(store, store.items(), store.state.split)


def settle_around(store: Store, decided: pd.Index) -> None:
    """Store what follows from decisions on a few items. Only their groups are looked at."""
    with store.editing():
        items = store.items()
        near = items.index.isin(decided)
        for group in ("copy_group", "shot_group", "split_group"):
            near |= items[group].isin(items[group][near].dropna())
        before = items[near]
        after = settled(store, before, store.state.split)
        # A first place in the split depends on all the other items.
        if (before["last_split"].isna() & after["last_split"].notna()).any():
            settle(store)
        else:
            store.write(before, after)


def settle(store: Store, cleaning: Cleaning = "as-before") -> pd.DataFrame:
    """Store the current items, and return them."""
    with store.editing():
        before = store.items()
        start = _without_half_placed(store, before)
        after = settled(store, start, store.state.split, cleaning)
        placed = start.index[start["last_split"].isna() & after["last_split"].notna()]
        if len(placed):
            store.state.done[PLACING] = f"placing-{uuid.uuid4().hex}"
            with replacing(store.folder / store.state.done[PLACING]) as draft:
                draft.write_text("\n".join(placed))
            store.save_state()
        store.write(before, after)
        if store.state.done.pop(PLACING, None):
            store.save_state()
            for note in store.folder.glob("placing-*"):
                note.unlink()
        return after


def _without_half_placed(store: Store, items: pd.DataFrame) -> pd.DataFrame:
    """Places depend on each other, so those that a killed command gave are all dealt again."""
    note = store.state.done.get(PLACING)
    if not (note and (store.folder / note).exists()):
        return items
    again = items.index.isin((store.folder / note).read_text().split())
    again &= items["split"].isna() | (items["split"] == items["last_split"])
    return items.assign(
        **{part: items[part].where(~again, None) for part in ("split", "last_split")}
    )
