"""ingest: a source's images and boxes become items."""

from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import readable
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.portable import find_portable_copy, restoring
from wastebench.datasets.taxonomy.rules import uses_in
from wastebench.datasets.taxonomy.tables import check_table, load_table
from wastebench.ingest.account import Account
from wastebench.ingest.scanning import OnDecoded
from wastebench.ingest.sources import identify, locate, open_source
from wastebench.options import IngestOptions
from wastebench.runs.results import publish
from wastebench.runs.suggestions import update_suggestions
from wastebench.sources import Ingested, earlier_source, new_source, summary, update_source


@command
def ingest(
    source: str | Path,
    *,
    on_decoded: OnDecoded = None,
    suggest: bool = True,
    **options: Unpack[IngestOptions],
) -> Ingested:
    """Read a source into a dataset, or bring that dataset up to date with it.

    The options are remembered for the next time.

    Args:
        source: A folder, archive or label list, fiftyone:NAME, or "trashnet".
        on_decoded: Is told of each new picture, from any thread.
        suggest: Whether unlabelled items get the latest run's suggestions.

    Returns:
        What was recognised, and what became of each file.
    """
    name, taxonomy, add = options["name"], options["taxonomy"], options["add"]
    format, images = options["format"], options["images"]
    table = None if taxonomy is None else load_table(taxonomy)
    source_name, origin = identify(source, format)
    # Locating it here also reports a mistyped path before the database is started.
    if Path(origin).is_absolute() and (copy := find_portable_copy(locate(source))):
        if add or taxonomy:
            raise WastebenchError("A portable copy restores whole, so drop --add and --taxonomy.")
        return _restore(copy, name)
    name = source_name if name is None else name
    reading = {
        "format": format,
        "label_field": options["label_field"],
        "images": images and identify(images)[1],
    }
    store = Store.find(name)
    earlier = earlier_source(store, origin, add) if store else None
    given = (earlier.options if earlier else {}) | {k: str(v) for k, v in reading.items() if v}
    opened = open_source(source, **given)
    if opened.listing.format not in ("folders", "flat", "file-names"):
        # Should its annotations later be damaged, the source must not pass for class folders.
        given["format"] = opened.listing.format
    notes = list(opened.listing.notes)
    if table is not None:
        notes += check_table(taxonomy, table, opened.listing.classes)

    store = store or Store.create(name)
    with store.editing():
        record = earlier_source(store, origin, add) or new_source(store, opened)
        record.options, record.taxonomy = given, record.taxonomy if table is None else table
        store.state.note_uses(uses_in(table or []))
        ingested = update_source(store, record, opened, notes, on_decoded)
        if suggest:
            update_suggestions(store)
    return ingested


def _restore(copy: Path, name: str | None) -> Ingested:
    with restoring(copy, name) as store:
        for run in list(store.state.runs):
            publish(store, run)
        items = settle(store)
    photos = items["path"].nunique()
    return summary(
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
