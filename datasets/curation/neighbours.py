"""The nearest-neighbour graph that the search for copies and repeated shots shares."""

from dataclasses import dataclass

import numpy as np

NEIGHBOURS = 20
_BLOCK_CELLS = 8_000_000
# The closest few may all be shots of the same object, so they do not describe the surroundings.
_SURROUNDINGS_FROM = 5


@dataclass(frozen=True)
class Neighbours:
    """Each pair of near images once, closest first."""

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
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def find_neighbours(embeddings: np.ndarray, classes: np.ndarray) -> Neighbours:
    """`classes` only sets the scale of distances; any two images can be neighbours."""
    vectors = unit_rows(embeddings)
    count = len(vectors)
    wanted = min(NEIGHBOURS, count - 1)
    if wanted < 1:
        nothing = np.empty(0)
        return Neighbours(vectors, 1.0, np.empty((0, 2), int), nothing, nothing, nothing)

    nearest, distances = nearest_rows(vectors, wanted)
    spread = _spread(vectors, classes)
    surroundings = (
        distances[:, _SURROUNDINGS_FROM:].clip(max=spread).mean(axis=1)
        if wanted > _SURROUNDINGS_FROM
        else np.full(count, spread)
    )

    # Rank by rank, so that a pair's first appearance carries its better rank.
    directed = np.column_stack([np.tile(np.arange(count), wanted), nearest.T.ravel()])
    directed.sort(axis=1)
    _, first = np.unique(directed[:, 0] * count + directed[:, 1], return_index=True)
    first = first[np.argsort(distances.T.ravel()[first], kind="stable")]
    pairs, distance = directed[first], distances.T.ravel()[first]
    contrast = distance / np.maximum(surroundings[pairs].mean(axis=1), 1e-6)
    return Neighbours(vectors, spread, pairs, distance / spread, contrast, first // count)


def _spread(vectors: np.ndarray, classes: np.ndarray) -> float:
    # A light pull towards the spread of varied photos steadies a set of very few images.
    scatter, freedom = 0.2 * 0.7, 0.2
    for name in np.unique(classes):
        members = vectors[classes == name]
        scatter += float(np.square(members - members.mean(axis=0)).sum())
        freedom += len(members) - 1
    return scatter / freedom


def nearest_rows(vectors: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact search in blocks of rows, so that memory grows only with the number of images."""
    count = len(vectors)
    nearest = np.empty((count, wanted), np.int64)
    distances = np.empty((count, wanted), np.float32)
    step = max(1, _BLOCK_CELLS // count)
    for start in range(0, count, step):
        block = 1 - vectors[start : start + step] @ vectors.T
        np.fill_diagonal(block[:, start:], np.inf)
        closest = np.argpartition(block, wanted - 1, axis=1)[:, :wanted]
        found = np.take_along_axis(block, closest, axis=1)
        order = np.argsort(found, axis=1, kind="stable")
        nearest[start : start + step] = np.take_along_axis(closest, order, axis=1)
        distances[start : start + step] = np.take_along_axis(found, order, axis=1)
    return nearest, distances.clip(min=0)
