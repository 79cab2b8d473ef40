"""What a classifier would say of some items if it had never seen them.

It is a kernel ridge regression, for which leaving any items out of the fit has a closed form. One
fit therefore answers for every item, group and cluster, and for any labels.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.neighbours import row_blocks, unit_rows
from wastebench.datasets.progress import on_cores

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
        baseline: In an update, the earlier items are part of the fit through its notes.
    """

    def __init__(
        self,
        embeddings: np.ndarray,
        subjects: np.ndarray,
        labels: np.ndarray,
        baseline: Baseline | None = None,
    ) -> None:
        self._baseline = baseline = baseline or Baseline()

        def described(rows: slice | np.ndarray) -> np.ndarray:
            return np.hstack([embeddings[rows], subjects[rows]], dtype=np.float32)

        def choose_landmarks() -> Sequence[np.ndarray]:
            wanted = int(np.clip(_MOST_CELLS // len(labels), *_LANDMARKS))
            sample = described(spread_sample(labels, wanted, 0))
            mean, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + 1e-6)
            scale[embeddings.shape[1] :] *= _SUBJECT_WEIGHT
            landmarks = _standardised(sample, mean, scale)
            # The small diagonal keeps the matrix definite when two landmarks are copies.
            return mean, scale, landmarks, _factor(np.exp(landmarks @ landmarks.T - 1), 1e-2)

        mean, scale, landmarks, factor = baseline.fixed("landmarks", choose_landmarks)
        features = np.empty((len(labels), len(landmarks)), np.float32)

        def fill(rows: slice) -> None:
            np.exp(_standardised(described(rows), mean, scale) @ landmarks.T - 1, features[rows])

        list(on_cores(fill, row_blocks(len(labels))))
        features = _whitened(features, factor)
        self._factor = _factor(baseline.total("gram", features.T @ features), _RIDGE)
        # The product of two rows is now how much one item's label moves the other's answer.
        self._rows = _whitened(features, self._factor)
        self._earlier_votes: np.ndarray | int = 0
        if baseline.is_update:
            self._earlier_votes = _whitened(baseline.notes["votes"].T.copy(), self._factor).T

    def note_votes(self, targets: np.ndarray) -> None:
        """Leave what these items say of each class in the baseline, for later updates."""
        self._baseline.notes["votes"] = self._factor @ (self._rows.T @ _centred(targets))

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """What the fit to all items leaves of `targets`, which have a column for each class."""
        centred = _centred(targets)
        return centred - self._rows @ (self._rows.T @ centred + self._earlier_votes)

    def without(self, items: np.ndarray, targets: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The scores of `items`, roughly from 0 to 1, in a fit that leaves them all out."""
        rows, errors = self._rows[items], residuals[items]
        if len(items) <= rows.shape[1]:
            return targets[items] - np.linalg.solve(np.eye(len(items)) - rows @ rows.T, errors)
        inner = np.eye(rows.shape[1]) - rows.T @ rows
        return targets[items] - errors - rows @ np.linalg.solve(inner, rows.T @ errors)

    def without_each(self, sets: Sequence[np.ndarray], targets: np.ndarray) -> list[np.ndarray]:
        """`without` for each set in turn. These products are too small to share between cores."""
        residuals = self.residuals(targets)

        def of_block(block: slice) -> list[np.ndarray]:
            return [self.without(items, targets, residuals) for items in sets[block]]

        return [scores for some in on_cores(of_block, row_blocks(len(sets))) for scores in some]

    def left_out(self, targets: np.ndarray, groups: Iterable[np.ndarray] = ()) -> np.ndarray:
        """Each item's scores in a fit without it, or without its group if it is in one."""
        residuals = self.residuals(targets)
        scores = targets - residuals / (1 - np.vecdot(self._rows, self._rows))[:, None]
        for items in groups:
            scores[items] = self.without(items, targets, residuals)
        return scores


def _standardised(rows: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    rows -= mean
    rows *= scale
    rows += 1e-6
    return unit_rows(rows)


def _centred(targets: np.ndarray) -> np.ndarray:
    return (targets - 1 / targets.shape[1]).astype(np.float32)


def _factor(gram: np.ndarray, ridge: float) -> np.ndarray:
    system = gram.astype(float)
    system[np.diag_indices_from(system)] += ridge
    # It is symmetric, and its transpose is in the order that LAPACK takes uncopied.
    return cholesky(system.T, lower=True, overwrite_a=True, check_finite=False).astype(np.float32)


def _whitened(features: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return solve_triangular(factor, features.T, lower=True, overwrite_b=True, check_finite=False).T
