"""What the exports that write photos share: a safe folder, safe names, and plain images."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.exporting.lossless import as_png
from wastebench.datasets.exporting.positions import without_position
from wastebench.datasets.home import cache_folder, only_one
from wastebench.datasets.images import decode, encode, plain_format
from wastebench.datasets.pixels import ImageRef, hash_content, read_unchanged
from wastebench.datasets.taxonomy.names import fold

_DRAFT = ".wastebench-draft"
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft that becomes `folder` on success, so a failed export leaves nothing."""
    # An existing folder may be a mount point, which nothing can be renamed to.
    draft = folder / _DRAFT if folder.exists() else folder.with_name(f"{_DRAFT}-{folder.name}")
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - {draft}):
        raise WastebenchError(f"{folder} already has files in it. Give a new or empty folder.")
    lock = cache_folder("exports", hash_content(bytes(folder)))
    with only_one(lock, f"Another command is exporting to {folder}."):
        shutil.rmtree(draft, ignore_errors=True)  # A killed export's.
        draft.mkdir(parents=True)
        try:
            yield draft
            if draft.parent == folder:
                for child in list(draft.iterdir()):
                    child.rename(folder / child.name)
            else:
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def file_names(names: Iterable[str]) -> list[str]:
    """For each name, one that any file system takes and that no other of them has."""
    taken: dict[str, int] = {}
    safe = []
    for name in names:
        stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^[. ]|[. ]$', "_", name[:60]) or "_"
        stem = f"_{stem}" if _WINDOWS_DEVICES.fullmatch(stem) else stem
        candidate = stem
        while fold(candidate) in taken:
            taken[fold(stem)] += 1
            candidate = f"{stem}-{taken[fold(stem)]}"
        taken[fold(candidate)] = 1
        safe.append(candidate)
    return safe


class PlainImage(NamedTuple):
    path: Path
    size: tuple[int, int]
    checksum: str


def write_plain_image(image: ImageRef, stem: Path, *, jpeg_only: bool = False) -> PlainImage:
    """Write a file that any loader reads as we do, even one that ignores EXIF and alpha.

    One that is already so is copied, less any GPS position. Any other becomes a PNG, so that its
    pixels stay exactly as they are, unless it has to be a JPEG.
    """
    content = without_position(read_unchanged(image))
    format, size = plain_format(content)
    # A phone's MPO is a JPEG with further pictures after its end.
    is_jpeg = format in ("JPEG", "MPO")
    if not is_jpeg and (jpeg_only or format != "PNG"):
        photo = decode(content, side=None)
        content, size = (encode if jpeg_only else as_png)(photo.image), photo.size
    path = stem.with_name(stem.name + (".jpg" if is_jpeg or jpeg_only else ".png"))
    path.write_bytes(content)
    return PlainImage(path, size, hash_content(content))
