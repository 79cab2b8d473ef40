"""Tests of whether differences are more than chance. A test that the data cannot carry is None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from wastebench.datasets.process import warning_filter

LEVEL = 0.05


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that, over all of them, the chance of any false finding stays at the level."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return list(corrected.tolist())


def rank_sum(first: Sequence[float], second: Sequence[float]) -> float:
    """Wilcoxon's two-sided p: exact for a few runs without ties, and else by the normal curve."""
    if len({*first, *second}) == 1:
        return 1.0
    return float(scipy.stats.mannwhitneyu(first, second).pvalue)


@dataclass(frozen=True)
class GroupTests:
    shapiro: float | None
    """Whether the values are normal around their groups' means."""
    levene: float | None
    """Whether the groups spread alike."""
    kruskal: float | None
    """Whether they lie alike."""


def compare_groups(groups: Sequence[Sequence[float]]) -> GroupTests:
    def p_of(test: Callable[..., Any], *samples: Any) -> float | None:
        with warning_filter("ignore"):
            p = float(test(*samples).pvalue)
        return p if np.isfinite(p) else None

    filled = [np.array(group) for group in groups if len(group) > 1]
    # With no spread inside any group, repeats are one observation counted several times.
    if len(filled) < 2 or not any(np.ptp(group) for group in filled):
        return GroupTests(None, None, None)
    residuals = np.concatenate([group - group.mean() for group in filled])
    # Two values lie equally far from their median, which leaves Levene's test nothing to compare.
    levene = p_of(scipy.stats.levene, *filled) if min(map(len, filled)) > 2 else None
    return GroupTests(
        p_of(scipy.stats.shapiro, residuals), levene, p_of(scipy.stats.kruskal, *filled)
    )


@dataclass(frozen=True)
class Paired:
    difference: float
    """The first's accuracy less the second's."""
    interval: tuple[float, float]
    p: float
    first_only: int
    """Items that only the first got right."""
    second_only: int


def compare_paired(
    first: np.ndarray, second: np.ndarray, groups: np.ndarray, confidence: float = 1 - LEVEL
) -> Paired:
    """Two models' hits on the same items, with each group as one piece of evidence."""
    group = np.unique(groups, return_inverse=True)[1]
    leads = np.bincount(group, first.astype(int) - second).astype(int)
    return Paired(
        difference=float(leads.sum() / len(first)),
        interval=_lead_interval(leads, np.bincount(group), confidence),
        p=_sign_flip_p(leads),
        first_only=int((first & ~second).sum()),
        second_only=int((second & ~first).sum()),
    )


def _sign_flip_p(leads: np.ndarray) -> float:
    """The exact chance of so large a total if each group's lead could as well have gone the other
    way. With one item to a group, this is McNemar's exact test."""
    chances = np.ones(1)
    for size, count in zip(*np.unique(np.abs(leads[leads != 0]), return_counts=True), strict=True):
        spread = np.zeros(size * count + 1)
        spread[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, spread)
    lesser = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(min(1, 2 * chances[: lesser + 1].sum()))


def _lead_interval(leads: np.ndarray, sizes: np.ndarray, confidence: float) -> tuple[float, float]:
    """A cluster-robust t interval. As in Bonett and Price's, one more item is counted each way, so
    that models which hardly differ do not get an interval of no width."""
    if len(leads) < 2:
        return -1.0, 1.0
    leads, sizes = np.append(leads, [1, -1]), np.append(sizes, [1, 1])
    centre = leads.sum() / sizes.sum()
    variance = np.square(leads - centre * sizes).sum() * len(leads) / (len(leads) - 1)
    reach = (
        scipy.special.stdtrit(len(leads) - 3, (1 + confidence) / 2)
        * np.sqrt(variance)
        / sizes.sum()
    )
    return float(max(-1, centre - reach)), float(min(1, centre + reach))
