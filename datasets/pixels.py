"""Images as fixed-size arrays, decoded once and then read from the cache."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.images import UnreadableImage, decode, read_bytes
from wastebench.datasets.provenance import pixels_digest
from wastebench.datasets.resizing import squeeze

WORKING_SIDE = 196
"""The size that ingest caches, and that embedding, copy checks and thumbnails then read."""
# Pixels are quick to decode again, and on a full disk the database would stop.
_DISK_RESERVE = 2 << 30
FLIP_AXES = ((1,), (0,), (0, 1))


@dataclass(frozen=True)
class ImageRef:
    """An image file, and the hash of the bytes that it must hold."""

    path: str
    content_hash: str

    @property
    def seed(self) -> int:
        """For draws that must follow from the picture alone."""
        return int(self.content_hash[:15], 16)


@dataclass(frozen=True)
class _Edited(ImageRef):
    original: ImageRef
    edit: Callable[[np.ndarray], np.ndarray]


def edited(image: ImageRef, name: str, edit: Callable[[np.ndarray], np.ndarray]) -> ImageRef:
    """An image whose pixels `Pixels` changes as it loads them. `name` must identify the edit."""
    return _Edited(image.path, hash_content(f"{image.content_hash} {name}".encode()), image, edit)


def flips_of(image: ImageRef) -> list[ImageRef]:
    """The image, and its three mirror images."""
    mirrored = (edited(image, f"flip {axes}", partial(np.flip, axis=axes)) for axes in FLIP_AXES)
    return [image, *mirrored]


def image_refs(paths: Iterable[str], content_hashes: Iterable[str]) -> list[ImageRef]:
    return [ImageRef(*pair) for pair in zip(paths, content_hashes, strict=True)]


def hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_unchanged(ref: ImageRef) -> bytes:
    try:
        content = read_bytes(Path(ref.path))
        if hash_content(content) != ref.content_hash:
            raise UnreadableImage("the file has changed")
    except UnreadableImage as error:
        raise WastebenchError(
            f"{ref.path} is not as it was at ingest: {error}. "
            "If the photos have moved, run `wastebench relink`; if not, ingest them again."
        ) from error
    return content


class Pixels:
    """Whole images squeezed to `side` × `side` × 3 bytes: a crop could cut the object off."""

    def __init__(self, side: int = WORKING_SIDE) -> None:
        self.side = side
        self._cache = ArrayCache(
            f"pixels/{side}-{pixels_digest()}", np.uint8, (side, side, 3), reserve=_DISK_RESERVE
        )

    def remember(self, content_hash: str, image: Image.Image) -> np.ndarray:
        pixels = squeeze(np.asarray(image), self.side)
        self._cache.put(content_hash, pixels)
        return pixels

    def admit(self, path: Path) -> ImageRef:
        """Check a file that is not yet known, and cache its pixels."""
        content = read_bytes(path)
        ref = ImageRef(str(path), hash_content(content))
        if self._cache.get(ref.content_hash) is None:
            self.remember(ref.content_hash, decode(content, side=self.side).image)
        return ref

    def is_cached(self, ref: ImageRef) -> bool:
        if isinstance(ref, _Edited):
            return self.is_cached(ref.original)
        return self._cache.get(ref.content_hash) is not None

    def load(self, ref: ImageRef) -> np.ndarray:
        if isinstance(ref, _Edited):
            return np.ascontiguousarray(ref.edit(self.load(ref.original)))
        cached = self._cache.get(ref.content_hash)
        if cached is not None:
            return cached
        return self.remember(ref.content_hash, decode(read_unchanged(ref), side=self.side).image)


def rescued(ref: ImageRef) -> ImageRef | None:
    """`ref`; or if its file is gone or changed, a file made of its cached pixels, or None."""
    with suppress(WastebenchError):
        read_unchanged(ref)
        return ref
    with suppress(WastebenchError):
        pixels, path = Pixels().load(ref), cache_folder("rescued", f"{ref.content_hash}.png")
        with replacing(path) as draft:
            Image.fromarray(pixels).save(draft, compress_level=1)
        return Pixels().admit(path)
    return None
