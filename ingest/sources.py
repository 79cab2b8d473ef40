"""From what a user typed to the list of items in it."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.images import looks_like_image
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest import trashnet
from wastebench.ingest.archives import archive_stem, is_archive, unpack
from wastebench.ingest.detection import read_source
from wastebench.ingest.files import File, Files, find_files
from wastebench.ingest.listing import Listing
from wastebench.ingest.masks import without_masks
from wastebench.ingest.readers.fiftyone_dataset import read_stored
from wastebench.ingest.registry import all_readers
from wastebench.ingest.source_files import SourceFiles

_FIFTYONE = "fiftyone:"


@dataclass(frozen=True)
class OpenSource:
    name: str
    origin: str
    """What makes this the same source another time: its real path, or where it is published."""
    photos: Path
    """The folder that holds the images."""
    files: Files
    listing: Listing


def locate(source: str | Path) -> Path:
    """A folder or file that exists, with an archive unpacked."""
    path = Path(source).expanduser()
    if not str(source) or not path.exists():
        raise WastebenchError(
            f"There is no folder or file '{source}'. Check the path, or try `wastebench demo`."
        )
    return unpack(path) if is_archive(path) else path.resolve()


def identify(source: str | Path, format: str | None = None) -> tuple[str, str]:
    """A source's name and origin."""
    text, path = str(source), Path(source).expanduser()
    if not path.exists() and (text.startswith(_FIFTYONE) or format == "fiftyone"):
        return text.removeprefix(_FIFTYONE), _FIFTYONE + text.removeprefix(_FIFTYONE)
    if not path.exists() and text == trashnet.NAME:
        return trashnet.NAME, trashnet.ORIGIN
    name = archive_stem(path) if path.is_file() else path.name.strip(".") or path.resolve().name
    return name, str(path.resolve())


def open_source(
    source: str | Path,
    *,
    format: str | None = None,
    images: str | Path | None = None,
    label_field: str | None = None,
) -> OpenSource:
    if format is not None and format not in (known := all_readers()):
        raise WastebenchError(f"There is no format '{format}'; choose from {listed(known, 30)}.")
    name, origin = identify(source, format)
    if origin.startswith(_FIFTYONE):
        files, listing = read_stored(name, label_field)
        if not listing.entries:
            raise WastebenchError(f"The FiftyOne dataset '{name}' has nothing to ingest.")
        return OpenSource(name, origin, files.root, files, listing)

    place = unpack(trashnet.download()) if origin == trashnet.ORIGIN else locate(source)
    files, only = (find_files(place), None) if place.is_dir() else _around(place)
    photos = files.root
    if is_archive(Path(origin)):
        files = replace(files, archive=str(source))
    if images is not None:
        photos = _photo_folder(images)
        files = replace(files, images=find_files(photos).images)
    files = without_masks(files)
    listing = read_source(SourceFiles(files, format=format, label_field=label_field, only=only))
    if origin == trashnet.ORIGIN:
        trashnet.check_counts(listing)
    return OpenSource(name, origin, photos, files, listing)


def _around(path: Path) -> tuple[Files, File]:
    """The files that go with one annotation file, and that file."""
    if looks_like_image(path):
        raise WastebenchError(f"{path} is one photo. Give the folder that holds it.")
    # COCO keeps its JSON in a folder beside the images.
    root = path.parent.parent if fold(path.parent.name) == "annotations" else path.parent
    return find_files(root), File(path, PurePosixPath(*path.relative_to(root).parts))


def _photo_folder(images: str | Path) -> Path:
    if str(images) == trashnet.NAME and not Path(images).exists():
        return unpack(trashnet.download())
    folder = locate(images)
    if not folder.is_dir():
        raise WastebenchError(f"--images takes a folder or an archive, and {images} is neither.")
    return folder
