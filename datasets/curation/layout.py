"""A map of the items, on which those that look alike lie together."""

import numpy as np

from wastebench.datasets.curation.neighbours import nearest_rows
from wastebench.datasets.progress import track

_NEIGHBOURS, _STEPS = 10, 250
_SAMPLED = 3


def lay_out(vectors: np.ndarray) -> np.ndarray:
    """A point in the plane for each unit row.

    As in UMAP, neighbours pull each other together, and rows drawn at random push apart. That takes
    a small share of the time of scikit-learn's t-SNE, and needs no compiler.
    """
    count, rng = len(vectors), np.random.default_rng(0)
    mean = vectors.mean(axis=0)
    axes = np.linalg.svd(vectors[:1000] - mean, full_matrices=False)[2]
    # As complex numbers, the points take one array and one gather.
    points = ((vectors @ axes[0] + 1j * (vectors @ axes[min(1, len(axes) - 1)])) * 10).astype("c8")
    if count > _NEIGHBOURS:
        nearest, rows = nearest_rows(vectors, _NEIGHBOURS)[0], np.arange(count)
        for rate in track(np.linspace(1, 0, _STEPS, dtype="f4"), "Drawing the map", _STEPS):
            for _ in range(_SAMPLED):
                near = nearest[rows, rng.integers(_NEIGHBOURS, size=count)]
                gap = points[near] - points
                pull = rate * gap / (1 + np.abs(gap) ** 2)
                points += pull
                np.subtract.at(points, near, pull / 2)
                gaps = points - points[rng.integers(count, size=(4, count))]
                squares = np.abs(gaps) ** 2
                points += rate * (gaps / ((0.05 + squares) * (1 + squares))).sum(axis=0)
    return np.column_stack([points.real, points.imag]).astype(float)
