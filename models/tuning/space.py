"""The settings to search, and their ranges."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from wastebench.datasets.errors import WastebenchError
from wastebench.models.registry import ModelSpec

Space = dict[str, BaseDistribution]

_RANGE = re.compile(r"([^,]+?)\s*\.\.\s*([^,]+?)(?:[\s:]+(log))?")
_SWEEP_POINTS = 5


def read_space(typed: Sequence[str], spec: ModelSpec, fixed: Mapping[str, Any]) -> Space:
    """Each of `typed` is KEY=LOW..HIGH, with "log" after it for a log scale, or KEY=A,B,C."""
    space: Space = {}
    for text in typed:
        key, _, values = (part.strip() for part in text.partition("="))
        if not (key and values):
            raise WastebenchError(
                f"--space takes KEY=LOW..HIGH, KEY=LOW..HIGH:log or KEY=A,B,C, not '{text}'."
            )
        space[key] = _distribution(key, values, spec)
    if not space:
        raise WastebenchError(
            f"Say what to search with --space. `wastebench models {spec.name}` lists settings."
        )
    # A value that the model refuses is better found now than by a study of failed trials.
    for key, distribution in space.items():
        for value in sweep_values(distribution):
            spec.read_settings({**fixed, key: value})
    return space


def decode(space: Space, point: np.ndarray) -> dict[str, Any]:
    """The settings at a point of [-1, 1]^d. Each whole number and choice gets an equal stretch."""
    shares = ((point + 1) / 2).tolist()
    return {key: _at(space[key], share) for key, share in zip(space, shares, strict=True)}


def rounded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Three digits, so that points which differ in no way that matters count as one."""
    return {
        key: float(f"{value:.3g}") if isinstance(value, float) else value
        for key, value in settings.items()
    }


def sweep_values(distribution: BaseDistribution) -> list[Any]:
    if isinstance(distribution, CategoricalDistribution):
        return list(distribution.choices)
    values = (_at(distribution, share) for share in np.linspace(0, 1, _SWEEP_POINTS).tolist())
    return list(dict.fromkeys(rounded({"": value})[""] for value in values))


def _at(distribution: Any, share: float) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        choices = distribution.choices
        return choices[min(int(share * len(choices)), len(choices) - 1)]
    is_whole = isinstance(distribution, IntDistribution)
    low, high = distribution.low - is_whole / 2, distribution.high + is_whole / 2
    value = low * (high / low) ** share if distribution.log else low + share * (high - low)
    return min(max(round(value) if is_whole else value, distribution.low), distribution.high)


def _distribution(key: str, values: str, spec: ModelSpec) -> BaseDistribution:
    bounds = _RANGE.fullmatch(values)
    if not bounds:
        return CategoricalDistribution(list(dict.fromkeys(map(str.strip, values.split(",")))))
    field = spec.adapter.settings_type.model_fields.get(key)
    try:
        low, high = float(bounds[1]), float(bounds[2])
        if not (low < high and math.isfinite(high - low)):
            raise ValueError
        # A scikit-learn head's options have no stated type, so there the spelling decides.
        is_whole = (
            int in (field.annotation, *get_args(field.annotation))
            if field
            else (bounds[1] + bounds[2]).isdigit()
        )
        if is_whole:
            return IntDistribution(int(bounds[1]), int(bounds[2]), log=bool(bounds[3]))
        return FloatDistribution(low, high, log=bool(bounds[3]))
    except ValueError as error:
        raise WastebenchError(
            f"The range {key}={values} needs a lower and a higher number: whole ones for a whole "
            "setting, and above zero on a log scale."
        ) from error
