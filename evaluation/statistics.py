"""Tests of whether differences are more than chance. A test that the data cannot carry is None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from wastebench.datasets.process import warning_filter
from wastebench.evaluation.macro_f1 import Tallies, class_f1, jackknife_variance

LEVEL = 0.05
_SWAPS, _SWAPS_AT_ONCE = 10_000, 1000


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
class Lead:
    difference: float
    """The first's figure less the second's."""
    interval: tuple[float, float]
    p: float


@dataclass(frozen=True)
class Paired(Lead):
    first_only: int
    """Items that only the first got right."""
    second_only: int


def compare_paired(
    first: np.ndarray, second: np.ndarray, groups: np.ndarray, confidence: float = 1 - LEVEL
) -> Paired:
    """Two models' hits on the same items, with each group as one piece of evidence."""
    return Paired(
        **vars(compare_hits(first[None], second[None], groups, confidence)),
        first_only=int((first & ~second).sum()),
        second_only=int((second & ~first).sum()),
    )


def compare_hits(
    first: np.ndarray, second: np.ndarray, groups: np.ndarray, confidence: float = 1 - LEVEL
) -> Lead:
    """The lead in the mean share of hits. Each model has a row of hits for each seed. A group is
    one piece of evidence, however many seeds answered it."""
    group = np.unique(groups, return_inverse=True)[1]
    leads = np.bincount(group, first.sum(axis=0) - second.sum(axis=0)).astype(int)
    return Lead(
        difference=float(leads.sum() / first.size),
        interval=_lead_interval(leads / len(first), np.bincount(group), confidence),
        p=_sign_flip_p(leads),
    )


def compare_macro_f1(
    first: np.ndarray,
    second: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    confidence: float = 1 - LEVEL,
) -> Lead:
    """The lead in mean macro F1. Each model has a row of answers for each seed.

    The interval is a t interval from a jackknife over groups. As in Agresti and Min's, it counts
    half a disagreement more each way, in the class where that matters most. Swapping answers
    cannot see what a small class leaves unknown, so the p-value is also at least that t test's.
    """
    ours, theirs = ([Tallies.of(labels, row, groups) for row in rows] for rows in (first, second))
    pairs = list(zip(ours, theirs, strict=True))
    difference = float(np.mean([a.macro_f1 - b.macro_f1 for a, b in pairs]))
    without_each = np.mean([a.without_each_group() - b.without_each_group() for a, b in pairs], 0)
    if len(without_each) < 2:
        return Lead(difference, (-1.0, 1.0), 1.0)
    step = np.mean([max(one.steps()) for one in ours + theirs])
    deviation, freedom = np.sqrt(jackknife_variance(without_each) + step**2), len(without_each) - 1
    reach = float(scipy.special.stdtrit(freedom, (1 + confidence) / 2) * deviation)
    t_test_p = float(2 * scipy.special.stdtr(freedom, -abs(difference) / deviation))
    # Enough swaps that a p-value can still be small after its correction.
    swaps = max(_SWAPS, round(10 / (1 - confidence)))
    bounds = max(-1.0, difference - reach), min(1.0, difference + reach)
    return Lead(difference, bounds, max(t_test_p, _swapping_p(pairs, difference, swaps)))


def _swapping_p(pairs: Sequence[tuple[Tallies, Tallies]], difference: float, swaps: int) -> float:
    """The chance of so large a lead in macro F1 if each group's answers could as well have been
    the other model's, from random swaps. The seed is fixed, so that a verdict repeats."""
    actual = pairs[0][0].actual.sum(axis=0)
    # By model, group, kind of count, seed and class.
    counts = np.array([[(one.called, one.hits) for one in pair] for pair in pairs])
    ours, theirs = counts.transpose(1, 3, 2, 0, 4)
    moves = (theirs - ours).reshape(len(ours), -1).astype(np.float32)
    moves, our_totals, their_totals = moves[moves.any(axis=1)], ours.sum(0), theirs.sum(0)

    def macro_f1(totals: np.ndarray) -> np.ndarray:
        return np.asarray(class_f1(actual, totals[:, 0], totals[:, 1]).mean(axis=(1, 2)))

    rng, as_large = np.random.default_rng(0), []
    for _ in range(0, swaps, _SWAPS_AT_ONCE):
        is_swapped = rng.integers(2, size=(_SWAPS_AT_ONCE, len(moves)), dtype=bool)
        moved = (is_swapped.astype(np.float32) @ moves).reshape(-1, *our_totals.shape)
        leads = macro_f1(our_totals + moved) - macro_f1(their_totals - moved)
        as_large.append(np.abs(leads) >= abs(difference) - 1e-12)
    return float((np.sum(as_large) + 1) / (np.size(as_large) + 1))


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
