"""Arrays cached on disk under the content hash of the image that they came from."""

import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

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
    """Results of a dataset's last audit and fits, so that the next work only on what is new.

    With no `dataset`, it remembers nothing. What other detectors remembered is dropped.
    """

    def __init__(self, dataset: str | None = None) -> None:
        self._dataset = dataset

    def rows(
        self, producer: str, keys: Sequence[str], width: int, compute: Callable[[list[int]], object]
    ) -> np.ndarray:
        """A row for each key. `compute` gives those at the positions that are not remembered."""
        wanted = np.array(keys, _KEY)
        stored = self.recall(producer, "") or {
            "keys": wanted[:0],
            "rows": np.empty((0, width), "f4"),
        }
        known, rows = stored["keys"], stored["rows"]
        places = pd.Index(known.tolist()).get_indexer(wanted.tolist())
        if (absent := np.flatnonzero(places < 0)).size:
            new, first, copies = np.unique(wanted[absent], return_index=True, return_inverse=True)
            added = np.reshape(compute(absent.tolist()), (-1, width))[first]  # type: ignore[call-overload]
            places[absent] = len(known) + copies
            rows = np.concatenate([rows, added], dtype=np.float32)
            self.keep(producer, "", {"keys": np.concatenate([known, new]), "rows": rows})
        return np.asarray(rows[places])

    def keep(self, name: str, made_from: str, arrays: Arrays) -> None:
        """Remember some arrays in place of the last of that `name`."""
        if not self._dataset:
            return
        place = self._place(name)
        named: dict[str, Any] = {**arrays, _MADE_FROM: np.array(made_from)}
        if not place.parent.exists():
            self.forget()
        # A file that replaces another is first written through to the disk.
        place.unlink(missing_ok=True)
        with replacing(place) as draft:
            np.savez(draft, **named)

    def recall(self, name: str, made_from: str) -> dict[str, np.ndarray] | None:
        """The arrays last kept under `name`, if they are sound and were `made_from` the same."""
        if not self._dataset:
            return None
        # A damaged archive fails its checksums, or in any of many other ways.
        with suppress(Exception), np.load(self._place(name)) as stored:
            if stored[_MADE_FROM] == made_from:
                return {key: stored[key] for key in stored if key != _MADE_FROM}
        return None

    def _place(self, name: str) -> Path:
        return cache_folder("audits", str(self._dataset), curation_digest(), f"{name}.npz")

    def forget(self) -> None:
        shutil.rmtree(cache_folder(f"audits/{self._dataset}"), ignore_errors=True)


def _in_memory() -> dict[str, np.ndarray]:
    return next(iter(_held), {})


def _checksum(values: bytes | memoryview) -> bytes:
    return zlib.crc32(values).to_bytes(4, "little")
