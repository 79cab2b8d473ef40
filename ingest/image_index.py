"""Finding the image that an annotation means."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.files import File
from wastebench.ingest.split_names import split_in_folders, split_in_name


class ImageIndex:
    """Looks images up by name, whatever the case, the slashes or the folders above."""

    def __init__(self, images: Iterable[File]) -> None:
        self._by_stem: dict[str, list[File]] = {}
        self._by_ending: dict[tuple[str, str], list[File]] = {}
        for image in images:
            stem, folder = fold(image.name.stem), fold(image.name.parent.name)
            self._by_stem.setdefault(stem, []).append(image)
            self._by_ending.setdefault((folder, stem), []).append(image)
        self._folders = {folder for folder, _ in self._by_ending}

    def beside(self, annotation: File) -> File | None:
        """The image with the annotation's own stem."""
        stem, folder = fold(annotation.name.stem), fold(annotation.name.parent.name)
        return _best(self._rivals(folder, stem), annotation.name, annotation)

    def named(self, text: str, annotation: File) -> File | None:
        """The image at a path that an annotation gives, with or without its ending."""
        path = PurePosixPath(text.strip().replace("\\", "/"))
        stem = fold(path.name) if fold(path.name) in self._by_stem else fold(path.stem)
        return _best(self._rivals(fold(path.parent.name), stem), path, annotation)

    def _rivals(self, folder: str, stem: str) -> list[File]:
        # "glass/1.jpg" must not settle for "paper/1.jpg" when there is a glass folder.
        if folder and folder in self._folders:
            return self._by_ending.get((folder, stem), [])
        return self._by_stem.get(stem, [])


def _best(rivals: list[File], wanted: PurePosixPath, annotation: File) -> File | None:
    """The image whose place fits best. None if that is a tie."""
    if len(rivals) < 2:
        return rivals[0] if rivals else None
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

    best, second = sorted(((fit(image), image) for image in rivals), reverse=True)[:2]
    return best[1] if best[0] > second[0] else None


def _common(first: list[str], second: list[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((at for at, (one, two) in enumerate(pairs) if one != two), len(pairs))
