"""The confidence from which a model's answers can be promised to reach an accuracy."""

import math
from dataclasses import dataclass

import numpy as np

from wastebench.evaluation.metrics import Accuracy

_CANDIDATES = 50


@dataclass(frozen=True)
class Promise:
    threshold: float
    """Infinite if the evidence supports the aim at no confidence."""
    evidence: Accuracy
    """On the held-out items from the threshold on; with none, on those that came nearest."""


def promise(aim: float, confidence: np.ndarray, correct: np.ndarray, groups: np.ndarray) -> Promise:
    """The lowest threshold at which the lower end of the accuracy's 95% interval reaches `aim`.

    Args:
        aim: The accuracy wanted of the answers that are given.
        confidence: Of the model's answer for each held-out item.
        correct: Whether that answer is right.
        groups: Each item's split group. A group's items are not independent evidence.
    """
    tried = []
    # Few thresholds are tried, because each is one more chance to pass by luck.
    shares = np.arange(_CANDIDATES) / _CANDIDATES
    for threshold in np.unique(np.quantile(confidence, shares, method="lower")):
        answered = confidence >= threshold
        found = Accuracy.of(correct[answered], groups[answered])
        if found.accuracy_interval[0] >= aim:
            # The evidence says nothing of answers that are less sure than all of its own.
            return Promise(float(threshold), found)
        tried.append(found)
    return Promise(math.inf, max(tried, key=lambda found: found.accuracy_interval[0]))


def items_needed(aim: float) -> int | None:
    """How many independent items, all answered rightly, it takes to support `aim`."""
    return math.ceil(math.log(0.025) / math.log(aim)) if aim < 1 else None
