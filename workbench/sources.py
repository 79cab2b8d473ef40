"""Bringing a dataset's items up to date with one of its sources."""

import shlex
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from wastebench.bins import bin_notes, without_bin
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import DROPPED, counts, images_of, plain, readable
from wastebench.datasets.originals import earlier_places
from wastebench.datasets.splits.summary import has_given_split
from wastebench.datasets.store import schema
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.labels import with_labels
from wastebench.datasets.store.names import free_name
from wastebench.datasets.store.predictions import evaluation_key, forget_predictions, read_originals
from wastebench.datasets.store.removed import Returning, find_returning, put_back
from wastebench.datasets.store.state import INGESTING, Source
from wastebench.datasets.taxonomy.bins import in_bin_order
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.groups import GROUPED
from wastebench.ingest.account import Account, account_for
from wastebench.ingest.changes import Changes, compare, moved_here
from wastebench.ingest.columns import SHARED, extra_columns
from wastebench.ingest.looks import Looks
from wastebench.ingest.scanning import OnDecoded, Scanner, scan_entries
from wastebench.ingest.sources import OpenSource

# Fewer photos that move into another class's folder are relabelled, and no merger of classes.
_LEAST_MERGED = 3


@dataclass(frozen=True)
class Ingested:
    dataset: str
    source: str
    format: str
    layout: str
    """What was recognised, in words."""
    ingested: int
    """The source's usable items: whole images, or boxes."""
    files: Account
    boxes_set_aside: list[str]
    boxes_clipped: int
    added: int
    changed: int
    missing: int
    classes: dict[str, int]
    bins: dict[str, int]
    no_bin: list[str]
    """The classes that have none."""
    unlabelled: int
    given_split: dict[str, int]
    fields: list[str]
    notes: list[str]


def ingest_predicted(store: Store, opened: OpenSource) -> None:
    """Add or update a source whose photos `predict` has listed."""
    with store.editing():
        record = earlier_source(store, opened.origin, add=True) or new_source(store, opened)
        record.options = {"format": opened.listing.format}
        store.state.predicted_sources = sorted({*store.state.predicted_sources, record.name})
        update_source(store, record, opened, [])


def earlier_source(store: Store, origin: str, add: bool) -> Source | None:
    sources = store.state.sources
    earlier = next((source for source in sources if source.origin == origin), None)
    if sources and earlier is None and not add:
        raise WastebenchError(
            f"The dataset '{store.name}' already holds the photos of {sources[0].origin}. Choose "
            "another --name, pass --add to have both, or run `wastebench relink` if they moved."
        )
    return earlier


def new_source(store: Store, opened: OpenSource) -> Source:
    taken = {source.name for source in store.state.sources}
    store.state.sources.append(Source(free_name(opened.name, taken), opened.origin))
    return store.state.sources[-1]


def update_source(
    store: Store, source: Source, opened: OpenSource, notes: list[str], on_decoded: OnDecoded = None
) -> Ingested:
    listing = opened.listing
    source.photos, source.bins = str(opened.photos), list(listing.bins.items())
    is_reserved = partial(schema.is_reserved, store.dataset)
    extras = _declare_extras(store, extra_columns(listing.entries, is_reserved))
    before, looks = store.items(), Looks(store.folder / "looks")
    items = with_edits_logged(before)
    is_own = items["source"] == source.name
    found = scan_entries(
        listing.entries, items[is_own], Scanner(store.folder / "display", looks, on_decoded)
    )
    looks.save(images_of(found[found["unreadable"].isna()]))
    found["source"] = source.name
    found["given_group"] = found["given_group"].map(
        f"{source.name}: {{}}".format, na_action="ignore"
    )
    for column in extras:
        found[column] = extras[column].where(extras[column].notna(), found.get(column))
    known = pd.concat([items[is_own], items.loc[moved_here(items[~is_own], found)]])
    others, returning = items.drop(known.index), find_returning(store, items, known, found)
    known = pd.concat([known, returning.items.assign(source=source.name)])
    changes = compare(known, found, list(extras), looks)
    _follow_given_split(store, known, changes)
    _store_changes(store, before, others, changes, returning, opened.origin)

    items = settle(store)
    own = items[items["source"] == source.name]
    notes = [
        *notes,
        *_returned(returning.items),
        *_unused_split(store, own),
        *bin_notes(store.state.bins),
    ]
    broken = found[found["unreadable"].notna()]
    bad_boxes = broken[broken["orientation"].notna()]
    unreadable = broken.drop(bad_boxes.index)
    return summary(
        store,
        own,
        source=opened.origin,
        format=listing.format,
        layout=listing.description,
        files=account_for(
            opened.files,
            listing,
            dict(zip(unreadable["path"], unreadable["unreadable"], strict=True)),
        ),
        boxes_set_aside=[f"{row.name}: {row.unreadable}" for row in bad_boxes.itertuples()],
        added=int(changes.added["unreadable"].isna().sum())
        + len(readable(items.loc[returning.items.index])),
        changed=len(changes.changed),
        fields=list(extras),
        notes=notes,
    )


def _store_changes(
    store: Store,
    before: pd.DataFrame,
    others: pd.DataFrame,
    changes: Changes,
    returning: Returning,
    origin: str,
) -> None:
    state = store.state
    added = changes.added.assign(excluded=False, label=None, original_label=None, last_split=None)
    everything = pd.concat([part.astype(object) for part in (others, changes.known, added)])
    items = with_labels(state, everything, least_merged=_LEAST_MERGED)
    # What was suggested for an unlabelled item says nothing against the label that it now has.
    labelled = items.index[everything["label"].isna() & items["label"].notna()]
    items.loc[labelled, ["suggested_label", "suggestion_confidence"]] = None
    if len(added) and (originals := read_originals(store)) is not None:
        places = earlier_places(originals, items, state.deal)
        items.loc[added.index, "last_split"] = places.reindex(added.index)
    if len(changes.replaced):
        # Their findings are cleared, so even a picture that was changed back is audited again.
        state.done = {step: done for step, done in state.done.items() if step == GROUPED}
    if returning.samples:
        # They left without the runs' answers, which must be shown again.
        for run in state.runs:
            state.done.pop(evaluation_key(run), None)
    state.done[INGESTING] = origin
    forget_predictions(store, changes.replaced)
    store.write(before, items.loc[before.index], with_state=True)
    put_back(store, returning, items)
    store.add(items.loc[added.index, added.columns])
    del state.done[INGESTING]
    store.save_state()


def _returned(items: pd.DataFrame) -> list[str]:
    if decided := int(items["log"].notna().sum()):
        return [f"The decisions on {counted(decided, 'item')} that had been removed hold again."]
    return []


def _unused_split(store: Store, items: pd.DataFrame) -> list[str]:
    plan = store.state.split
    if plan is None or plan.given or not has_given_split(items):
        return []
    return [
        f"The source's own split is not in use, since the dataset has one ({plan.describe()}). To "
        f"adopt it, run `wastebench split {shlex.quote(store.name)} --given`."
    ]


def _declare_extras(store: Store, extras: pd.DataFrame) -> pd.DataFrame:
    """The extra columns by field. One that does not fit its field's type gets a text field."""
    columns = {}
    for name, column in extras.items():
        values = plain(column)
        kind = schema.declare_extra_field(store.dataset, name, values)
        fits = (int, float) if kind is float else object if kind is str else kind
        if not all(isinstance(value, fits) for value in values if value is not None):
            name = f"{name}_text"
            kind = schema.declare_extra_field(store.dataset, name, [])
        if name not in (*SHARED, *store.state.extra_fields):
            store.state.extra_fields.append(name)
        columns[name] = pd.Series(
            [value if value is None else kind(value) for value in values], dtype=object
        )
    return pd.DataFrame(columns, index=extras.index)


def _follow_given_split(store: Store, known: pd.DataFrame, changes: Changes) -> None:
    """While the source's own split is in use, a file moved to another part goes there."""
    if store.state.split and store.state.split.given:
        moved = changes.known["given_split"].fillna("") != known["given_split"].fillna("")
        changes.known.loc[moved, ["split", "last_split"]] = None


def summary(store: Store, items: pd.DataFrame, **details: Any) -> Ingested:
    usable = readable(items)
    classes, bins = counts(usable["label"]), counts(usable["major"])
    return Ingested(
        dataset=store.name,
        ingested=len(usable),
        boxes_clipped=int(usable["box_clipped"].astype(bool).sum()),
        missing=int(items["missing"].sum()),
        classes={label: classes[label] for label in in_natural_order(classes)},
        bins={bin: bins[bin] for bin in in_bin_order(bins)},
        no_bin=without_bin(
            store.state.bins, counts(usable["label"][usable["excluded_reason"] != DROPPED])
        ),
        unlabelled=int(usable["label"].isna().sum()),
        given_split=counts(usable["given_split"]),
        **details,
    )
