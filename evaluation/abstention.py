"""The confidence from which a model's answers can be promised to reach an accuracy."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wastebench.evaluation.metrics import accuracy_interval

# Each threshold that is tried is one more chance to pass by luck, so they are few and the bound
# is strict.
_CANDIDATES = 50
_RISK = 0.01


@dataclass(frozen=True)
class Promise:
    """A threshold, and the held-out items from it on. With none, those that came nearest."""

    threshold: float
    """Infinite if the evidence supports the aim at no confidence."""
    count: int
    accuracy: float
    bound: float


def promise(aim: float, confidence: np.ndarray, correct: np.ndarray, groups: np.ndarray) -> Promise:
    """The lowest threshold at which a 99% lower bound on the accuracy reaches `aim`.

    Args:
        aim: The accuracy wanted of the answers that are given.
        confidence: Of the model's answer for each held-out item.
        correct: Whether that answer is right.
        groups: Each item's split group. A group's items are not independent evidence.

    Returns:
        A threshold that is never below the least `confidence`, where there is no evidence.
    """
    tried = []
    shares = np.arange(_CANDIDATES) / _CANDIDATES
    for threshold in np.unique(np.quantile(confidence, shares, method="lower")).tolist():
        right = correct[confidence >= threshold]
        bound, _ = accuracy_interval(right, groups[confidence >= threshold], _RISK)
        tried.append(Promise(threshold, len(right), float(right.mean()), bound))
        if bound >= aim:
            return tried[-1]
    return replace(max(tried, key=lambda found: found.bound), threshold=math.inf)


def items_needed(aim: float) -> int | None:
    """How many independent items, all answered rightly, it takes to support `aim`."""
    return math.ceil(math.log(_RISK) / math.log(aim)) if aim < 1 else None
