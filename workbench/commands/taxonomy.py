"""taxonomy: the dataset's classes and bins, and the tables that change them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import DROPPED, counts, plain
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.state import State
from wastebench.datasets.taxonomy.names import fold, in_natural_order
from wastebench.datasets.taxonomy.rules import Table, agreed_bins, apply_tables, code_key, index
from wastebench.datasets.taxonomy.tables import load_table


@dataclass(frozen=True)
class ClassSummary:
    name: str
    bin: str | None
    items: int
    dropped: int
    source_labels: list[str]


@dataclass(frozen=True)
class Taxonomy:
    dataset: str
    classes: list[ClassSummary]
    notes: list[str]


def taxonomy(name: str, table: str | Path | None = None, *, reset: bool = False) -> Taxonomy:
    """List the classes, after renaming, merging or dropping some with a `table`.

    A table acts on the classes as they are now. `reset` first forgets every earlier table.
    """
    rules = None if table is None else load_table(table)
    store = Store.open(name)
    notes = []
    with store.editing():
        state, before = store.state, store.items()
        if reset:
            state.taxonomies = []
            for source in state.sources:
                source.taxonomy, source.dropped = [], []
        items = with_labels(state, before)
        if rules is not None:
            if [rules] != state.taxonomies[-1:]:
                notes = check_table(table, rules, items["label"].dropna())
                state.taxonomies.append(rules)
            items = with_labels(state, items, new_table=rules)
        store.save_state()
        store.write(before, items)
        items = settle(store)

    bins = store.bins(items["label"])
    by_label = dict(list(items[~items["missing"]].groupby("label")))
    classes = [
        ClassSummary(
            name=label,
            bin=bins[label],
            items=len(by_label[label]),
            dropped=counts(by_label[label]["excluded_reason"]).get(DROPPED, 0),
            source_labels=in_natural_order(by_label[label]["source_label"].dropna()),
        )
        for label in in_natural_order(by_label)
    ]
    return Taxonomy(name, classes, notes)


def check_table(given: str | Path | None, table: Table, labels: Iterable[str]) -> list[str]:
    """Refuse a table that fits no class, and note the rows of a file that fit none."""
    classes = in_natural_order(labels)
    keys = set(map(code_key, classes))
    idle = [rule.old for rule in table if code_key(rule.old) not in keys]
    if len(idle) == len(table):
        raise WastebenchError(
            f"The taxonomy '{given}' names none of the classes, which are {listing(classes)}. "
            "Put those names in its 'from' column."
        )
    is_own = Path(str(given)).expanduser().is_file()
    return (
        [f"The taxonomy names classes that are not here: {listing(idle)}."]
        if idle and is_own
        else []
    )


def with_labels(state: State, items: pd.DataFrame, new_table: Table | None = None) -> pd.DataFrame:
    """`items` with the labels that the tables give. It also sets `state`'s bins and drops.

    A label that a person chose stays, but follows its class when that is renamed.
    """
    shared = [index(table) for table in state.taxonomies]
    outcomes = {}
    for source in state.sources:
        stated, tables = dict(source.bins), [index(source.taxonomy), *shared]
        for label in items["source_label"][items["source"] == source.name].dropna().unique():
            outcomes[source.name, label] = apply_tables(label, stated.get(label), tables)
    spelling = {fold(outcome.label): outcome.label for outcome in reversed(outcomes.values())}
    outcomes = {key: replace(it, label=spelling[fold(it.label)]) for key, it in outcomes.items()}

    keys = zip(items["source"], plain(items["source_label"]), strict=True)
    given = [outcomes[key].label if key in outcomes else None for key in keys]
    originals = plain(items["original_label"])
    renamed = _renamings(originals, given)
    typed = {
        label: apply_tables(label, None, [index(new_table)] if new_table else [])
        for label in set(items["label"].dropna()) - set(originals)
    }
    renamed |= {label: outcome.label for label, outcome in typed.items()}
    labels = [
        now if label == original else renamed.get(label, label)
        for label, original, now in zip(plain(items["label"]), originals, given, strict=True)
    ]

    earlier = {label: bin for label, bin in state.class_bins if label in typed}
    stated_bins = agreed_bins([*outcomes.values(), *(it for it in typed.values() if it.authority)])
    state.class_bins = list((earlier | stated_bins).items())
    for source in state.sources:
        dropped = {
            it.label for (name, _), it in outcomes.items() if name == source.name and it.dropped
        }
        dropped |= {it.label for it in typed.values() if it.dropped or it.label in source.dropped}
        source.dropped = sorted(dropped)
    return items.assign(
        label=pd.Series(labels, items.index, object),
        original_label=pd.Series(given, items.index, object),
    )


def _renamings(old: list[str | None], new: list[str | None]) -> dict[str | None, str | None]:
    """The new name of each class that has just one."""
    names: dict[str | None, set[str | None]] = {}
    for was, now in zip(old, new, strict=True):
        names.setdefault(was, set()).add(now)
    return {was: now.pop() for was, now in names.items() if was is not None and len(now) == 1}
