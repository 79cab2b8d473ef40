"""Unpacking an archive into wastebench's own data folder."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder
from wastebench.datasets.progress import track

MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 1 << 30


def unpack(archive: Path) -> Path:
    """The folder that holds the archive's files. The same content is unpacked only once."""
    with archive.open("rb") as content:
        folder = data_folder("archives", hashlib.file_digest(content, "sha256").hexdigest()[:16])
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "files")
        draft.mkdir()
        try:
            _unzip(archive, draft)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise WastebenchError(
                f"{archive} cannot be unpacked ({error}). Give a whole zip file without a "
                "password, or a folder."
            ) from error
        draft.rename(folder)
    return folder


def _unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        size = sum(member.file_size for member in members)
        if size > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.stat().st_size):
            raise WastebenchError(
                f"{archive} unpacks to {size / 2**30:,.1f} GiB, past the limit of {MAX_EXPANSION} "
                "times its own size. If you trust it, unpack it yourself and give the folder."
            )
        targets = [folder / _safe_name(archive, member.filename) for member in members]
        for member, target in track(zip(members, targets, strict=True), "Unpacking", len(members)):
            target.parent.mkdir(parents=True, exist_ok=True)
            with opened.open(member) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)


def _safe_name(archive: Path, name: str) -> Path:
    # Windows' rules take both kinds of slash, and know drive letters.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise WastebenchError(
            f"{archive} has an entry that points outside it ({name}), so it was not unpacked. "
            "Get a sound copy of the archive."
        )
    return Path(*path.parts)
