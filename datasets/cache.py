"""Arrays cached on disk under the content hash of the image that they came from."""

import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from safetensors import numpy as safetensors

from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.process import shared
from wastebench.datasets.provenance import curation_digest

Arrays = Mapping[str, np.ndarray]

_KEY = "S32"
_MADE_FROM = "made from"
_MOST_HELD, _LARGEST_HELD = 32_000, 8192
# It has one entry, by file, while `reading_once` lasts.
_held: list[dict[str, np.ndarray]] = []


@shared
@contextmanager
def reading_once() -> Iterator[None]:
    """Within it, small arrays such as embeddings stay in memory, as several stages read them."""
    _held.append({})
    try:
        yield
    finally:
        _held.clear()


class ArrayCache:
    """One small file for each array, so threads, processes and machines share it without locks.

    `producer` names everything that decides the values; two producers never share an entry. It
    stores nothing more once the disk has less than `reserve` bytes free.
    """

    def __init__(
        self, producer: str, dtype: DTypeLike, shape: tuple[int, ...], *, reserve: int = 0
    ) -> None:
        self._folder = cache_folder(producer)
        self._prefix = f"{self._folder}/"
        self._dtype = dtype
        self._shape = shape
        self._reserve = reserve

    def get(self, content_hash: str) -> np.ndarray | None:
        """The cached array, read-only, or None if it is absent or damaged."""
        place, held = self._place(content_hash), _in_memory()
        if place in held:
            return held[place]
        try:
            with open(place, "rb", 0) as file:  # noqa: PTH123
                stored = memoryview(file.read())
        except OSError:
            return None
        values = stored[:-4]
        if not values or stored[-4:] != _checksum(values):
            return None
        array = np.frombuffer(values, self._dtype).reshape(self._shape)
        if len(values) <= _LARGEST_HELD and len(held) < _MOST_HELD:
            held[place] = array
        return array

    def put(self, content_hash: str, array: np.ndarray) -> None:
        if self._reserve and not self._has_room():
            return
        place, values = self._place(content_hash), np.ascontiguousarray(array, self._dtype)
        content = values.reshape(-1).view(np.uint8).data
        with replacing(Path(place)) as draft, draft.open("wb") as file:
            file.write(content)
            file.write(_checksum(content))
        _in_memory().pop(place, None)

    def _place(self, content_hash: str) -> str:
        # A plain string, because pathlib would take longer than the reading.
        return f"{self._prefix}{content_hash[:2]}/{content_hash}"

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
        stored = self._get(producer, table.dtype)
        places = np.full(len(keys), -1)
        if stored is not None:
            places = pd.Index(stored["key"].tolist()).get_indexer(table["key"].tolist())
            table["row"] = stored["row"][places]
        if new := np.flatnonzero(places < 0).tolist():
            table["row"][new] = np.reshape(compute(new), (-1, width))  # type: ignore[call-overload]
            added = table[new][np.unique(table["key"][new], return_index=True)[1]]
            self._put(producer, added if stored is None else np.concatenate([stored, added]))
        return table["row"]

    def keep(self, name: str, made_from: str, arrays: Arrays) -> None:
        """Remember some arrays in place of the last of that `name`."""
        plain = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        content = safetensors.save(plain | {_MADE_FROM: np.frombuffer(made_from.encode(), "u1")})
        self._put(name, np.frombuffer(content, np.uint8))

    def recall(self, name: str, made_from: str) -> dict[str, np.ndarray] | None:
        """The arrays last kept under `name`, if they were `made_from` the same."""
        content = self._get(name, np.uint8)
        if content is None:
            return None
        arrays = safetensors.load(content.tobytes())
        return arrays if arrays.pop(_MADE_FROM).tobytes() == made_from.encode() else None

    def _get(self, name: str, dtype: DTypeLike) -> np.ndarray | None:
        return ArrayCache(self._producer(), dtype, (-1,)).get(name) if self._dataset else None

    def _put(self, name: str, array: np.ndarray) -> None:
        if self._dataset:
            if not cache_folder(self._producer()).exists():
                self.forget()
            ArrayCache(self._producer(), array.dtype, (-1,)).put(name, array)

    def _producer(self) -> str:
        return f"audits/{self._dataset}/{curation_digest()}"

    def forget(self) -> None:
        shutil.rmtree(cache_folder(f"audits/{self._dataset}"), ignore_errors=True)
        _in_memory().clear()


def _in_memory() -> dict[str, np.ndarray]:
    return next(iter(_held), {})


def _checksum(values: bytes | memoryview) -> bytes:
    return zlib.crc32(values).to_bytes(4, "little")
