"""What a classifier would say of some items if it had never seen them.

It is a kernel ridge regression, for which leaving any items out of the fit has a closed form. One
fit therefore answers for every item, group and cluster, and for any labels.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.curation.neighbours import row_blocks, unit_rows

# Wrong labels call for more smoothing than prediction does.
_RIDGE = 0.3
_SUBJECT_WEIGHT = 1.75
# A large set has labels to spare, so it needs fewer landmarks.
_LANDMARKS = 900, 1800
_MOST_CELLS = 15_000_000


class Opinion:
    """A fit to some labelled items.

    Args:
        embeddings: A row for each item.
        subjects: The part of those that says what the object is. It counts for more.
        labels: Each item's class number.
    """

    def __init__(self, embeddings: np.ndarray, subjects: np.ndarray, labels: np.ndarray) -> None:
        chosen = spread_sample(labels, int(np.clip(_MOST_CELLS // len(labels), *_LANDMARKS)), 0)
        sample = np.hstack([embeddings[chosen], subjects[chosen]], dtype=np.float32)
        mean, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + 1e-6)
        scale[embeddings.shape[1] :] *= _SUBJECT_WEIGHT
        landmarks = unit_rows((sample - mean) * scale + 1e-6)

        def kernel(rows: slice) -> np.ndarray:
            both = np.hstack([embeddings[rows], subjects[rows]], dtype=np.float32)
            return np.exp(unit_rows((both - mean) * scale + 1e-6) @ landmarks.T - 1)

        features = np.empty((len(labels), len(chosen)), np.float32)
        for rows in row_blocks(len(labels)):
            features[rows] = kernel(rows)
        # The small diagonal keeps the matrix definite when two landmarks are copies.
        features = _whitened(features, features[chosen], 1e-2)
        # The product of two rows is now how much one item's label moves the other's answer.
        self._rows = _whitened(features, features.T @ features, _RIDGE)

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What the fit to all items leaves of `targets`, which have a column for each class."""
        centred = (targets - 1 / targets.shape[1]).astype(np.float32)
        return centred - self._rows @ (self._rows.T @ centred)

    def without(self, items: np.ndarray, targets: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The scores of `items`, roughly from 0 to 1, in a fit that leaves them all out."""
        rows, errors = self._rows[items], residuals[items]
        if len(items) <= rows.shape[1]:
            return targets[items] - np.linalg.solve(np.eye(len(items)) - rows @ rows.T, errors)
        inner = np.eye(rows.shape[1]) - rows.T @ rows
        return targets[items] - errors - rows @ np.linalg.solve(inner, rows.T @ errors)

    def left_out(self, targets: np.ndarray, groups: Iterable[np.ndarray] = ()) -> np.ndarray:
        """Each item's scores in a fit without it, or without its group if it is in one."""
        residuals = self.residuals(targets)
        scores = targets - residuals / (1 - np.vecdot(self._rows, self._rows))[:, None]
        for items in groups:
            scores[items] = self.without(items, targets, residuals)
        return scores


def _whitened(features: np.ndarray, gram: np.ndarray, ridge: float) -> np.ndarray:
    gram[np.diag_indices_from(gram)] += ridge
    factor = cholesky(gram.astype(float), lower=True, check_finite=False).astype(np.float32)
    return solve_triangular(factor, features.T, lower=True, overwrite_b=True, check_finite=False).T
