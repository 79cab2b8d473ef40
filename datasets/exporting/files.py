"""What the exports that write photos share: a safe folder, safe names, and plain images."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wastebench.datasets.errors import WastebenchError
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


def write_plain_image(
    image: ImageRef, stem: Path, formats: Sequence[str]
) -> tuple[Path, tuple[int, int]]:
    """Write a file that any loader reads as we do, even one that ignores EXIF and alpha.

    One that is already so, and in one of `formats`, is copied byte for byte.
    """
    content = read_unchanged(image)
    format, size = plain_format(content)
    if format not in formats:
        photo = decode(content, side=None)
        content, format, size = encode(photo.image), "JPEG", photo.size
    path = stem.with_name(stem.name + (".png" if format == "PNG" else ".jpg"))
    path.write_bytes(content)
    return path, size
