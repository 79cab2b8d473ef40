"""ingest: a source's images become items."""

from dataclasses import dataclass
from pathlib import Path

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import counts
from wastebench.datasets.store.dataset import Source, Store
from wastebench.datasets.store.predictions import forget_predictions
from wastebench.datasets.taxonomy import in_natural_order
from wastebench.ingest.changes import compare, scan_source
from wastebench.ingest.sources import OpenSource, open_source
from wastebench.stages.settling import settle


@dataclass(frozen=True)
class Ingested:
    dataset: str
    source: str
    format: str
    layout: str
    files: int
    """All the source's files: the ingested, the unreadable and the ignored."""
    ingested: int
    unreadable: dict[str, str]
    """Each such file's name, and what is wrong with it."""
    ignored: int
    added: int
    changed: int
    missing: int
    classes: dict[str, int]
    unlabelled: int


def ingest(source: str | Path, *, name: str | None = None) -> Ingested:
    """Read a folder or zip of class folders into a dataset, or bring that dataset up to date.

    `name` defaults to the source's. "trashnet" downloads TrashNet if no such folder exists.
    """
    return ingest_source(open_source(source), name)


def ingest_source(opened: OpenSource, name: str | None, *, may_move: bool = False) -> Ingested:
    name = opened.name if name is None else name
    store = Store.find(name) or Store.create(name)
    with store.editing():
        source = _register(store, opened, may_move)
        before = store.items()
        found = scan_source(opened, before, store.folder / "display")
        changes = compare(before, found)
        forget_predictions(store, changes.replaced)
        store.write(before, changes.known)
        store.add(changes.added.assign(source=source.name, excluded=False))
        items = settle(store)

    present = items[~items["missing"]]
    broken = present["unreadable"].notna()
    classes = counts(present["label"][~broken])
    ignored = len(opened.files.others) + len(opened.files.litter)
    return Ingested(
        dataset=name,
        source=opened.origin,
        format=opened.listing.format,
        layout=opened.listing.description,
        files=len(opened.files.images) + ignored,
        ingested=int((~broken).sum()),
        unreadable=dict(zip(present["name"][broken], present["unreadable"][broken], strict=True)),
        ignored=ignored,
        added=int(changes.added["unreadable"].isna().sum()),
        changed=len(changes.replaced),
        missing=int(items["missing"].sum()),
        classes={label: classes[label] for label in in_natural_order(classes)},
        unlabelled=int(present["label"][~broken].isna().sum()),
    )


def _register(store: Store, opened: OpenSource, may_move: bool) -> Source:
    state = store.state
    if not state.sources:
        state.sources.append(Source(opened.name, opened.origin, opened.listing.format))
    source = state.sources[0]
    if source.origin != opened.origin and not may_move:
        raise WastebenchError(
            f"The dataset '{store.name}' already holds the photos of {source.origin}. "
            "Choose another --name, or delete that dataset first."
        )
    source.origin = opened.origin
    state.class_bins = list((dict(state.class_bins) | opened.listing.bins).items())
    store.save_state()
    return source
