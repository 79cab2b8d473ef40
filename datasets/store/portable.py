"""A copy of a dataset that restores on another machine.

FiftyOne's own export carries the samples, fields and saved views. Beside it go the photos, and
our files: crops, display copies and models. Paths inside the copy are relative to it, and its
photos hold no GPS position.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath

import fiftyone as fo
import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.exporting.positions import without_position
from wastebench.datasets.items import photos_of, plain
from wastebench.datasets.pixels import ImageRef, hash_content, read_unchanged
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.store.base import OWN_FOLDERS
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.removed import REMOVED
from wastebench.datasets.store.rewriting import Rewriter, Stripped
from wastebench.datasets.store.state import State
from wastebench.datasets.text import read_json

_MANIFEST = "wastebench.json"
_PATH_COLUMNS = ("path", "display_path", "context_path")


def write_portable_copy(store: Store, folder: Path) -> None:
    items = store.items()
    places = _photo_places(items, store.state)
    own = {*items["display_path"], *items["context_path"].dropna()} - places.keys()
    stripped = _copy_photos(items, places, folder)
    roots = {
        root: f"photos/{number}"
        for number, source in enumerate(store.state.sources, start=1)
        for root in (source.origin, source.photos, source.options.get("images", ""))
    }
    rewriter = Rewriter(roots | places | {path: _own_place(path) for path in own}, stripped)

    for name in OWN_FOLDERS:
        if (store.folder / name).exists():
            shutil.copytree(store.folder / name, folder / "files" / name)
    rewriter.own_files(folder / "files")
    (folder / "records").mkdir()
    for name in (name for name in store.blobs.names() if not name.startswith(REMOVED)):
        (folder / "records" / name).write_bytes(rewriter.record(store.blobs.get(name) or b""))
    store.dataset.export(
        str(folder / "fiftyone"),
        fo.types.FiftyOneDataset,
        export_media=False,
        export_runs=False,
        progress=False,
    )
    rewriter.fiftyone_export(folder / "fiftyone")
    state = replace(store.state, runs=[rewriter.run(store, run) for run in store.state.runs])
    photos = {place: place for place in places.values()}
    manifest = {"state": rewriter.value(asdict(state)), "photos": photos}
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="ascii")


def _photo_places(items: pd.DataFrame, state: State) -> dict[str, str]:
    sources = {source.name: number for number, source in enumerate(state.sources, start=1)}
    photos = items.drop_duplicates("path")
    # A list may name files of one name in several folders.
    twins = photos.groupby(["source", "name"]).cumcount()
    return {
        path: f"photos/{sources[source]}/{f'{twin}/' if twin else ''}{name}"
        for (path, source, name), twin in zip(
            photos[["path", "source", "name"]].to_numpy(), twins, strict=True
        )
    }


def _own_place(path: str) -> str:
    """Our own files are three levels down, whichever system's slashes the path has."""
    return "/".join(["files", *path.replace("\\", "/").split("/")[-3:]])


def _copy_photos(items: pd.DataFrame, places: dict[str, str], folder: Path) -> dict[str, Stripped]:
    """Gives what became of those that held a position, by their old checksum."""

    def copy(photo: ImageRef) -> Stripped:
        target, content = folder / places[photo.path], without_position(read_unchanged(photo))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return Stripped(hash_content(content), len(content))

    photos = photos_of(items[~items["missing"]].dropna(subset="photo_hash").drop_duplicates("path"))
    copies = zip(photos, tracked_map(copy, photos, "Copying photos"), strict=True)
    return {old.content_hash: new for old, new in copies if new.checksum != old.content_hash}


def find_portable_copy(place: Path) -> Path | None:
    """The copy in `place`, or in the one folder that an archive of it has."""
    manifests = [place / _MANIFEST, *place.glob(f"*/{_MANIFEST}")] if place.is_dir() else []
    found = [
        path.parent for path in manifests if path.is_file() and (path.parent / "fiftyone").is_dir()
    ]
    visible = (
        [child for child in place.iterdir() if not child.name.startswith((".", "__"))]
        if found
        else []
    )
    return found[0] if found and (found[0] == place or len(visible) == 1) else None


@contextmanager
def restoring(copy: Path, name: str | None) -> Iterator[Store]:
    """A new dataset from `copy`. Its photos stay in the copy, which becomes its source."""
    manifest = read_json(copy / _MANIFEST)
    state = State.from_dict(manifest["state"])
    state.name = state.name if name is None else name
    if Store.find(state.name):
        raise WastebenchError(
            f"There is already a dataset '{state.name}'. Restore the copy under another --name."
        )
    # Run keys and photo places become paths, and the copy may be someone else's.
    places = [PurePosixPath(place) for place in manifest["photos"].values()]
    if not all(run.key.replace("_", "").isalnum() for run in state.runs) or any(
        place.is_absolute() or ".." in place.parts for place in places
    ):
        raise WastebenchError(f"{copy} points outside itself. Get a sound copy of it.")
    for number, source in enumerate(state.sources, start=1):
        source.origin = source.photos = str(copy / "photos" / str(number))
        source.options = {}
    state.done.pop("views", None)
    state.runs = [replace(run, foreign=True) for run in state.runs]

    def fill(dataset: fo.Dataset) -> None:
        dataset.add_dir(
            str(copy / "fiftyone"), fo.types.FiftyOneDataset, rel_dir=str(copy), progress=False
        )

    with Store.drafted(state, fill) as store:
        if (copy / "files").exists():
            shutil.copytree(copy / "files", store.folder, symlinks=True, dirs_exist_ok=True)
        for record in copy.glob("records/*"):
            store.blobs.put(record.name, record.read_bytes())
        _repoint(store, copy, manifest["photos"])
        yield store


def _repoint(store: Store, copy: Path, photos: dict[str, str]) -> None:
    """`photos` has each one's place in the copy, by the path that the samples give for it."""
    now = {old: str(copy / place) for old, place in photos.items()}
    # FiftyOne has completed some relative paths already.
    now |= {path: path for path in now.values()}

    def moved(paths: pd.Series) -> list[str | None]:
        return [
            old and (now.get(old) or str(store.folder / _own_place(old).removeprefix("files/")))
            for old in plain(paths)
        ]

    items = store.items()
    store.write(items, items.assign(**{column: moved(items[column]) for column in _PATH_COLUMNS}))
    for name in store.blobs.names():
        if name == "originals" or name.startswith("rows-"):
            rows = store.blobs.get_table(name)
            assert rows is not None
            store.blobs.put_table(name, rows.assign(path=moved(rows["path"])))
