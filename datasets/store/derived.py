"""Bringing everything derived into line with labels, findings and decisions as they are now."""

from contextlib import suppress

import pandas as pd

from wastebench.datasets.curation.cleaning import Cleaning, apply_rules
from wastebench.datasets.curation.findings import explain
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.picks import with_picks
from wastebench.datasets.splits.placement import place
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.store.base import Busy
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.picks import read_picks

_last: list[tuple[object, pd.DataFrame, pd.DataFrame]] = []


def settled(
    store: Store, items: pd.DataFrame, plan: SplitPlan | None, cleaning: Cleaning = "as-before"
) -> pd.DataFrame:
    """What `items` come to under `plan`. Nothing is written."""
    items = with_picks(with_edits_logged(items), read_picks(store))
    gone = {(source.name, label) for source in store.state.sources for label in source.dropped}
    items = _ruled(items, plan, cleaning, gone)
    return items.assign(major=items["label"].map(store.bins(items["label"])).astype(object))


def _ruled(
    items: pd.DataFrame, plan: SplitPlan | None, cleaning: Cleaning, gone: set[tuple[str, str]]
) -> pd.DataFrame:
    """The last answer is kept, since each stage of a command asks, and mostly of the same items."""
    rules, before = (plan, cleaning, gone), items.drop(columns="edited_at")
    for last_rules, last_before, last_after in _last:
        if last_rules == rules and last_before.equals(before):
            return last_after.assign(edited_at=items["edited_at"])
    pairs = zip(items["source"].tolist(), items["label"].tolist(), strict=True)
    is_dropped = pd.Series([pair in gone for pair in pairs], items.index, bool)
    after = place(apply_rules(items, cleaning, is_dropped), plan)
    after = after.assign(excluded=after["excluded_reason"].notna())
    after = after.assign(reasons=explain(after))
    _last[:] = [(rules, before, after)]
    return after


def current_items(store: Store) -> pd.DataFrame:
    """The items with every edit made in the App counted, for commands that only read."""
    return settled(store, store.items(), store.state.split)


def around(items: pd.DataFrame, chosen: pd.Index) -> pd.DataFrame:
    """The `chosen` items, and all that a decision on them can bear on."""
    near = items.index.isin(chosen)
    for group in ("copy_group", "shot_group", "split_group"):
        near |= items[group].isin(items[group][near].dropna())
    return items[near]


def store_decisions(
    store: Store, before: pd.DataFrame, after: pd.DataFrame, items: list[str]
) -> pd.Index:
    """Write the `items` and any others whose logs have grown, and return their ids.

    A decision takes no turn. What follows from it is stored too, unless a command has the dataset.
    """
    has_grown = (after["log"] != before["log"]) & after["log"].notna()
    decided = after.index[after.index.isin(items) | has_grown]
    if not decided.empty:
        store.write(before, after.loc[decided])
        with suppress(Busy), store.editing(wait=False):
            settle_around(store, decided)
    return decided


def settle_around(store: Store, decided: pd.Index) -> None:
    """Store what follows from decisions on a few items. Only their groups are looked at."""
    with store.editing():
        before, plan = around(store.items(), decided), store.state.split
        # A first place in the split, and the order of a date's parts, depend on all the items.
        after = None if plan and plan.fields else settled(store, before, plan)
        if after is None or _gives_places(before, after):
            settle(store)
        else:
            store.write(before, after)


def settle(store: Store, cleaning: Cleaning = "as-before") -> pd.DataFrame:
    """Store the current items, and return them."""
    with store.editing():
        before = store.items()
        after = settled(store, before, store.state.split, cleaning)
        # Places depend on each other, as do the copies to keep, so those are written as one step.
        is_one_step = cleaning == "apply" or _gives_places(before, after)
        store.write(before, after, with_state=is_one_step)
        return after


def _gives_places(before: pd.DataFrame, after: pd.DataFrame) -> bool:
    return bool((before["last_split"].isna() & after["last_split"].notna()).any())
