"""taxonomy: the dataset's classes and bins, and the tables that change them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.items import DROPPED, counts
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.labels import with_labels
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.datasets.taxonomy.tables import check_table, load_table
from wastebench.options import TaxonomyOptions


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


@command
def taxonomy(
    name: str, table: str | Path | None = None, **options: Unpack[TaxonomyOptions]
) -> Taxonomy:
    """List the classes, after renaming, merging or dropping some.

    Args:
        name: The dataset.
        table: A from,to,bin,drop file, "english" or "chinese". It acts on today's classes.

    Returns:
        Each class with its bin and its count.
    """
    rules = None if table is None else load_table(table)
    store = Store.open(name)
    notes = []
    with store.editing():
        state, before = store.state, store.items()
        if options["reset"]:
            state.taxonomies = []
            for source in state.sources:
                source.taxonomy, source.dropped = [], []
        items = with_labels(state, with_edits_logged(before))
        if rules is not None:
            if [rules] != state.taxonomies[-1:]:
                notes = check_table(table, rules, items["label"].dropna())
                state.taxonomies.append(rules)
            items = with_labels(state, items, new_table=rules)
        store.write(before, items, with_state=True)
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
