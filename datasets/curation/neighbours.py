"""The nearest-neighbour graph that the search for copies and repeated shots shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from wastebench.datasets.process import warning_filter
from wastebench.datasets.progress import on_cores, track

NEIGHBOURS = 20
EXACT_UP_TO = 16_000
_CELL_SIZE = 100
_CELLS_JOINED = 48
BLOCK_CELLS = 4_000_000
# The closest few may all be shots of the same object, so they do not describe the surroundings.
_SURROUNDINGS_FROM = 5

Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
"""As `nearest_rows`. It may give -1 for a neighbour whose pair an earlier search has listed."""


@dataclass(frozen=True)
class Neighbours:
    """Each pair of near images once, closest first. A later search lists only the new pairs."""

    vectors: np.ndarray
    """Unit embeddings, a row for each image."""
    spread: float
    """The mean cosine distance between two images of one class."""
    pairs: np.ndarray
    distance: np.ndarray
    """Cosine distance as a share of `spread`, so a background common to all counts for little."""
    contrast: np.ndarray
    """Distance as a share of that to the pair's other neighbours. Low: the pair stands out."""
    rank: np.ndarray
    """0 if either image is the other's nearest, 1 if second nearest, and so on."""


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """A float32 copy whose products are cosines."""
    vectors = rows.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def row_blocks(count: int) -> list[slice]:
    """Slices of the rows, so that no full-precision copy of all the embeddings is ever made."""
    return [slice(start, start + 512) for start in range(0, count, 512)]


def pair_distances(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The cosine distance within each pair of unit rows."""
    blocks = np.array_split(pairs, 1 + len(pairs) // 1000)
    return np.concatenate([1 - np.vecdot(*vectors[block.T]) for block in blocks])


def find_neighbours(
    embeddings: np.ndarray, classes: np.ndarray, search: Search | None = None
) -> Neighbours:
    """`classes` only sets the scale of distances; any two images can be neighbours."""
    vectors = unit_rows(embeddings)
    count = len(vectors)
    wanted = min(NEIGHBOURS, count - 1)
    if wanted < 1:
        nothing = np.empty(0)
        return Neighbours(vectors, 1.0, np.empty((0, 2), int), nothing, nothing, nothing)

    nearest, distances = (search or nearest_rows)(vectors, wanted)
    spread = _spread(vectors, classes)
    surroundings = (
        distances[:, _SURROUNDINGS_FROM:].clip(max=spread).mean(axis=1)
        if wanted > _SURROUNDINGS_FROM
        else np.full(count, spread)
    )

    # Rank by rank, so that a pair's first appearance carries its better rank.
    ranks, rows = np.nonzero(nearest.T >= 0)
    directed = np.sort(np.column_stack([rows, nearest[rows, ranks]]))
    _, first = np.unique(directed[:, 0] * count + directed[:, 1], return_index=True)
    first = first[np.argsort(distances[rows, ranks][first], kind="stable")]
    pairs, distance = directed[first], distances[rows, ranks][first]
    contrast = distance / np.maximum(surroundings[pairs].mean(axis=1), 1e-6)
    return Neighbours(vectors, spread, pairs, distance / spread, contrast, ranks[first])


def _spread(vectors: np.ndarray, classes: np.ndarray) -> float:
    # A light pull towards the spread of varied photos steadies a set of very few images.
    scatter, freedom = 0.2 * 0.7, 0.2
    for name in np.unique(classes):
        members = vectors[classes == name]
        scatter += float(np.square(members - members.mean(axis=0)).sum())
        freedom += len(members) - 1
    return scatter / freedom


def nearest_rows(
    vectors: np.ndarray, wanted: int, *, exact_up_to: int = EXACT_UP_TO
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others and their cosine distances, closest first.

    Past `exact_up_to` rows, each is compared only with some thousands that lie near it, so that
    time grows with the number of rows and not with its square.
    """
    count = len(vectors)
    nearest = np.empty((count, wanted), np.int64)
    distances = np.empty((count, wanted), np.float32)

    def search(job: tuple[np.ndarray, np.ndarray]) -> None:
        rows, others = job
        known = vectors if len(others) == count else vectors[others]
        for some in np.array_split(rows, 1 + len(rows) * len(others) // BLOCK_CELLS):
            block = vectors[some] @ known.T
            block[np.arange(len(some)), np.searchsorted(others, some)] = -np.inf
            closest = largest(block, wanted)
            nearest[some] = others[closest]
            distances[some] = 1 - np.take_along_axis(block, closest, axis=1)

    everything = np.arange(count)
    jobs = (
        list(_cells(vectors, wanted))
        if count > exact_up_to
        else [(rows, everything) for rows in np.array_split(everything, 1 + count // 500)]
    )
    for _ in track(on_cores(search, jobs), "Finding neighbours", len(jobs)):
        pass
    return nearest, distances.clip(min=0)


def largest(block: np.ndarray, wanted: int) -> np.ndarray:
    """The columns of each row's largest values, largest first."""
    width = block.shape[1]
    lanes = width // 16
    columns = np.broadcast_to(np.arange(width), block.shape)
    if lanes > 4 * wanted:
        # They lie in the lanes with the largest maxima, which are far quicker to find.
        maxima = block[:, : 16 * lanes].reshape(len(block), 16, lanes).max(axis=1)
        best = np.argpartition(maxima, -wanted, axis=1)[:, -wanted:]
        columns = np.hstack([*(best + lanes * at for at in range(16)), columns[:, 16 * lanes :]])
    order = np.argsort(-np.take_along_axis(block, columns, axis=1), axis=1)[:, :wanted]
    return np.take_along_axis(columns, order, axis=1)


def _cells(vectors: np.ndarray, wanted: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Clusters of rows, each with all the rows that have its centre among their nearest."""
    from sklearn.cluster import KMeans

    count = max(_CELLS_JOINED, len(vectors) // _CELL_SIZE)
    # Rows come in order of hash, so the first are a fair sample that added photos hardly change.
    sample = vectors[: 20 * count]
    with warning_filter("ignore"):  # Of fewer distinct rows than clusters.
        fitted = KMeans(count, init=sample[:count], max_iter=3).fit(sample)
    centres = unit_rows(fitted.cluster_centers_)
    joined = np.concatenate(
        [
            largest(some @ centres.T, _CELLS_JOINED)
            for some in np.array_split(vectors, 1 + len(vectors) * count // BLOCK_CELLS)
        ]
    )
    by_cell = np.argsort(joined.ravel(), kind="stable")
    ends = np.bincount(joined.ravel(), minlength=count).cumsum()
    for entries in np.split(by_cell, ends[:-1]):
        others, ranks = np.divmod(entries, _CELLS_JOINED)
        if len(rows := others[ranks == 0]):
            yield rows, others if len(others) > wanted else np.arange(len(vectors))
