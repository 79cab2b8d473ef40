"""A calibrated kernel classifier for embeddings."""

from collections.abc import Callable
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
# A site's items also fit a correction of their own, so that a few of them can overrule many others.
_SITE_LANDMARKS, _SITE_PENALTY = 1000, 2
_LEAST_SITE, _LEAST_JUDGES = 20, 300
_LIFTS = (0, 0.15, 0.3)
_LEAST_GAIN = 0.01
_PRIOR_ITEMS = 50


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
    """Added to each class's score. It is minus infinity for one that was not trained on."""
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


@dataclass(frozen=True)
class Workings:
    """What it takes to add items to a fitted head, or to take some out."""

    system: np.ndarray
    """With `moments`, the normal equations under the chosen ridge."""
    moments: np.ndarray
    scale: np.ndarray
    """Of each class's score."""
    chosen: np.ndarray
    """The item that each landmark is."""
    fold_of: np.ndarray
    """Each item's inner fold."""
    fold_weights: np.ndarray
    """For each of those, the weights of the fit without it."""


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
    on_site: np.ndarray | None = None,
    note: Callable[[Workings], object] | None = None,
) -> tuple[KernelHead, np.ndarray]:
    """The head, and each training item's probabilities from a fit that left its group out.

    Those inner folds also choose the ridge, the lift of rare classes and the temperature, so no
    other items are needed. `rows` index `embeddings`, which may go on after the items with whole
    further views of them. `emphasis` scales each standardised feature. `on_site` marks the items
    from the place where the model will be used: where they and the others disagree, it follows
    them. `note` is given the fit's workings.
    """
    count = len(labels)
    rows = rows or Rows.of(np.arange(count))
    on_site = np.zeros(count, bool) if on_site is None or on_site.all() else on_site
    chosen = spread_sample(labels + class_count * on_site, landmarks, seed)
    sample = embeddings[chosen]
    head = KernelHead(
        mean=sample.mean(axis=0, dtype=np.float32),
        deviation=((sample.astype(np.float32).std(axis=0) + 1e-6) / emphasis).astype(np.float32),
        gamma=np.array([gamma], np.float32),
        landmarks=sample,
        weights=np.empty(0),
        offsets=seen_classes(labels, class_count),
    )
    own = np.flatnonzero(on_site[chosen])
    own = own[spread_sample(labels[chosen[own]], _SITE_LANDMARKS, seed)]
    regression = _Regression(head, embeddings, labels, on_site, chosen, own)
    fold_of = allocate(labels, groups, [1] * _INNER_FOLDS, seed=seed)
    ridges = _RIDGES if ridge is None else (ridge,)
    scores = regression.cross_validate(rows, fold_of, ridges)

    judges = _judges(on_site, seed)
    best = int(np.argmin([calibrate(one[judges], labels[judges])[0] for one in scores]))
    # The regression's targets were centred. With that undone, a score estimates a class's share.
    shares = scores[best] + 1 / class_count
    rarity = _rarity(labels, rows, on_site, class_count)
    lift = _best_lift(shares[judges] + head.offsets, labels[judges], rarity)
    scale = lift * calibrate(lift * shares[judges], labels[judges])[1]
    fitted = replace(
        head,
        weights=scale * regression.weights(ridges[best]),
        offsets=head.offsets + scale / class_count,
    )
    if note:
        folds = np.unique(fold_of, return_inverse=True)[1]
        fold_weights = np.array([weights[best] for weights in regression.fold_weights])
        note(Workings(*regression.equations(ridges[best]), scale, chosen, folds, fold_weights))
    return fitted, softmax(scale * shares + head.offsets, axis=1)


class _Regression:
    """The normal equations. They have a term for each landmark, and a second one, which only the
    site's items use, for each of the landmarks `own`. The head is the sum of both."""

    def __init__(
        self,
        head: KernelHead,
        embeddings: np.ndarray,
        labels: np.ndarray,
        on_site: np.ndarray,
        chosen: np.ndarray,
        own: np.ndarray,
    ) -> None:
        self._head, self._embeddings, self._on_site, self._own = head, embeddings, on_site, own
        self._item_of_term = np.concatenate([chosen, chosen[own]])
        self._labels, class_count = labels, len(head.offsets)
        self._targets = np.eye(class_count) - 1 / class_count
        self._between_landmarks = head.kernel(head.landmarks, np.float32)
        # The small diagonal keeps the system solvable when two landmarks are copies.
        penalty = self._between_landmarks + 1e-3 * np.eye(len(chosen))
        self.fold_weights: list[np.ndarray] = []
        self._penalty = linalg.block_diag(penalty, _SITE_PENALTY * penalty[np.ix_(own, own)])

    def cross_validate(
        self, rows: Rows, fold_of: np.ndarray, ridges: tuple[float, ...]
    ) -> np.ndarray:
        """For each ridge, each item's scores from a fit without its fold."""
        # Each fold's normal equations are summed once; leaving a fold out is then a subtraction.
        # A SMOTE row goes out with the fold of either parent.
        count, folds = len(fold_of), np.unique(fold_of)
        first, second = fold_of[rows.first % count], fold_of[rows.second % count]
        equations = [self._sums(rows[(first == fold) | (second == fold)]) for fold in folds]
        gram, moments = (-twice for twice in self._sums(rows[first != second]))
        for fold_gram, fold_moments in equations:
            gram += fold_gram
            moments += fold_moments
        self._gram, self._moments = gram, moments

        scores = np.empty((len(ridges), count, len(self._targets)))
        for fold in folds:
            rest, fold_moments = equations.pop(0)
            # New items are never landmarks, so the items left out must not be either.
            kept = np.flatnonzero(fold_of[self._item_of_term] != fold)
            np.subtract(gram, rest, out=rest)
            rest, penalty = (one.take(kept, 0).take(kept, 1) for one in (rest, self._penalty))
            terms = np.zeros((len(ridges), *moments.shape))
            terms[:, kept] = [
                _solve(rest, ridge, penalty, (moments - fold_moments)[kept]) for ridge in ridges
            ]
            weights, left_out = self._summed(terms), np.flatnonzero(fold_of == fold)
            self.fold_weights.append(weights)
            for chunk in _chunks(len(left_out)):
                scores[:, left_out[chunk]] = self._kernel(Rows.of(left_out[chunk])) @ weights
        return scores

    def weights(self, ridge: float) -> np.ndarray:
        """Of a fit to all the rows that were cross-validated."""
        return self._summed(_solve(self._gram, ridge, self._penalty, self._moments))

    def equations(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        return self._gram + ridge * self._penalty, self._moments

    def _kernel(self, rows: Rows) -> np.ndarray:
        if len(self._between_landmarks) == len(self._embeddings) and not rows.share.any():
            return self._between_landmarks[rows.first]
        return self._head.kernel(rows.blend(self._embeddings), np.float32)

    def _summed(self, terms: np.ndarray) -> np.ndarray:
        shared, site = np.split(terms, [len(self._head.landmarks)], axis=-2)
        shared[..., self._own, :] += site
        return shared

    def _sums(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        gram = np.zeros_like(self._penalty)
        moments = np.zeros((len(gram), len(self._targets)))
        for chunk in _chunks(len(rows)):
            part = rows[chunk]
            items, root = part.first % len(self._labels), np.sqrt(part.weight)[:, None]
            terms = self._kernel(part)
            terms *= root
            if len(self._own):
                terms = np.hstack([terms, terms[:, self._own] * self._on_site[items, None]])
            gram += terms.T @ terms
            moments += terms.T @ (root * self._targets[self._labels[items]])
        return gram, moments


def _judges(on_site: np.ndarray, seed: int) -> np.ndarray:
    """The items that choose the settings: the site's, and others to make up their number."""
    if on_site.sum() < _LEAST_SITE:
        return np.arange(len(on_site))
    shuffled = np.random.default_rng(seed).permutation(len(on_site))
    site_first = shuffled[np.argsort(~on_site[shuffled], kind="stable")]
    return site_first[: max(on_site.sum(), _LEAST_JUDGES)]


def _rarity(labels: np.ndarray, rows: Rows, on_site: np.ndarray, class_count: int) -> np.ndarray:
    """How many times rarer each class is than an even share, at the site if there is one."""
    items = rows.first % len(labels)
    overall = np.bincount(labels[items], rows.weight, class_count)
    sizes = np.bincount(labels[items], rows.weight * on_site[items], class_count)
    sizes += _PRIOR_ITEMS * overall / overall.sum()
    return np.divide(sizes[sizes > 0].mean(), sizes, out=np.ones(class_count), where=sizes > 0)


def _best_lift(shares: np.ndarray, labels: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """A factor for each class's share. A ridge shrinks a rare class most, and this gives it back.

    It stays at 1 unless accuracy and macro F1 together clearly gain.
    """

    def merit(power: float) -> float:
        answers = (shares * rarity**power).argmax(axis=1)
        hits, given, wanted = (
            np.bincount(some, minlength=len(rarity))
            for some in (labels[answers == labels], answers, labels)
        )
        f1 = 2 * hits[wanted > 0] / (given + wanted)[wanted > 0]
        return float(hits.sum() / len(labels) + f1.mean() - (_LEAST_GAIN if power else 0))

    return np.asarray(rarity ** max(_LIFTS, key=merit))


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


def _solve(gram: np.ndarray, ridge: float, penalty: np.ndarray, moments: np.ndarray) -> np.ndarray:
    system = ridge * penalty
    system += gram
    # The matrix is symmetric, and its transpose is in the order that LAPACK takes uncopied.
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, moments, check_finite=False)
