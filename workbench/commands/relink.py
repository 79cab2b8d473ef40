"""relink: find a source's photos again after they have moved."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.images import UnreadableImage, read_bytes
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.state import Source
from wastebench.ingest.changes import pair_rows
from wastebench.ingest.files import File, find_files
from wastebench.ingest.scanning import file_stamp
from wastebench.ingest.sources import identify, locate


@dataclass(frozen=True)
class Relinked:
    dataset: str
    source: str
    relinked: int
    """Photos that were found again."""
    not_found: list[str]


def relink(name: str, folder: str | Path) -> Relinked:
    """Point a source's items at the same photos, known by their content, in `folder`."""
    place = locate(folder)
    root = place if place.is_dir() else place.parent
    store = Store.find(name) or Store.open(name)
    with store.editing():
        items = store.items()
        photos = items.dropna(subset="photo_hash").drop_duplicates(["source", "path"])
        found = _hashed(find_files(root).images, set(photos["file_size"]))
        keys = (["photo_hash", "name"], ["photo_hash", "file_name"], ["photo_hash"])
        photos = photos.assign(file_name=[Path(path).name for path in photos["path"]])
        pairs = {
            source.name: pair_rows(photos[photos["source"] == source.name], found, keys)
            for source in store.state.sources
        }
        moved = store.moved_sources()
        source = max(
            store.state.sources,
            key=lambda it: (bool(pairs[it.name]) and it in moved, len(pairs[it.name])),
        )
        if not pairs[source.name]:
            raise WastebenchError(
                f"None of the photos of '{name}' are in {folder}. Give the folder they moved to."
            )

        old_paths = photos.loc[list(pairs[source.name]), "path"]
        now = found.loc[list(pairs[source.name].values())].set_axis(old_paths)
        mine = items[items["source"] == source.name]
        hit = mine[mine["path"].isin(now.index)]
        path = hit["path"].map(now["path"])
        store.write(
            items,
            hit.assign(
                path=path,
                display_path=hit["display_path"].where(hit["display_path"] != hit["path"], path),
                modified_ns=hit["path"].map(now["modified_ns"]),
                # An item that left its source while its photo stayed is still gone.
                missing=hit["missing"] & hit["path"].map(lambda old: Path(old).exists()),
            ),
        )
        _move(source, identify(folder)[1], root)
        store.save_state()
        settle(store)
    lost = mine.drop(hit.index)
    return Relinked(name, source.name, len(now), sorted(set(lost["name"][~lost["missing"]])))


def _hashed(images: list[File], sizes: set[int]) -> pd.DataFrame:
    """The images that have the size of some known photo, with their hashes."""

    def row(image: File) -> tuple[object, ...]:
        (size, modified), photo_hash = file_stamp(image.path), None
        with suppress(UnreadableImage):
            photo_hash = hash_content(read_bytes(image.path)) if size in sizes else None
        return str(image.path), str(image.name), image.name.name, modified, photo_hash

    columns = ["path", "name", "file_name", "modified_ns", "photo_hash"]
    return pd.DataFrame(tracked_map(row, images, "Matching photos"), columns=columns, dtype=object)


def _move(source: Source, origin: str, root: Path) -> None:
    beside = root / Path(source.origin).name
    if "images" in source.options:
        source.options["images"] = origin
    elif Path(source.origin).parent == Path(source.photos) and beside.is_file():
        source.origin = str(beside)  # A label list that moved with its photos.
    else:
        source.origin = origin
    source.photos = str(root)
