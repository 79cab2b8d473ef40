"""Finding the image that an annotation means."""

import filecmp
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.rules import code_key
from wastebench.ingest.files import File
from wastebench.ingest.split_names import split_in_folders, split_in_name, split_named

UPLOAD_PREFIX = re.compile(r"^(?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}-")
"""What Label Studio puts before a photo's name, in every export. A date is not one."""


class ImageIndex:
    """Looks images up by name, whatever the case, the slashes or the folders above."""

    def __init__(self, images: Iterable[File]) -> None:
        self._by_name: dict[str, File] = {}
        self._by_stem: dict[str, list[File]] = {}
        self._by_ending: dict[tuple[str, str], list[File]] = {}
        self._beside: dict[File, File | None] = {}
        for image in images:
            stem, folder = fold(image.name.stem), fold(image.name.parent.name)
            self._by_name[str(image.name)] = image
            self._by_stem.setdefault(stem, []).append(image)
            self._by_ending.setdefault((folder, stem), []).append(image)
        self._folders = {folder for folder, _ in self._by_ending}
        self._by_number: dict[str, list[File]] = {}
        for stem in filter(str.isdecimal, self._by_stem):
            self._by_number.setdefault(code_key(stem), []).extend(self._by_stem[stem])

    def with_stem(self, stem: str) -> list[File]:
        """Every image whose name, without its ending, is `stem`."""
        return self._by_stem.get(fold(stem), [])

    def beside(self, annotation: File) -> File | None:
        """The image with the annotation's own stem. None if no single image has it."""
        if annotation not in self._beside:
            stem, folder = fold(annotation.name.stem), fold(annotation.name.parent.name)
            self._beside[annotation] = _best(
                self._rivals(folder, stem), annotation.name, annotation
            )
        return self._beside[annotation]

    def named(self, text: str, annotation: File) -> File | None:
        """The image at a path that an annotation gives, with or without its ending."""
        text = text.strip().replace("\\", "/")
        here = str(annotation.name).rpartition("/")
        if exact := self._by_name.get(here[0] + here[1] + text):
            return exact
        path = PurePosixPath(text)
        stem = fold(path.name) if fold(path.name) in self._by_stem else fold(path.stem)
        rivals = self._rivals(fold(path.parent.name), stem)
        # A spreadsheet turns 0007 into 7.
        return _best(rivals or self._by_number.get(text, []), path, annotation)

    def _rivals(self, folder: str, stem: str) -> list[File]:
        if stem not in self._by_stem and UPLOAD_PREFIX.match(stem):
            return self._rivals(folder, UPLOAD_PREFIX.sub("", stem))
        # "glass/1.jpg" must not settle for "paper/1.jpg" when there is a glass folder.
        if folder and folder in self._folders:
            return self._by_ending.get((folder, stem), [])
        return self._by_stem.get(stem, [])


def _best(rivals: list[File], wanted: PurePosixPath, annotation: File) -> File | None:
    """The image whose place fits best. None if different pictures tie."""
    if len(rivals) < 2:
        return rivals[0] if rivals and not _of_another_part(rivals[0], wanted, annotation) else None
    asked, near = (list(map(fold, name.parts[:-1])) for name in (wanted, annotation.name))
    part = split_in_name(annotation)

    def fit(image: File) -> tuple[int, int, bool, bool]:
        folders = list(map(fold, image.name.parts[:-1]))
        return (
            _common(folders[::-1], asked[::-1]),
            len(set(folders) & {*near, *asked}) + (split_in_folders(image) == part),
            folders in (near, near + asked),
            fold(image.name.suffix) == fold(wanted.suffix),
        )

    fits = {image: fit(image) for image in rivals}
    best = max(fits.values())
    first, *tied = (image for image in rivals if fits[image] == best)
    return first if all(_are_copies(first, other) for other in tied) else None


def _of_another_part(image: File, wanted: PurePosixPath, annotation: File) -> bool:
    """Parts often number their photos alike, so test/1.jpg must not stand in for train/1.jpg."""
    meant = next(filter(None, map(split_named, wanted.parts[-3:-1])), split_in_folders(annotation))
    return meant is not None and split_in_folders(image) not in (meant, None)


def _are_copies(first: File, second: File) -> bool:
    """Whether one folder holds the same file as its twin, as in a doubled download."""
    is_twin = fold(first.name.parent.name) == fold(second.name.parent.name)
    try:
        return is_twin and filecmp.cmp(first.path, second.path, shallow=False)
    except OSError:
        return False


def _common(first: list[str], second: list[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((at for at, (one, two) in enumerate(pairs) if one != two), len(pairs))
