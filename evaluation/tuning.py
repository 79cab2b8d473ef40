"""What a tuning found: the best point, how the optimisers compare, and what each setting does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from wastebench.evaluation.statistics import GroupTests, compare_groups, holm, rank_sum
from wastebench.models.tuning.outcomes import COMPLETE, Outcome


@dataclass(frozen=True)
class Search:
    optimizer: str
    repeat: int
    trials: list[Outcome]
    finished: bool
    """False if the time ran out before its trials did. It is then compared with nothing."""

    @property
    def convergence(self) -> np.ndarray:
        """The best fitness after each trial."""
        fitness = [one.fitness if one.state == COMPLETE else np.nan for one in self.trials]
        return np.fmax.accumulate(np.array(fitness, float))


@dataclass(frozen=True)
class OptimizerSummary:
    optimizer: str
    best: list[float]
    """Each finished run's best fitness."""
    mean: float
    deviation: float | None


@dataclass(frozen=True)
class PairwiseTest:
    first: str
    second: str
    difference: float
    """Between their mean best fitnesses."""
    p: float
    corrected_p: float


@dataclass(frozen=True)
class Effect:
    setting: str
    accuracies: dict[str, list[float]]
    """For each value, the validation accuracy in each repeat."""
    tests: GroupTests


@dataclass(frozen=True)
class Tuned:
    dataset: str
    model: str
    space: list[str]
    fixed: dict[str, Any]
    weight: float
    train_count: int
    validation_count: int
    best: Outcome
    command: str
    """Trains the model at the best point, and scores it on the test items."""
    searches: list[Search]
    standings: list[OptimizerSummary]
    duels: list[PairwiseTest]
    sweep: list[Outcome]
    effects: list[Effect]
    between_settings: GroupTests | None
    """Over the settings, each with its values' mean accuracies as a group."""
    seconds: float
    notes: list[str]

    @property
    def trials(self) -> list[Outcome]:
        return [*(one for search in self.searches for one in search.trials), *self.sweep]


@dataclass(frozen=True)
class Estimate:
    trials: int
    """Still to run."""
    trial_seconds: float
    seconds: float
    """At a typical point. Pruned and repeated trials take less, and costlier settings more."""


@dataclass(frozen=True)
class Tuning:
    estimate: Estimate
    result: Tuned | None = None
    html: Path | None = None


def standings(searches: Sequence[Search]) -> list[OptimizerSummary]:
    bests: dict[str, list[float]] = {}
    for search in searches:
        if search.finished and any(one.state == COMPLETE for one in search.trials):
            bests.setdefault(search.optimizer, []).append(float(search.convergence[-1]))
    found = [
        OptimizerSummary(
            name, best, float(np.mean(best)), float(np.std(best, ddof=1)) if best[1:] else None
        )
        for name, best in bests.items()
    ]
    return sorted(found, key=lambda one: -one.mean)


def duels(ranked: Sequence[OptimizerSummary]) -> list[PairwiseTest]:
    pairs = list(combinations([one for one in ranked if len(one.best) > 1], 2))
    p_values = [rank_sum(first.best, second.best) for first, second in pairs]
    return [
        PairwiseTest(first.optimizer, second.optimizer, first.mean - second.mean, p, corrected)
        for (first, second), p, corrected in zip(pairs, p_values, holm(p_values), strict=True)
    ]


def effects(sweep: Sequence[Outcome]) -> list[Effect]:
    found: dict[str, dict[str, list[float]]] = {}
    for outcome in sweep:
        ((setting, value),) = outcome.point.items()
        if outcome.accuracy is not None:
            found.setdefault(setting, {}).setdefault(str(value), []).append(outcome.accuracy)
    return [Effect(name, by, compare_groups(list(by.values()))) for name, by in found.items()]


def between_settings(found: Sequence[Effect]) -> GroupTests | None:
    means = [[float(np.mean(each)) for each in one.accuracies.values()] for one in found]
    return compare_groups(means) if len(found) > 1 else None


def best_of_sweep(sweep: Sequence[Outcome]) -> Outcome:
    """The first repeat of the value with the best mean fitness."""
    by_point: dict[Any, list[Outcome]] = {}
    for outcome in sweep:
        if outcome.state == COMPLETE:
            by_point.setdefault(tuple(outcome.point.items()), []).append(outcome)
    return max(
        by_point.values(), key=lambda some: float(np.mean([one.fitness or 0 for one in some]))
    )[0]
