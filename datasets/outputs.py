"""The one check before every write outside wastebench's own folders.

Nothing is written inside a source, and no file is replaced unless wastebench wrote it and nobody
has changed it since.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder, home, replacing
from wastebench.datasets.pixels import hash_content

Signature = Callable[[Path], bool]
"""Tells our own kind of file by its content, for one that was written on another machine."""


@dataclass(frozen=True)
class Guard:
    """Knows the places that must stay as they are."""

    sources: Sequence[Path] = ()

    def check_place(self, path: Path) -> None:
        """Refuse a path that is inside a source, as it is written or through any link."""
        plain = Path(os.path.abspath(path))  # noqa: PTH100  (It must not follow links.)
        ways = [path.resolve(), *(step.resolve() for step in plain.parents)]
        above = {folder for way in ways for folder in (way, *way.parents)}
        for source in self.sources:
            if source.resolve() in above:
                raise WastebenchError(
                    f"{path} is inside the source {source}, which wastebench never writes to. "
                    "Choose a place outside it."
                )

    def check(self, path: Path, signature: Signature) -> None:
        """Refuse a file's path unless it is free, or holds what wastebench wrote there."""
        self.check_place(path)
        if path.is_dir():
            raise WastebenchError(f"{path} is a folder. Give a file name.")
        if path.exists() and not is_ours(path, signature):
            raise WastebenchError(
                f"{path} is not a wastebench report or export, or has been edited since, and would "
                "be replaced. Move it away, or choose another place."
            )

    @contextmanager
    def writing(self, path: Path, signature: Signature) -> Iterator[Path]:
        """Check `path`, and yield a draft that becomes it."""
        self.check(path, signature)
        with replacing(path.resolve()) as draft:
            yield draft
            self.check(path, signature)
            if not _is_in_our_folder(path):
                # Noted first, and beside the earlier ones, so a kill leaves a file that we know.
                _notes(path).parent.mkdir(parents=True, exist_ok=True)
                with _notes(path).open("a") as notes:
                    print(_digest(draft), file=notes)


def is_ours(path: Path, signature: Signature) -> bool:
    """Whether the file at `path` is as wastebench wrote it."""
    if _is_in_our_folder(path):
        return True
    if _notes(path).exists():
        return _digest(path) in _notes(path).read_text().split()
    return signature(path)


def linked_folders(root: Path) -> list[Path]:
    """The folders elsewhere that links under `root` make a part of it."""
    found: list[Path] = []
    for folder, names, _ in os.walk(root, followlinks=True):
        for link in [path for name in names if (path := Path(folder, name)).is_symlink()]:
            real = link.resolve()
            if real in found or real.is_relative_to(root) or root.is_relative_to(real):
                names.remove(link.name)
            else:
                found.append(real)
    return found


def _is_in_our_folder(path: Path) -> bool:
    return path.resolve().is_relative_to(home() / "reports")


def _notes(path: Path) -> Path:
    return data_folder("written", hash_content(bytes(path.resolve())))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
