"""Whether a changed file still shows the same picture.

A thumbnail of every picture is kept with the dataset, since by then the old file is gone and the
cache may be.
"""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from wastebench.datasets.curation.alignment import Picture
from wastebench.datasets.curation.comparison import Verdict
from wastebench.datasets.curation.copies import judge
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import replacing
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map

_SIDE = 14
_ROW = np.dtype([("key", "S32"), ("look", np.uint8, (_SIDE, _SIDE, 3))])
# In grey levels. Saving a photo again seldom moves a cell by 10, and a second shot by under 18.
_TOLERANCE = 12


def look_of(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


class Looks:
    """A dataset's thumbnails, by content hash."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._new: dict[bytes, np.ndarray] = {}

    def add(self, content_hash: str, pixels: np.ndarray) -> None:
        self._new[_key(content_hash)] = look_of(pixels)

    def save(self, images: Iterable[ImageRef]) -> None:
        """Store those that were added, and those that `images` still lack."""

        def add_from_file(image: ImageRef) -> None:
            with suppress(WastebenchError):
                self.add(image.content_hash, Pixels().load(image))

        known = {*self._stored, *self._new}
        lacking = [image for image in images if _key(image.content_hash) not in known]
        tracked_map(add_from_file, lacking, "Keeping thumbnails")
        if new := [pair for pair in self._new.items() if pair[0] not in self._stored]:
            with replacing(self._folder / f"{uuid.uuid4().hex}.npy") as draft:
                np.save(draft, np.array(new, _ROW))

    def are_same(self, old: str, new: str) -> bool:
        """Whether the picture with the hash `new` is `old` saved again, resized or edited."""
        first, second = self._look(old), self._look(new)
        if first is not None and second is not None:
            turns = (np.rot90(second, quarters) for quarters in range(4))
            if any(np.abs(first.astype(int) - turned).max() <= _TOLERANCE for turned in turns):
                return True
        with suppress(WastebenchError):  # The old picture's pixels may have left the cache.
            pictures = (Picture(Pixels().load(ImageRef("", one))) for one in (old, new))
            return judge(*pictures) is Verdict.COPY
        return False

    def match(self, old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
        """Positions in `new` by those in `old`, for the pictures that were only saved again."""
        from sklearn.metrics import pairwise_distances_argmin

        (old_at, old_looks), (new_at, new_looks) = self._rows(old), self._rows(new)
        if not (old_at and new_at):
            return {}
        nearest = pairwise_distances_argmin(old_looks, new_looks)
        gaps = np.abs(old_looks - new_looks[nearest]).max(axis=1)
        # Of two that claim one picture, the nearer comes last and stays.
        claims = {nearest[at]: at for at in np.argsort(-gaps) if gaps[at] <= _TOLERANCE}
        return {old_at[at]: new_at[claimed] for claimed, at in claims.items()}

    def _rows(self, hashes: Sequence[str]) -> tuple[list[int], np.ndarray]:
        found = {at: look for at, one in enumerate(hashes) if (look := self._look(one)) is not None}
        return list(found), np.array([look.ravel() for look in found.values()], np.float32)

    def _look(self, content_hash: str) -> np.ndarray | None:
        if (key := _key(content_hash)) in self._stored:
            looks, row = self._stored[key]
            return np.asarray(looks[row])
        if key not in self._new:
            with suppress(WastebenchError):
                self.add(content_hash, Pixels().load(ImageRef("", content_hash)))
        return self._new.get(key)

    @cached_property
    def _stored(self) -> Mapping[bytes, tuple[np.ndarray, int]]:
        found: dict[bytes, tuple[np.ndarray, int]] = {}
        for file in self._folder.glob("[!.]*.npy"):
            table = np.load(file, mmap_mode="r")
            looks = table["look"]
            found |= {key: (looks, row) for row, key in enumerate(table["key"].tolist())}
        return found


def _key(content_hash: str) -> bytes:
    return content_hash[:32].encode()
