"""A calibrated kernel classifier for embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from wastebench.datasets.splits.allocation import allocate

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
    landmarks: np.ndarray
    weights: np.ndarray
    """Landmarks by classes, already divided by the temperature."""
    offsets: np.ndarray
    """Zero for each class that was trained on, and minus infinity for the others."""

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        # Double precision, so that the size of a batch cannot change an answer.
        scores = [kernel @ self.weights for _, kernel in self.kernels(embeddings, np.float64)]
        return softmax(np.concatenate(scores) + self.offsets, axis=1)

    def kernels(self, embeddings: np.ndarray, dtype: type) -> Iterator[tuple[slice, np.ndarray]]:
        """The kernel between `embeddings` and the landmarks, a chunk of rows at a time."""
        landmarks = self._unit(self.landmarks, dtype)
        for start in range(0, max(len(embeddings), 1), _CHUNK):
            rows = slice(start, start + _CHUNK)
            cosines = self._unit(embeddings[rows], dtype) @ landmarks.T
            yield rows, np.exp(cosines - 1).astype(np.float64, copy=False)

    def _unit(self, embeddings: np.ndarray, dtype: type) -> np.ndarray:
        standard = (embeddings.astype(dtype) - self.mean) / self.deviation
        return standard / np.linalg.norm(standard, axis=1, keepdims=True).clip(min=1e-12)


def fit_head(
    embeddings: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    class_count: int,
    seed: int,
    landmarks: int = LANDMARKS,
    ridge: float | None = None,
) -> tuple[KernelHead, np.ndarray]:
    """The head, and each training item's probabilities from a fit that left its group out.

    Those inner folds also choose the ridge and the temperature, so no other items are needed.
    """
    chosen = _spread_sample(labels, landmarks, seed)
    sample = embeddings[chosen]
    head = KernelHead(
        mean=sample.mean(axis=0, dtype=np.float32),
        deviation=sample.astype(np.float32).std(axis=0) + 1e-6,
        landmarks=sample,
        weights=np.empty(0),
        offsets=np.where(np.bincount(labels, minlength=class_count) > 0, 0, -np.inf),
    )
    # The small diagonal keeps the system solvable when two landmarks are copies.
    penalty = np.concatenate([kernel for _, kernel in head.kernels(sample, np.float32)])
    penalty[np.diag_indices_from(penalty)] += 1e-3
    targets = np.eye(class_count)[labels] - 1 / class_count

    # Each fold's normal equations are summed once; leaving a fold out is then a subtraction.
    fold_of = allocate(labels, groups, [1] * _INNER_FOLDS, seed=seed)
    folds = [np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)]
    equations = [_normal_equations(head, embeddings[fold], targets[fold]) for fold in folds]
    gram, moments = (reduce(np.add, terms) for terms in zip(*equations, strict=True))

    ridges = _RIDGES if ridge is None else (ridge,)
    scores = np.empty((len(ridges), len(labels), class_count))
    for fold, (fold_gram, fold_moments) in zip(folds, equations, strict=True):
        # New items are never landmarks, so the items left out must not be either.
        kept = np.flatnonzero(~np.isin(chosen, fold))
        rest, rest_penalty = (matrix[kept][:, kept] for matrix in (gram - fold_gram, penalty))
        weights = np.zeros((len(ridges), *moments.shape))
        weights[:, kept] = [
            _solve(rest + r * rest_penalty, (moments - fold_moments)[kept]) for r in ridges
        ]
        for rows, kernel in head.kernels(embeddings[fold], np.float32):
            scores[:, fold[rows]] = kernel @ weights

    fits = [_calibrate(candidate, labels) for candidate in scores]
    best = int(np.argmin([loss for loss, _ in fits]))
    sharpness = fits[best][1]
    weights = _solve(gram + ridges[best] * penalty, moments)
    out_of_fold = softmax(sharpness * scores[best] + head.offsets, axis=1)
    return replace(head, weights=sharpness * weights), out_of_fold


def _spread_sample(labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Up to `size` items, taking from each class in turn so that rare ones are covered."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(turn, kind="stable")[:size]])


def _normal_equations(
    head: KernelHead, embeddings: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = len(head.landmarks)
    gram, moments = np.zeros((size, size)), np.zeros((size, targets.shape[1]))
    for rows, kernel in head.kernels(embeddings, np.float32):
        gram += kernel.T @ kernel
        moments += kernel.T @ targets[rows]
    return gram, moments


def _solve(system: np.ndarray, moments: np.ndarray) -> np.ndarray:
    # The matrix is symmetric, and its transpose is in the order that LAPACK takes uncopied.
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, moments, check_finite=False)


def _calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The least log loss, and the inverse temperature that gives it."""
    # As in Platt scaling, allow for one more mistake, or a flawless fit would claim certainty.
    doubt = 1 / (len(labels) + 2)

    def loss(log_sharpness: float) -> float:
        log_odds = log_softmax(np.exp(log_sharpness) * scores, axis=1)
        right = log_odds[np.arange(len(labels)), labels].mean()
        return -((1 - doubt) * right + doubt * log_odds.mean())

    found = minimize_scalar(loss, bounds=(-2, 5), method="bounded")
    return float(found.fun), float(np.exp(found.x))
