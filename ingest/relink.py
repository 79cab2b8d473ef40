"""Finding photos again by their content."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from wastebench.datasets.images import UnreadableImage, read_bytes
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.records import pair_rows
from wastebench.ingest.files import File, find_files
from wastebench.ingest.scanning import file_stamp


def find_photos(items: pd.DataFrame, root: Path) -> dict[str, pd.DataFrame]:
    """For each source, its photos' `path` and `modified_ns` under `root`, by their old path."""
    photos = items.dropna(subset="photo_hash").drop_duplicates(["source", "path"])
    photos = photos.assign(file_name=[Path(path).name for path in photos["path"]])
    found = _hashed(find_files(root).images, set(photos["file_size"]))
    keys = (["photo_hash", "name"], ["photo_hash", "file_name"], ["photo_hash"])
    pairs = {source: pair_rows(own, found, keys) for source, own in photos.groupby("source")}
    return {
        source: found.loc[list(own.values())].set_axis(photos.loc[list(own), "path"])
        for source, own in pairs.items()
        if own
    }


def repointed(items: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
    """Those of `items` whose photos `find_photos` found, with their new paths."""
    hit = items[items["path"].isin(now.index)]
    path = hit["path"].map(now["path"])
    return hit.assign(
        path=path,
        display_path=hit["display_path"].where(hit["display_path"] != hit["path"], path),
        modified_ns=hit["path"].map(now["modified_ns"]),
        # An item that left its source while its photo stayed is still gone.
        missing=hit["missing"] & hit["path"].map(lambda old: Path(old).exists()),
    )


def _hashed(images: list[File], sizes: set[int]) -> pd.DataFrame:
    """The images that have the size of some known photo, with their hashes."""

    def row(image: File) -> tuple[object, ...]:
        (size, modified), photo_hash = file_stamp(image.path), None
        with suppress(UnreadableImage):
            photo_hash = hash_content(read_bytes(image.path)) if size in sizes else None
        return str(image.path), str(image.name), image.name.name, modified, photo_hash

    columns = ["path", "name", "file_name", "modified_ns", "photo_hash"]
    return pd.DataFrame(tracked_map(row, images, "Matching photos"), columns=columns, dtype=object)
