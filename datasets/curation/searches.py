"""Finding the neighbours of added images, without comparing the old ones with each other again."""

import hashlib
from functools import partial

import numpy as np

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.neighbours import BLOCK_CELLS, Search, largest, nearest_rows
from wastebench.datasets.progress import on_cores

# Each new image is compared with every other. Past this many, a search by clusters is quicker.
_MOST_NEW = 5000


class Searches:
    """Remembers how far each image lies from its nearest, which is all that a later search needs.

    Args:
        memory: Where that is kept.
        hashes: The images' content hashes, in order.
        is_new: Those whose pairs are wanted.
    """

    def __init__(self, memory: Memory, hashes: np.ndarray, is_new: np.ndarray) -> None:
        self._memory, self._is_new = memory, is_new
        self._all, self._old = (
            hashlib.sha256("".join(some.tolist()).encode()).hexdigest()
            for some in (hashes, hashes[~is_new])
        )

    def among(self, kind: str) -> Search:
        """The search of one kind of vectors."""
        return partial(self._search, f"nearest-{kind}")

    def _search(self, name: str, vectors: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        are_few = self._is_new.sum() <= _MOST_NEW
        earlier = self._memory.recall(name, self._old) if are_few else None
        if earlier and earlier["distances"].shape[1] == wanted:
            nearest, distances = nearest_with_new(vectors, self._is_new, earlier["distances"])
        else:
            nearest, distances = nearest_rows(vectors, wanted)
        self._memory.keep(name, self._all, {"distances": distances})
        return nearest, distances


def nearest_with_new(
    vectors: np.ndarray, is_new: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_rows`, given the distances that it found among the old rows.

    Where an old row's neighbour is old too, it is given as -1.
    """
    count, wanted, new = len(vectors), earlier.shape[1], np.flatnonzero(is_new)
    nearest, distances = np.full((count, wanted), -1), np.zeros((count, wanted), np.float32)
    distances[~is_new] = earlier
    least_cosine = np.where(is_new, np.float32(np.inf), 1 - distances[:, -1])

    def search(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """It gives the old rows that have one of these among their nearest."""
        block = vectors[rows] @ vectors.T
        block[np.arange(len(rows)), rows] = -np.inf
        nearest[rows] = largest(block, wanted)
        distances[rows] = 1 - np.take_along_axis(block, nearest[rows], axis=1)
        at, old = np.divmod(np.flatnonzero(block > least_cosine), count)
        return old, rows[at], 1 - block[at, old]

    # Fewer rows than this to a block, and the time would go on reading `vectors`.
    blocks = np.array_split(new, 1 + len(new) // max(128, BLOCK_CELLS // count))
    old, others, gaps = map(np.concatenate, zip(*on_cores(search, blocks), strict=True))
    changed = np.unique(old)
    old = np.concatenate([changed.repeat(wanted), old])
    others = np.concatenate([nearest[changed].ravel(), others])
    gaps = np.concatenate([distances[changed].ravel(), gaps])
    order = np.lexsort([gaps, old])
    closest = order[np.searchsorted(old[order], changed)[:, None] + np.arange(wanted)]
    nearest[changed], distances[changed] = others[closest], gaps[closest]
    return nearest, distances.clip(min=0)
