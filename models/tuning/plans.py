"""How much to search, and with what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.models.tuning.sampler import OPTIMIZERS
from wastebench.models.tuning.swarms import LEAST_SIZE

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Plan:
    """One run of one optimiser."""

    optimizer: str
    repeat: int
    population: int
    prune: bool
    trials: int | None
    seconds: float | None
    """Either limit ends it. Both count what it spent before it was resumed."""


def read_seconds(typed: str | float) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(typed).strip().lower())
    unit = found and (found[2] or ("" if isinstance(typed, str) else "s"))
    if not (found and unit in _UNITS and float(found[1])):
        raise WastebenchError(f"--time takes a length such as 90s, 10m or 2h, not '{typed}'.")
    return float(found[1]) * _UNITS[unit]


def make_plans(
    optimizers: Sequence[str],
    repeats: int,
    population: int | None,
    prune: bool,
    trials: int | None,
    seconds: float | None,
) -> list[Plan]:
    """Repeat by repeat, so that the optimisers have had equal turns whenever the time runs out."""
    names = [name.strip().lower() for name in optimizers]
    names = list(OPTIMIZERS if "all" in names else dict.fromkeys(names))
    if not names or set(names) - set(OPTIMIZERS):
        raise WastebenchError(f"--optimizer takes all, or some of {listing(OPTIMIZERS)}.")
    for option, value, least in (
        ("trials", trials, 1),
        ("repeats", repeats, 1),
        ("population", population, LEAST_SIZE),
    ):
        if value is not None and not least <= value <= 100_000:
            raise WastebenchError(f"--{option} must be from {least} to 100,000, not {value}.")
    is_comparison = len(names) * repeats > 1
    if is_comparison and trials is None:
        raise WastebenchError("Runs are compared at equal --trials. Give that as well as --time.")
    # The paper's thirty would leave a small budget no iterations.
    size = population or (30 if (trials or 0) >= 300 else 10)
    own_time = None if is_comparison else seconds
    return [
        Plan(name, at, size, prune, trials, own_time) for at in range(repeats) for name in names
    ]
