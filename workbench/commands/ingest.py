"""ingest: a source's images and boxes become items."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wastebench.commands.evaluate import publish
from wastebench.commands.taxonomy import check_table, with_labels
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import counts, plain, readable
from wastebench.datasets.store import schema
from wastebench.datasets.store.dataset import Store, free_name
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.portable import find_portable_copy, restoring
from wastebench.datasets.store.predictions import forget_predictions
from wastebench.datasets.store.state import INGESTING, Source
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.datasets.taxonomy.tables import load_table
from wastebench.ingest.account import Account, account_for
from wastebench.ingest.changes import Changes, compare, scan_entries
from wastebench.ingest.columns import SHARED, extra_columns
from wastebench.ingest.scanning import OnDecoded
from wastebench.ingest.sources import OpenSource, identify, locate, open_source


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
    unlabelled: int
    given_split: dict[str, int]
    fields: list[str]
    notes: list[str]


def ingest(
    source: str | Path,
    *,
    name: str | None = None,
    format: str | None = None,
    taxonomy: str | Path | None = None,
    images: str | Path | None = None,
    label_field: str | None = None,
    add: bool = False,
    on_decoded: OnDecoded = None,
) -> Ingested:
    """Read a source into a dataset, or bring that dataset up to date with it.

    `name` defaults to the source's, and `add` lets a dataset take a further source. `images` says
    where the photos are when annotations come apart from them. The options are remembered.
    `on_decoded` is told of each new picture, from any thread.
    """
    table = None if taxonomy is None else load_table(taxonomy)
    source_name, origin = identify(source, format)
    # Locating it here also reports a mistyped path before the database is started.
    if Path(origin).is_absolute() and (copy := find_portable_copy(locate(source))):
        if add or taxonomy:
            raise WastebenchError("A portable copy restores whole, so drop --add and --taxonomy.")
        return _restore(copy, name)
    name = source_name if name is None else name
    options = {
        "format": format,
        "label_field": label_field,
        "images": images and identify(images)[1],
    }
    store = Store.find(name)
    earlier = _earlier_source(store, origin, add) if store else None
    given = (earlier.options if earlier else {}) | {k: str(v) for k, v in options.items() if v}
    opened = open_source(source, **given)
    if opened.listing.format not in ("folders", "flat"):
        # Should its annotations later be damaged, the source must not pass for class folders.
        given["format"] = opened.listing.format
    notes = []
    if table is not None:
        notes = check_table(
            taxonomy, table, filter(None, (e.label for e in opened.listing.entries))
        )

    store = store or Store.create(name)
    with store.editing():
        record = _earlier_source(store, origin, add) or _new_source(store, opened)
        record.options, record.taxonomy = given, record.taxonomy if table is None else table
        return _update(store, record, opened, notes, on_decoded)


def ingest_opened(store: Store, opened: OpenSource, format: str) -> None:
    """Add or update a source whose items the caller has listed."""
    with store.editing():
        record = _earlier_source(store, opened.origin, add=True) or _new_source(store, opened)
        record.options = {"format": format}
        _update(store, record, opened, [])


def _earlier_source(store: Store, origin: str, add: bool) -> Source | None:
    sources = store.state.sources
    earlier = next((source for source in sources if source.origin == origin), None)
    if sources and earlier is None and not add:
        raise WastebenchError(
            f"The dataset '{store.name}' already holds the photos of {sources[0].origin}. Choose "
            "another --name, pass --add to have both, or run `wastebench relink` if they moved."
        )
    return earlier


def _new_source(store: Store, opened: OpenSource) -> Source:
    taken = {source.name for source in store.state.sources}
    store.state.sources.append(Source(free_name(opened.name, taken), opened.origin))
    return store.state.sources[-1]


def _update(
    store: Store, source: Source, opened: OpenSource, notes: list[str], on_decoded: OnDecoded = None
) -> Ingested:
    listing = opened.listing
    source.photos, source.bins = str(opened.photos), list(listing.bins.items())
    extras = _declare_extras(store, extra_columns(listing.entries, schema.is_reserved))
    before = store.items()
    known = before[before["source"] == source.name]
    found = scan_entries(listing.entries, known, store.folder / "display", on_decoded)
    for column in extras:
        found[column] = extras[column].where(extras[column].notna(), found.get(column))
    changes = compare(known, found, list(extras))
    _follow_given_split(store, known, changes)

    added = changes.added.assign(
        source=source.name, excluded=False, label=None, original_label=None
    )
    parts = [before.drop(known.index), changes.known, added]
    labelled = with_labels(store.state, pd.concat([part.astype(object) for part in parts]))
    if len(changes.replaced):
        # Their findings are cleared, so even a picture that was changed back is audited again.
        store.state.done.clear()
    store.state.done[INGESTING] = opened.origin
    store.save_state()
    forget_predictions(store, changes.replaced)
    store.write(before, labelled.loc[before.index])
    store.add(labelled.loc[added.index, added.columns])
    del store.state.done[INGESTING]
    store.save_state()

    items = settle(store)
    broken = found[found["unreadable"].notna()]
    bad_boxes = broken[broken["orientation"].notna()]
    unreadable = broken.drop(bad_boxes.index)
    return _summary(
        store,
        items[items["source"] == source.name],
        source=opened.origin,
        format=listing.format,
        layout=listing.description,
        files=account_for(
            opened.files,
            listing,
            dict(zip(unreadable["path"], unreadable["unreadable"], strict=True)),
        ),
        boxes_set_aside=[f"{row.name}: {row.unreadable}" for row in bad_boxes.itertuples()],
        added=int(added["unreadable"].isna().sum()),
        changed=len(changes.replaced),
        fields=list(extras),
        notes=notes,
    )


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


def _restore(copy: Path, name: str | None) -> Ingested:
    with restoring(copy, name) as store:
        for run in list(store.state.runs):
            publish(store, run)
        items = settle(store)
    photos = items["path"].nunique()
    return _summary(
        store,
        items,
        source=str(copy),
        format="portable",
        layout="a portable copy",
        files=Account(total=photos, ingested=photos),
        boxes_set_aside=[],
        added=len(readable(items)),
        changed=0,
        fields=store.state.extra_fields,
        notes=[],
    )


def _summary(store: Store, items: pd.DataFrame, **details: Any) -> Ingested:
    usable = readable(items)
    classes = counts(usable["label"])
    return Ingested(
        dataset=store.name,
        ingested=len(usable),
        boxes_clipped=int(usable["box_clipped"].astype(bool).sum()),
        missing=int(items["missing"].sum()),
        classes={label: classes[label] for label in in_natural_order(classes)},
        bins=counts(usable["major"]),
        unlabelled=int(usable["label"].isna().sum()),
        given_split=counts(usable["given_split"]),
        **details,
    )
