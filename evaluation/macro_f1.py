"""Macro F1 as a function of counts that add up over split groups, and its interval."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Tallies:
    """Counts with a row for each split group, and a column for each class that has items."""

    actual: np.ndarray
    called: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> "Tallies":
        group = np.unique(groups, return_inverse=True)[1]
        shape = group.max() + 1, max(labels.max(), predicted.max()) + 1

        def tally(classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            counts = np.bincount(group * shape[1] + classes, weights, shape[0] * shape[1])
            return counts.reshape(shape)[:, np.unique(labels)].astype(float)

        return cls(tally(labels), tally(predicted), tally(labels, labels == predicted))

    @property
    def totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.actual.sum(axis=0), self.called.sum(axis=0), self.hits.sum(axis=0)

    @property
    def macro_f1(self) -> float:
        return float(class_f1(*self.totals).mean())

    def without_each_group(self) -> np.ndarray:
        actual, called, hits = self.totals
        return class_f1(actual - self.actual, called - self.called, hits - self.hits).mean(axis=1)

    @property
    def group_sizes(self) -> np.ndarray:
        """For each class, the size of the group that its average item is in."""
        return np.asarray(np.square(self.actual).sum(axis=0) / self.actual.sum(axis=0))

    def steps(self, size: np.ndarray | int = 1) -> tuple[float, float]:
        """How far macro F1 could fall with `size` more items of one class that are wrong, and
        rise with as many that are right. Each class may have a size of its own."""
        actual, called, hits = self.totals
        now = class_f1(actual, called, hits)
        missed = now - class_f1(actual + size, called, hits)
        # They are taken for some other class, which loses precision.
        mistaken = now - class_f1(actual, called + np.reshape(size, (-1, 1)), hits)
        mistaken = mistaken * (1 - np.eye(len(now)))
        found = class_f1(actual + size, called + size, hits + size) - now
        fall = (missed + mistaken.max(axis=1)).max()
        return float(fall / len(now)), float(found.max() / len(now))


def class_f1(actual: np.ndarray, called: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return np.asarray(2 * hits / np.maximum(actual + called, 1))


def jackknife_variance(without_each: np.ndarray) -> float:
    return float((len(without_each) - 1) * without_each.var())


def macro_f1_interval(
    labels: np.ndarray, predicted: np.ndarray, groups: np.ndarray, tail: float = 0.025
) -> tuple[float, float]:
    """A 95% interval, from a beta distribution with the variance of a jackknife over groups.

    A small class whose items are all right adds nothing to that variance, though little is known
    of it. So, as in Fay and Feuer's interval for weighted rates, each bound counts one more group,
    in the class where it moves the figure most.

    Args:
        labels: Each item's true class, as a number.
        predicted: Each item's answer.
        groups: Each item's split group.
        tail: The chance left beyond each bound.

    Returns:
        The lower and the upper bound, from 0 to 1.
    """
    tallies = Tallies.of(labels, predicted, groups)
    count, figure = len(tallies.actual), tallies.macro_f1
    if count < 2:
        return 0.0, 1.0
    few_groups = (special.stdtrit(count - 1, tail) / special.ndtri(tail)) ** 2
    variance = jackknife_variance(tallies.without_each_group()) * few_groups
    fall, rise = tallies.steps(tallies.group_sizes)
    low = _beta_quantile(figure - fall, variance + fall**2, tail)
    high = _beta_quantile(figure + rise, variance + rise**2, 1 - tail)
    return min(low, figure), max(high, figure)


def _beta_quantile(mean: float, variance: float, share: float) -> float:
    if not 0 < mean < 1:
        return float(np.clip(mean, 0, 1))
    worth = max(mean * (1 - mean) / variance - 1, 1)
    return float(special.betaincinv(mean * worth, (1 - mean) * worth, share))
