"""A calibrated kernel classifier for embeddings."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg
from scipy.special import softmax

from wastebench.datasets.balancing import Rows, spread_sample
from wastebench.datasets.splits.allocation import allocate
from wastebench.models.calibration import calibrate, seen_classes

LANDMARKS = 3000
_RIDGES = (0.01, 0.1, 1.0)
_INNER_FOLDS = 5
_CHUNK = 2048


@dataclass(frozen=True)
class KernelHead:
    """Ridge regression on an RBF kernel, with a temperature that turns scores to probabilities.

    It is exact up to `LANDMARKS` training items. Past that it rests on a sample of them (the
    Nyström method), so time grows linearly and memory stays flat.
    """

    mean: np.ndarray
    deviation: np.ndarray
    gamma: np.ndarray
    landmarks: np.ndarray
    weights: np.ndarray
    """Landmarks by classes, already divided by the temperature."""
    offsets: np.ndarray
    """Zero for each class that was trained on, and minus infinity for the others."""
    _units: dict[type, np.ndarray] = field(default_factory=dict, repr=False, kw_only=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if name != "_units"}

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        # Double precision, so that the size of a batch cannot change an answer.
        scores = [
            self.kernel(embeddings[chunk], np.float64) @ self.weights
            for chunk in _chunks(len(embeddings))
        ]
        return softmax(np.concatenate(scores) + self.offsets, axis=1)

    def kernel(self, embeddings: np.ndarray, dtype: type) -> np.ndarray:
        cosines = self._unit(embeddings, dtype) @ self.unit_landmarks(dtype).T
        cosines -= 1
        cosines *= self.gamma
        return np.exp(cosines, out=cosines).astype(np.float64, copy=False)

    def unit_landmarks(self, dtype: type) -> np.ndarray:
        if dtype not in self._units:
            self._units[dtype] = self._unit(self.landmarks, dtype)
        return self._units[dtype]

    def _unit(self, embeddings: np.ndarray, dtype: type) -> np.ndarray:
        standard: np.ndarray = embeddings.astype(dtype)
        standard -= self.mean
        standard /= self.deviation
        standard /= np.sqrt(np.einsum("ij,ij->i", standard, standard)).clip(min=1e-12)[:, None]
        return standard


def fit_head(
    embeddings: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    class_count: int,
    seed: int,
    landmarks: int = LANDMARKS,
    ridge: float | None = None,
    gamma: float = 1,
    rows: Rows | None = None,
    emphasis: np.ndarray | float = 1,
) -> tuple[KernelHead, np.ndarray]:
    """The head, and each training item's probabilities from a fit that left its group out.

    Those inner folds also choose the ridge and the temperature, so no other items are needed.
    `rows` index `embeddings`, which may go on after the items with whole further views of them.
    `emphasis` scales each standardised feature.
    """
    count = len(labels)
    rows = rows or Rows.of(np.arange(count))
    chosen = spread_sample(labels, landmarks, seed)
    sample = embeddings[chosen]
    head = KernelHead(
        mean=sample.mean(axis=0, dtype=np.float32),
        deviation=((sample.astype(np.float32).std(axis=0) + 1e-6) / emphasis).astype(np.float32),
        gamma=np.array([gamma], np.float32),
        landmarks=sample,
        weights=np.empty(0),
        offsets=seen_classes(labels, class_count),
    )
    # The small diagonal keeps the system solvable when two landmarks are copies.
    penalty = head.kernel(sample, np.float32)
    penalty[np.diag_indices_from(penalty)] += 1e-3
    targets = np.eye(class_count) - 1 / class_count

    def normal_equations(some: Rows) -> tuple[np.ndarray, np.ndarray]:
        gram, moments = np.zeros_like(penalty), np.zeros((len(sample), class_count))
        for chunk in _chunks(len(some)):
            part = some[chunk]
            root = np.sqrt(part.weight)[:, None]
            kernel = head.kernel(part.blend(embeddings), np.float32)
            kernel *= root
            gram += kernel.T @ kernel
            moments += kernel.T @ (root * targets[labels[part.first % count]])
        return gram, moments

    # Each fold's normal equations are summed once; leaving a fold out is then a subtraction.
    # A SMOTE row goes out with the fold of either parent.
    fold_of = allocate(labels, groups, [1] * _INNER_FOLDS, seed=seed)
    first, second = fold_of[rows.first % count], fold_of[rows.second % count]
    folds = np.unique(fold_of)
    equations = [normal_equations(rows[(first == fold) | (second == fold)]) for fold in folds]
    gram, moments = (-twice for twice in normal_equations(rows[first != second]))
    for fold_gram, fold_moments in equations:
        gram += fold_gram
        moments += fold_moments

    ridges = _RIDGES if ridge is None else (ridge,)
    scores = np.empty((len(ridges), count, class_count))
    for fold in folds:
        rest, fold_moments = equations.pop(0)
        # New items are never landmarks, so the items left out must not be either.
        kept, left_out = np.flatnonzero(fold_of[chosen] != fold), np.flatnonzero(fold_of == fold)
        np.subtract(gram, rest, out=rest)
        rest, rest_penalty = (one.take(kept, 0).take(kept, 1) for one in (rest, penalty))
        weights = np.zeros((len(ridges), *moments.shape))
        weights[:, kept] = [
            _solve(rest, r, rest_penalty, (moments - fold_moments)[kept]) for r in ridges
        ]
        for chunk in _chunks(len(left_out)):
            items = left_out[chunk]
            scores[:, items] = head.kernel(embeddings[items], np.float32) @ weights

    fits = [calibrate(candidate, labels) for candidate in scores]
    best = int(np.argmin([loss for loss, _ in fits]))
    sharpness = fits[best][1]
    weights = _solve(gram, ridges[best], penalty, moments)
    out_of_fold = softmax(sharpness * scores[best] + head.offsets, axis=1)
    return replace(head, weights=sharpness * weights), out_of_fold


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


def _solve(gram: np.ndarray, ridge: float, penalty: np.ndarray, moments: np.ndarray) -> np.ndarray:
    system = ridge * penalty
    system += gram
    # The matrix is symmetric, and its transpose is in the order that LAPACK takes uncopied.
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, moments, check_finite=False)
