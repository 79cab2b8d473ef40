"""From what a user typed to the list of items in it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from wastebench.datasets.errors import WastebenchError
from wastebench.ingest import trashnet
from wastebench.ingest.archives import unpack
from wastebench.ingest.files import Files, find_files
from wastebench.ingest.folders import read_class_folders
from wastebench.ingest.listing import Listing


@dataclass(frozen=True)
class OpenSource:
    name: str
    origin: str
    """What makes this the same source another time: its real path, or where it is published."""
    files: Files
    listing: Listing


def open_source(source: str | Path) -> OpenSource:
    path = Path(source).expanduser()
    if str(source) == trashnet.NAME and not path.exists():
        opened = _read(unpack(trashnet.download()), trashnet.NAME, f"hf:{trashnet.REPOSITORY}")
        trashnet.check_counts(opened.listing)
        return opened
    if not str(source) or not path.exists():
        raise WastebenchError(
            f"There is no folder or file '{source}'. Check the path, or try `wastebench demo`."
        )
    real = path.resolve()
    if real.is_dir():
        return _read(real, path.name.strip(".") or real.name, str(real))
    if zipfile.is_zipfile(real) or path.suffix.lower() == ".zip":
        return _read(unpack(real), path.stem, str(real))
    raise WastebenchError(f"{source} is a single file. Give a folder of photos, or a zip of one.")


def _read(root: Path, name: str, origin: str) -> OpenSource:
    files = find_files(root)
    if not files.images:
        raise WastebenchError(
            f"There are no images in {origin}. Give a folder that has one folder of photos for "
            "each class."
        )
    return OpenSource(name, origin, files, read_class_folders(files))
