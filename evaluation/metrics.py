"""Classification metrics. A figure that the data does not define is None, never zero."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.metrics import auc, confusion_matrix, roc_curve

from wastebench.datasets.runs import LABELS, PROBABILITIES
from wastebench.evaluation.macro_f1 import macro_f1_interval

_ROC_POINTS = 200
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Accuracy:
    accuracy: float
    accuracy_interval: tuple[float, float]
    count: int
    baseline: float
    """The accuracy of always guessing these items' largest class."""

    @classmethod
    def of(cls, truth: ArrayLike, answers: ArrayLike, groups: ArrayLike) -> "Accuracy":
        labels = np.asarray(truth, object)
        hits = labels == np.asarray(answers, object)
        bounds = accuracy_interval(hits, np.asarray(groups, str))
        return cls(float(hits.mean()), bounds, len(hits), max(Counter(labels).values()) / len(hits))


@dataclass(frozen=True)
class ClassMetrics:
    name: str
    count: int
    precision: float | None
    recall: float | None
    recall_interval: tuple[float, float] | None
    f1: float | None
    specificity: float | None
    auc: float | None
    roc: list[tuple[float, float]]
    """False and true positive rates, for this class against the rest."""


@dataclass(frozen=True)
class Confusion:
    """The mistakes between two classes, in both directions."""

    first: str
    second: str
    first_as_second: int
    second_as_first: int

    @property
    def count(self) -> int:
        return self.first_as_second + self.second_as_first


@dataclass(frozen=True)
class Metrics:
    count: int
    correct: int
    group_count: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    macro_precision: float | None
    macro_recall: float | None
    macro_f1: float | None
    macro_f1_interval: tuple[float, float]
    macro_specificity: float | None
    macro_auc: float | None
    weighted_precision: float | None
    weighted_recall: float | None
    weighted_f1: float | None
    weighted_specificity: float | None
    weighted_auc: float | None
    log_loss: float | None
    calibration_error: float | None
    classes: list[str]
    confusion: list[list[int]]
    """A row for each true class and a column for each predicted one."""
    worst_confusions: list[Confusion]
    per_class: list[ClassMetrics]


def measure(
    labels: np.ndarray,
    probabilities: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    detail: str = PROBABILITIES,
    predicted: np.ndarray | None = None,
) -> Metrics:
    """Score predictions.

    Args:
        labels: Each item's true class, as an index into `classes`.
        probabilities: A row for each item, and a column for each class.
        groups: Each item's split group, which the intervals allow for.
        classes: The classes' names.
        detail: "labels" if a row only marks the predicted class, and "confidence" if it also has
            that class's probability. Figures that need more are then None.
        predicted: Each item's answer, if that is not its likeliest class.

    Returns:
        The figures for the whole and for each class.
    """
    is_full = detail == PROBABILITIES
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    correct = predicted == labels
    matrix = confusion_matrix(labels, predicted, labels=range(len(classes)))
    per_class = [
        _class_metrics(
            name,
            index,
            matrix,
            labels == index,
            probabilities[:, index] if is_full else None,
            recall_interval(correct[labels == index], groups[labels == index]),
        )
        for index, name in enumerate(classes)
    ]
    means = {
        f"{kind}_{figure}": _mean(per_class, figure, weighted=kind == "weighted")
        for kind in ("macro", "weighted")
        for figure in ("precision", "recall", "f1", "specificity", "auc")
    }
    given = probabilities[np.arange(len(labels)), labels]
    return Metrics(
        count=len(labels),
        correct=int(correct.sum()),
        group_count=len(np.unique(groups)),
        accuracy=float(correct.mean()),
        accuracy_interval=accuracy_interval(correct, groups),
        macro_f1_interval=macro_f1_interval(labels, predicted, groups),
        log_loss=float(-np.log(given.clip(min=np.finfo(float).eps)).mean()) if is_full else None,
        calibration_error=None
        if detail == LABELS
        else _calibration_error(correct, probabilities.max(axis=1)),
        classes=list(classes),
        confusion=matrix.tolist(),
        worst_confusions=worst_confusions(matrix, classes),
        per_class=per_class,
        **means,
    )


def macro_rates(labels: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Macro sensitivity and specificity."""
    count = max(labels.max(), predicted.max()) + 1
    found = measure(labels, np.eye(count)[predicted], np.arange(len(labels)), [""] * count, LABELS)
    return found.macro_recall or 0, found.macro_specificity or 0


def accuracy_interval(
    correct: np.ndarray, groups: np.ndarray, tail: float = 0.025
) -> tuple[float, float]:
    """Korn and Graubard's 95% interval: Clopper–Pearson, on what the grouped items are worth.

    Args:
        correct: Whether each item was classified rightly.
        groups: Each item's split group.
        tail: The chance left beyond each bound.

    Returns:
        The lower and the upper bound, from 0 to 1.
    """
    group = np.unique(groups, return_inverse=True)[1]
    sizes, accuracy = np.bincount(group), float(correct.mean())
    if len(sizes) < 2:
        return 0.0, 1.0
    if 0 < accuracy < 1:
        residuals = np.bincount(group, correct) - accuracy * sizes
        variance = np.square(residuals).sum() * len(sizes) / (len(sizes) - 1) / len(correct) ** 2
        seen = accuracy * (1 - accuracy) / max(variance, 1e-300)
        # That variance misses the risk of a large group which happened not to fail.
        worth = min(seen, _worth(sizes, _likeness(residuals, sizes, accuracy)))
    else:
        # Nothing shows how alike a group's items are, so take them as wholly alike.
        worth = _worth(sizes, 1)
    # The ratio of Student's quantiles allows for a variance that came from few groups.
    worth *= (
        special.stdtrit(len(correct) - 1, 1 - tail) / special.stdtrit(len(sizes) - 1, 1 - tail)
    ) ** 2
    return _clopper_pearson(accuracy, worth, tail)


def recall_interval(
    correct: np.ndarray, groups: np.ndarray, tail: float = 0.025
) -> tuple[float, float] | None:
    """A 95% Clopper–Pearson interval for the items of one class, which may be very few.

    A class has too few mistakes to show how alike a group's items are. So they are taken as wholly
    alike, and a group counts as one piece of evidence, weighted by its size.

    Args:
        correct: Whether each of the class's items was classified rightly.
        groups: Each one's split group.
        tail: The chance left beyond each bound.

    Returns:
        The lower and the upper bound, from 0 to 1, or None if there are no items.
    """
    if not len(correct):
        return None
    sizes = np.unique(groups, return_counts=True)[1]
    return _clopper_pearson(correct.mean(), _worth(sizes, 1), tail)


def _worth(sizes: np.ndarray, likeness: float) -> float:
    """How many independent items these groups equal, by Kish's design effect."""
    count = sizes.sum()
    return float(count / (1 + likeness * (np.square(sizes).sum() / count - 1)))


def _likeness(residuals: np.ndarray, sizes: np.ndarray, accuracy: float) -> float:
    """The correlation of hits within a group, from 0 to 1, with each group counted once."""
    residuals, sizes = residuals[sizes > 1], sizes[sizes > 1]
    hits = residuals + accuracy * sizes
    squares = hits * (1 - accuracy) ** 2 + (sizes - hits) * accuracy**2
    products = (np.square(residuals) - squares) / (sizes * (sizes - 1))
    return float(np.clip(products.sum() / (squares / sizes).sum(), 0, 1)) if len(sizes) else 0


def _clopper_pearson(share: float, count: float, tail: float) -> tuple[float, float]:
    right, wrong = share * count, (1 - share) * count
    low = special.betaincinv(right, wrong + 1, tail) if right else 0
    high = special.betaincinv(right + 1, wrong, 1 - tail) if wrong else 1
    return float(low), float(high)


def worst_confusions(matrix: np.ndarray, classes: Sequence[str]) -> list[Confusion]:
    """Every pair of classes with a mistake between them, largest first."""
    pairs = [
        (a, b) if matrix[a, b] >= matrix[b, a] else (b, a)
        for a, b in np.argwhere(np.triu(matrix + matrix.T, k=1))
    ]
    found = [
        Confusion(classes[a], classes[b], int(matrix[a, b]), int(matrix[b, a])) for a, b in pairs
    ]
    return sorted(found, key=lambda confusion: -confusion.count)


def _class_metrics(
    name: str,
    index: int,
    matrix: np.ndarray,
    is_class: np.ndarray,
    scores: np.ndarray | None,
    bounds: tuple[float, float] | None,
) -> ClassMetrics:
    hits, actual, called = matrix[index, index], matrix[index].sum(), matrix[:, index].sum()
    others = matrix.sum() - actual
    area, curve = None, []
    if actual and others and scores is not None:
        false_rate, true_rate, _ = roc_curve(is_class, scores)
        area = float(auc(false_rate, true_rate))
        shown = np.unique(np.linspace(0, len(false_rate) - 1, _ROC_POINTS).round().astype(int))
        curve = [(round(float(false_rate[at]), 5), round(float(true_rate[at]), 5)) for at in shown]
    return ClassMetrics(
        name=name,
        count=int(actual),
        precision=_ratio(hits, called),
        recall=_ratio(hits, actual),
        recall_interval=bounds,
        f1=_ratio(2 * hits, actual + called) if actual else None,
        specificity=_ratio(others - (called - hits), others),
        auc=area,
        roc=curve,
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(per_class: Sequence[ClassMetrics], figure: str, *, weighted: bool) -> float | None:
    """The mean over the classes that have test items.

    A class that was never predicted counts as zero precision; leaving it out would flatter.
    """
    rows = [row for row in per_class if row.count]
    values = [getattr(row, figure) for row in rows]
    if all(value is None for value in values):
        return None
    weights = [row.count if weighted else 1 for row in rows]
    return float(np.average([value or 0 for value in values], weights=weights))


def _calibration_error(correct: np.ndarray, confidence: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equal bins of confidence."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, correct - confidence)).sum() / len(correct))
