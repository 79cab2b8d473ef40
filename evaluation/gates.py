"""Least figures that a run must reach. Each is held against a lower confidence bound."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.taxonomy.names import find_class
from wastebench.datasets.text import to_share
from wastebench.evaluation.formats import percent
from wastebench.evaluation.metrics import Metrics

_TAIL = 0.025
"""The chance left below a 95% interval."""


@dataclass(frozen=True)
class Demands:
    accuracy: float | None
    recalls: dict[str, float]

    @classmethod
    def read(cls, accuracy: float | str | None, recalls: Mapping[str, float | str] | None) -> Self:
        return cls(
            None if accuracy is None else _share("--min-accuracy", accuracy),
            {name: _share("--min-recall", least) for name, least in (recalls or {}).items()},
        )


@dataclass(frozen=True)
class Gate:
    label: str | None
    """The class whose recall it is on, or None for the accuracy."""
    minimum: float
    value: float | None
    """None for a class that has no test item."""
    lower_bound: float
    """The lower end of the figure's 95% interval by group."""
    count: int
    passed: bool

    def describe(self) -> str:
        what = "Accuracy" if self.label is None else f"Recall of {self.label}"
        asked = f"{100 * self.minimum:g}%"
        if self.value is None:
            return f"{what} cannot be shown to reach {asked}, since it has no test item."
        bound = f"{math.floor(1000 * self.lower_bound) / 10:.1f}%"
        told = f"{what} is {percent(self.value)} of {self.count:,}, and so at least {bound}, which"
        if self.passed:
            return f"{told} reaches {asked}."
        if self.value <= self.minimum:
            return f"{told} is short of {asked}."
        needed = math.ceil(math.log(_TAIL) / math.log(self.minimum))
        is_too_few = self.value == 1 or self.count < needed
        more = f": even with no mistake it takes {needed:,} distinct objects" if is_too_few else ""
        return f"{told} is short of {asked}. More test items may show it{more}."


@dataclass(frozen=True)
class Gated(Metrics):
    """Figures, with what became of the least ones that were asked for."""

    gates: list[Gate] = field(default_factory=list, kw_only=True)
    passed: bool = field(default=True, kw_only=True)
    """Whether every gate is passed."""

    def gated_figures(self) -> Metrics:
        return self

    def held_to(self, demands: Demands) -> Self:
        def gate(
            label: str | None, least: float, value: float | None, bound: float, count: int
        ) -> Gate:
            return Gate(label, least, value, bound, count, value is not None and bound >= least)

        figures, gates = self.gated_figures(), []
        if demands.accuracy is not None:
            bound = figures.accuracy_interval[0]
            gates.append(gate(None, demands.accuracy, figures.accuracy, bound, figures.count))
        for typed, least in demands.recalls.items():
            row = figures.per_class[figures.classes.index(find_class(typed, figures.classes))]
            bound = row.recall_interval[0] if row.recall_interval else 0
            gates.append(gate(row.name, least, row.recall, bound, row.count))
        return replace(self, gates=gates, passed=all(one.passed for one in gates))


def _share(option: str, typed: float | str) -> float:
    share = to_share(str(typed).strip())
    if not 0 <= share <= 1:
        raise WastebenchError(f"{option} takes a share, such as 0.9 or 90%, not '{typed}'.")
    return share
