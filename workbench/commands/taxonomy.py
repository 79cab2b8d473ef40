"""taxonomy: the dataset's classes and bins, and the tables that change them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wastebench.bins import bin_notes, uses_from_options, without_bin
from wastebench.command import command
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.items import DROPPED, counts
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.labels import with_labels
from wastebench.datasets.taxonomy.bins import Bins
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.datasets.taxonomy.rules import uses_in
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
class BinSummary:
    name: str
    classes: list[str]
    items: int
    hazardous: bool
    treatment: str | None
    """The one that the user gave it."""


@dataclass(frozen=True)
class Taxonomy:
    dataset: str
    classes: list[ClassSummary]
    bins: list[BinSummary]
    no_bin: list[str]
    """The classes that have none."""
    notes: list[str]


@command
def taxonomy(
    name: str, table: str | Path | None = None, **options: Unpack[TaxonomyOptions]
) -> Taxonomy:
    """List the classes and bins, after renaming, merging or dropping classes, or giving them bins.

    Args:
        name: The dataset.
        table: A file with the column from, and any of to, bin, drop, hazardous and treatment; or
            "english" or "chinese". It acts on today's classes.

    Returns:
        Each class with its bin and its count, and each bin with its classes.
    """
    rules = None if table is None else load_table(table)
    store = Store.open(name)
    notes = []
    with store.editing():
        state, before = store.state, store.items()
        if options["reset"]:
            state.taxonomies, state.class_bins, state.bin_uses = [], [], []
            for source in state.sources:
                source.taxonomy, source.dropped = [], []
        items = with_labels(state, with_edits_logged(before))
        if rules is not None:
            if [rules] != state.taxonomies[-1:]:
                notes = check_table(table, rules, items["label"].dropna())
                state.taxonomies.append(rules)
            items = with_labels(state, items, new_table=rules)
            state.note_uses(uses_in(rules))
        state.note_uses(uses_from_options(state.bins, options["hazardous"], options["treatments"]))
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
    in_use = [one for one in classes if one.items > one.dropped]
    no_bin = without_bin(state.bins, [one.name for one in in_use])
    return Taxonomy(
        name, classes, _summarise(state.bins, in_use), no_bin, notes + bin_notes(state.bins)
    )


def _summarise(bins: Bins, classes: list[ClassSummary]) -> list[BinSummary]:
    members = {bin: [one for one in classes if one.bin == bin] for bin in bins.names}
    return [
        BinSummary(
            name=bin,
            classes=[one.name for one in own],
            items=sum(one.items - one.dropped for one in own),
            hazardous=bins.is_hazardous(bin),
            treatment=bins.treatment(bin),
        )
        for bin, own in members.items()
        if own or bins.are_own
    ]
