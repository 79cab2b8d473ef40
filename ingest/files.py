"""Finding every file in a source, and telling images from the rest."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import home
from wastebench.datasets.images import looks_like_image

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "__pycache__"}


MISNAMED = (
    "its name is not UTF-8, as happens when a zip from Windows is unpacked elsewhere; "
    "ingest the zip itself, or rename it"
)


@dataclass(frozen=True, order=True)
class File:
    path: Path
    name: PurePosixPath = field(compare=False)
    """Its place within the source."""


@dataclass
class Files:
    """Each file under `root`, in exactly one list."""

    root: Path
    images: list[File] = field(default_factory=list)
    others: list[File] = field(default_factory=list)
    litter: list[File] = field(default_factory=list)
    """Hidden files, and those that operating systems and editors leave behind."""
    misnamed: list[File] = field(default_factory=list)
    """Files whose names are not UTF-8, and so cannot be stored."""
    masks: list[File] = field(default_factory=list)
    """Images that were drawn from the photos, once they have been told from them."""
    archive: str | None = None
    """What the user gave, if `root` was unpacked from it."""

    @property
    def title(self) -> str:
        return self.archive or str(self.root)

    def ending_in(self, *suffixes: str) -> list[File]:
        return [file for file in self.others if file.name.suffix.lower() in suffixes]


def find_files(root: Path) -> Files:
    files = Files(root)
    # Our own display copies must not come back as items when the source holds our home.
    _visit(files, PurePosixPath(), above={home()}, is_litter=False)
    return files


def _visit(files: Files, folder: PurePosixPath, *, above: set[Path], is_litter: bool) -> None:
    here = files.root / folder
    real = here.resolve()
    # A link to a folder that holds this one would be followed for ever.
    if real in above or (folder.parts and files.root.is_relative_to(real)):
        return
    try:
        with os.scandir(real) as found:
            children = sorted(found, key=lambda child: child.name)
    except OSError as error:
        raise WastebenchError(
            f"The folder {here} cannot be read ({error.strerror}). "
            "Give yourself access to it, or move it out of the source."
        ) from error
    for child in children:
        name, path = folder / child.name, here / child.name
        litter = (
            is_litter or child.name.startswith((".", "~$")) or child.name.lower() in _SYSTEM_NAMES
        )
        # The listing knows what most children are, without asking the disk again.
        is_file = not child.is_symlink() and child.is_file()
        if not is_file and path.is_dir():
            _visit(files, name, above=above | {real}, is_litter=litter)
        elif (shown := os.fsencode(name).decode(errors="backslashreplace")) != str(name):
            (files.litter if litter else files.misnamed).append(File(path, PurePosixPath(shown)))
        elif litter or (not is_file and path.exists() and not path.is_file()):
            files.litter.append(File(path, name))
        else:
            (files.images if looks_like_image(path) else files.others).append(File(path, name))
