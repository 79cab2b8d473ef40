"""Arrays cached on disk under the content hash of the image that they came from."""

import shutil
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.provenance import curation_digest

_KEY = "S32"


class ArrayCache:
    """One small file for each array, so threads, processes and machines share it without locks.

    `producer` names everything that decides the values; two producers never share an entry. It
    stores nothing more once the disk has less than `reserve` bytes free.
    """

    def __init__(
        self, producer: str, dtype: DTypeLike, shape: tuple[int, ...], *, reserve: int = 0
    ) -> None:
        self._folder = cache_folder(producer)
        self._dtype = dtype
        self._shape = shape
        self._reserve = reserve

    def get(self, content_hash: str) -> np.ndarray | None:
        """The cached array, read-only, or None if it is absent or damaged."""
        try:
            with open(self._place(content_hash), "rb", 0) as file:  # noqa: PTH123
                stored = memoryview(file.read())
        except OSError:
            return None
        values = stored[:-4]
        if not values or stored[-4:] != _checksum(values):
            return None
        return np.frombuffer(values, self._dtype).reshape(self._shape)

    def put(self, content_hash: str, array: np.ndarray) -> None:
        if self._reserve and not self._has_room():
            return
        values = array.astype(self._dtype, copy=False).tobytes()
        with replacing(Path(self._place(content_hash))) as draft:
            draft.write_bytes(values + _checksum(values))

    def _place(self, content_hash: str) -> str:
        # A plain string, because pathlib would take longer than the reading.
        return f"{self._folder}/{content_hash[:2]}/{content_hash}"

    def _has_room(self) -> bool:
        self._folder.mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(self._folder).free >= self._reserve


class Memory:
    """The small results of a dataset's last audit, so that the next works only on what is new.

    With no `dataset`, it remembers nothing. What other detectors remembered is dropped.
    """

    def __init__(self, dataset: str | None = None) -> None:
        self._dataset = dataset

    def rows(
        self, producer: str, keys: Sequence[str], width: int, compute: Callable[[list[int]], object]
    ) -> np.ndarray:
        """A row for each key. `compute` gives those at the positions that are not remembered."""
        table = np.empty(len(keys), [("key", _KEY), ("row", np.float32, (width,))])
        table["key"] = keys
        cache = ArrayCache(f"audits/{self._dataset}/{curation_digest()}", table.dtype, (-1,))
        stored = cache.get(producer) if self._dataset else None
        places = np.full(len(keys), -1)
        if stored is not None:
            places = pd.Index(stored["key"].tolist()).get_indexer(table["key"].tolist())
            table["row"] = stored["row"][places]
        if new := np.flatnonzero(places < 0).tolist():
            table["row"][new] = np.reshape(compute(new), (-1, width))  # type: ignore[call-overload]
            if self._dataset:
                if not cache_folder(f"audits/{self._dataset}/{curation_digest()}").exists():
                    self.forget()
                cache.put(producer, table[~pd.Index(table["key"].tolist()).duplicated()])
        return table["row"]

    def forget(self) -> None:
        shutil.rmtree(cache_folder(f"audits/{self._dataset}"), ignore_errors=True)


def _checksum(values: bytes | memoryview) -> bytes:
    return zlib.crc32(values).to_bytes(4, "little")
