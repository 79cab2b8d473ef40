"""A copy of a dataset that restores on another machine.

FiftyOne's own export carries the samples, fields and saved views. Beside it go the photos, and
our files: crops, display copies and models. Paths inside the copy are relative to it.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath

import fiftyone as fo

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import plain
from wastebench.datasets.pixels import ImageRef, read_unchanged
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.store.base import OWN_FOLDERS
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.state import State
from wastebench.datasets.text import read_json

_MANIFEST = "wastebench.json"
_PATH_COLUMNS = ("path", "display_path", "context_path")


def write_portable_copy(store: Store, folder: Path) -> None:
    items = store.items()
    sources = {source.name: number for number, source in enumerate(store.state.sources, start=1)}
    photos = items.drop_duplicates("path")
    # A list may name files of one name in several folders.
    twins = photos.groupby(["source", "name"]).cumcount()
    places = {
        path: f"photos/{sources[source]}/{f'{twin}/' if twin else ''}{name}"
        for (path, source, name), twin in zip(
            photos[["path", "source", "name"]].to_numpy(), twins, strict=True
        )
    }

    def copy(photo: ImageRef) -> None:
        target = folder / places[photo.path]
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(read_unchanged(photo))

    present = items[~items["missing"]].dropna(subset="photo_hash").drop_duplicates("path")
    refs = [ImageRef(*pair) for pair in zip(present["path"], present["photo_hash"], strict=True)]
    tracked_map(copy, refs, "Copying photos")
    for name in OWN_FOLDERS:
        if (store.folder / name).exists():
            shutil.copytree(store.folder / name, folder / "files" / name)
    (folder / "records").mkdir()
    for name in store.blobs.names():
        (folder / "records" / name).write_bytes(store.blobs.get(name) or b"")
    store.dataset.export(
        str(folder / "fiftyone"),
        fo.types.FiftyOneDataset,
        export_media=False,
        export_runs=False,
        progress=False,
    )
    manifest = {"state": asdict(store.state), "photos": places}
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="ascii")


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
        dataset.add_dir(str(copy / "fiftyone"), fo.types.FiftyOneDataset, progress=False)

    with Store.drafted(state, fill) as store:
        if (copy / "files").exists():
            shutil.copytree(copy / "files", store.folder, symlinks=True, dirs_exist_ok=True)
        for record in copy.glob("records/*"):
            store.blobs.put(record.name, record.read_bytes())
        _repoint(store, copy, manifest["photos"])
        yield store


def _repoint(store: Store, copy: Path, photos: dict[str, str]) -> None:
    def moved(old: str | None) -> str | None:
        if old is None:
            return None
        if old in photos:
            return str(copy / photos[old])
        # Our own files are three levels down, whichever system's slashes the old path has.
        return str(store.folder.joinpath(*old.replace("\\", "/").split("/")[-3:]))

    items = store.items()
    store.write(
        items, items.assign(**{c: list(map(moved, plain(items[c]))) for c in _PATH_COLUMNS})
    )
