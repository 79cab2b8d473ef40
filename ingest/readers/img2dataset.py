"""img2dataset's output: numbered shards, each a folder, a tar archive or a Parquet file."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from wastebench.datasets.errors import counted
from wastebench.ingest.archives import unpack
from wastebench.ingest.embedded import embedded_images, schema_of
from wastebench.ingest.files import File, find_files
from wastebench.ingest.layout import read_layout
from wastebench.ingest.listing import Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.tables import add_rows, as_sheet, parquet_records

_KEYS = {"url", "key", "status"}
_BOOKKEEPING = (
    *("key", "status", "error_message", "width", "height", "original_width", "original_height"),
    *("exif", "md5", "sha256", "sha512", "txt"),
)

Downloads = dict[File, dict[str, Any]]


@register("img2dataset", "img2dataset's downloads")
def read_img2dataset(source: SourceFiles, listing: Listing) -> None:
    tables, sidecars = source.annotations(".parquet"), source.annotations(".json")
    if not tables and not sidecars:
        return
    on_disk = {image.name.with_suffix(""): image for image in source.files.images}
    others = {file.name: file for file in source.ending_in(".json", ".txt", ".tar")}
    failed = 0
    for file in tables:
        with listing.reading(file):
            if set(schema_of(file).names) >= _KEYS:
                rows = parquet_records(file.path)
                failed += sum(row["status"] != "success" for row in rows)
                _add(_shard(file, rows, on_disk, others, listing), file, source, listing)
                stats = file.name.with_name(f"{file.name.stem}_stats.json")
                listing.used |= {file, others.get(stats, file)}
    # Each photo has a JSON file too, which serves where the shard's table is gone.
    if missing := set(on_disk.values()) - listing.images:
        for file, record in source.json_with(_KEYS, listing):
            if (image := on_disk.get(file.name.with_suffix(""))) in missing:
                _add({image: record}, file, source, listing)

    beside = (it.name.with_suffix(suffix) for it in listing.images for suffix in (".json", ".txt"))
    listing.used |= {others[name] for name in beside if name in others}
    _label_by_folders(listing)
    if failed:
        listing.notes.append(f"img2dataset failed to fetch {counted(failed, 'photo')}.")


def _add(downloads: Downloads, file: File, source: SourceFiles, listing: Listing) -> None:
    kept = [{key: it[key] for key in it if key not in _BOOKKEEPING} for it in downloads.values()]
    if kept:
        add_rows(as_sheet(kept), downloads, file, source, listing)


def _shard(
    file: File,
    rows: list[dict[str, Any]],
    on_disk: dict[PurePosixPath, File],
    others: dict[PurePosixPath, File],
    listing: Listing,
) -> Downloads:
    """The record of each photo that is still in the shard."""
    if column := next((it.name for it in schema_of(file) if str(it.type) == "binary"), None):
        return {
            image: rows[number] for number, image in sorted(embedded_images(file, column).items())
        }
    shard = file.name.with_suffix("")
    if archive := others.get(file.name.with_suffix(".tar")):
        listing.used.add(archive)
        packed = find_files(unpack(archive.path)).images
        on_disk = {
            shard / it.name.stem: File(it.path, archive.name / it.name) for it in packed
        } | on_disk
    return {on_disk[shard / row["key"]]: row for row in rows if shard / row["key"] in on_disk}


def _label_by_folders(listing: Listing) -> None:
    """People download each class into a folder of its own, above the shards."""
    layout = read_layout({entry.image.name.parts[:-2] for entry in listing.entries})
    has_classes = len(layout.classes) > 1 and not listing.classes
    for at, entry in enumerate(listing.entries):
        above = entry.image.name.parts[:-2]
        label = next(iter(layout.names[above]), None) if has_classes else entry.label
        listing.entries[at] = replace(
            entry, label=label, given_split=entry.given_split or layout.parts.get(above)
        )
