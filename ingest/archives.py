"""Unpacking archives, and other files that hold images, into wastebench's own data folder."""

import hashlib
import lzma
import ntpath
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

import charset_normalizer

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder, replacing
from wastebench.datasets.progress import track

MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 1 << 30
MAX_ENTRIES = 5_000_000

_ENDING = re.compile(r"\.(zip|tgz|tbz2|txz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)

Member = tuple[str | bytes, IO[bytes]]
"""A name, as bytes if the archive does not say how it is encoded, and the content."""


def is_archive(path: Path) -> bool:
    return path.is_file() and _ENDING.search(path.name) is not None


def archive_stem(path: Path) -> str:
    return _ENDING.sub("", path.name) if is_archive(path) else path.stem


def unpack(archive: Path) -> Path:
    """The folder that holds the archive's files."""
    try:
        return extracted(archive, partial(_extract, archive))
    except (*_DAMAGE, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise WastebenchError(
            f"{archive} cannot be unpacked ({str(error).splitlines()[0].rstrip(':')}). "
            "Give a whole archive without a password, or a folder."
        ) from error


def extracted(container: Path, fill: Callable[[Path], object]) -> Path:
    """The folder that `fill` fills from a file that holds others, once for the same content."""
    with container.open("rb") as content:
        folder = data_folder("archives", hashlib.file_digest(content, "sha256").hexdigest()[:16])
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


def kept_image(content: bytes, name: PurePosixPath) -> Path:
    """A file for a picture that an annotation holds. `name` must not point upwards."""
    path = data_folder("archives", hashlib.sha256(content).hexdigest()[:16], *name.parts)
    if not path.is_file():
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path


def _extract(archive: Path, folder: Path) -> None:
    scratch, names = folder.parent, []
    members = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    for number, (name, packed) in enumerate(track(members(archive), "Unpacking", None)):
        names.append(name)
        with packed, (scratch / str(number)).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    # One name is too short to tell its encoding by, so all are decoded together.
    unmarked = b"\n".join(name.replace(b"\n", b" ") for name in names if isinstance(name, bytes))
    # Windows names a zip's entries in the console's code page, and Unix a tar's in Latin-1.
    encodings = ["utf_8", "gb18030", "cp850" if members is _zip_members else "latin_1"]
    reading = charset_normalizer.from_bytes(unmarked, cp_isolation=encodings, threshold=1).best()
    decoded = iter(str(reading).split("\n"))
    for number, name in enumerate(names):
        target = folder / _safe_name(archive, name if isinstance(name, str) else next(decoded))
        target.parent.mkdir(parents=True, exist_ok=True)
        (scratch / str(number)).replace(target)


def _zip_members(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        check_limits(archive, len(members), sum(member.file_size for member in members))
        for member in members:
            marked = member.flag_bits & _UTF8_FLAG or member.filename.isascii()
            name = member.filename if marked else member.orig_filename.encode("cp437")
            yield name, opened.open(member)


def _tar_members(archive: Path) -> Iterator[Member]:
    size = 0
    with tarfile.open(archive, encoding="utf-8") as opened:
        for count, member in enumerate(opened, start=1):
            size += member.size
            check_limits(archive, count, size)
            try:
                # A link gives the content of the entry that it names, and is never made on disk.
                content = opened.extractfile(member)
            except KeyError:
                raise _points_outside(archive, member.name) from None
            if content is not None:
                size += content.seek(0, 2) - content.seek(0) if not member.isfile() else 0
                check_limits(archive, count, size)
                name = member.name
                yield name if name.isascii() else name.encode(errors="surrogateescape"), content


def check_limits(archive: Path, entries: int, size: int) -> None:
    too_large = size > ALWAYS_ALLOWED_BYTES and size > MAX_EXPANSION * archive.stat().st_size
    if too_large or entries > MAX_ENTRIES:
        raise WastebenchError(
            f"{archive} unpacks past the limit of {MAX_EXPANSION} times its own size or "
            f"{MAX_ENTRIES:,} files. If you trust it, unpack it yourself and give the folder."
        )


def _safe_name(archive: Path, name: str) -> Path:
    # Windows' rules take both kinds of slash, and know drive letters.
    path = PureWindowsPath(name)
    if path.anchor or any(part == ".." or ntpath.splitdrive(part)[0] for part in path.parts):
        raise _points_outside(archive, name)
    return Path(*path.parts)


def _points_outside(archive: Path, name: str) -> WastebenchError:
    return WastebenchError(
        f"{archive} has an entry that points outside it ({name}), so it was not unpacked. "
        "Get a sound copy of the archive."
    )
