"""Arrays cached on disk under the content hash of the image that they came from."""

import zlib

import numpy as np
from numpy.typing import DTypeLike

from wastebench.datasets.home import cache_folder, replacing


class ArrayCache:
    """One small file for each array, so threads and processes share it without locks.

    `producer` names everything that decides the values; two producers never share an entry.
    """

    def __init__(self, producer: str, dtype: DTypeLike, shape: tuple[int, ...]) -> None:
        self._folder = cache_folder(producer)
        self._dtype = dtype
        self._shape = shape

    def get(self, content_hash: str) -> np.ndarray | None:
        """The cached array, read-only, or None if it is absent or damaged."""
        try:
            stored = memoryview((self._folder / content_hash[:2] / content_hash).read_bytes())
        except FileNotFoundError:
            return None
        values = stored[:-4]
        if not values or stored[-4:] != _checksum(values):
            return None
        return np.frombuffer(values, self._dtype).reshape(self._shape)

    def put(self, content_hash: str, array: np.ndarray) -> None:
        values = array.astype(self._dtype, copy=False).tobytes()
        with replacing(self._folder / content_hash[:2] / content_hash) as draft:
            draft.write_bytes(values + _checksum(values))


def _checksum(values: bytes | memoryview) -> bytes:
    return zlib.crc32(values).to_bytes(4, "little")
