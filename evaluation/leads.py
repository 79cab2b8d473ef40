"""Paired tests of accuracy, macro F1 and each class's recall, corrected for how many there are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wastebench.evaluation.statistics import LEVEL, Lead, compare_hits, compare_macro_f1, holm


@dataclass(frozen=True)
class Duel:
    """Two models' answers for the same items, as class numbers, with a row for each seed."""

    first: np.ndarray
    second: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def in_hits(self, confidence: float, label: int | None = None) -> Lead:
        """The lead in accuracy, or in the recall of one class."""
        own = slice(None) if label is None else self.labels == label
        first, second = (rows[:, own] == self.labels[own] for rows in (self.first, self.second))
        return compare_hits(first, second, self.groups[own], confidence)

    def in_macro_f1(self, confidence: float) -> Lead:
        return compare_macro_f1(self.first, self.second, self.labels, self.groups, confidence)


@dataclass(frozen=True)
class Judged(Lead):
    corrected_p: float

    @property
    def is_real(self) -> bool:
        """Whether the lead is more than chance."""
        return self.corrected_p < LEVEL


@dataclass(frozen=True)
class Leads:
    accuracy: Judged
    macro_f1: Judged
    recall: dict[str, Judged]


def judge(duels: Sequence[Duel], classes: Sequence[str]) -> list[Leads]:
    """Test every duel. Accuracy and macro F1 are each corrected over the duels, and recall over
    the duels and the classes together."""
    if not duels:
        return []
    confidence = 1 - LEVEL / len(duels)
    accuracies = _corrected([duel.in_hits(confidence) for duel in duels])
    macro_f1s = _corrected([duel.in_macro_f1(confidence) for duel in duels])
    cases = [(at, label) for at, duel in enumerate(duels) for label in np.unique(duel.labels)]
    tests = _corrected([duels[at].in_hits(1 - LEVEL / len(cases), label) for at, label in cases])
    recalls: list[dict[str, Judged]] = [{} for _ in duels]
    for (at, label), test in zip(cases, tests, strict=True):
        recalls[at][classes[label]] = test
    return list(map(Leads, accuracies, macro_f1s, recalls))


def _corrected(leads: Sequence[Lead]) -> list[Judged]:
    corrected = holm([lead.p for lead in leads])
    return [Judged(**vars(lead), corrected_p=p) for lead, p in zip(leads, corrected, strict=True)]
