"""Tests of whether differences are more than chance. A test that the data cannot carry is None."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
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
