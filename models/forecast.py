"""Saying early how long a training will take."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wastebench.datasets.progress import console

_WATCHED_SECONDS = 15
_LEAST_TOLD_SECONDS = 60
_later_fits = ContextVar("later_fits", default=0)


@contextmanager
def followed_by(fits: int) -> Iterator[None]:
    """Around a fit after which that many others like it are to come, as under folds."""
    token = _later_fits.set(fits)
    try:
        yield
    finally:
        _later_fits.reset(token)


class Forecast:
    """Times a fit's first steps, and then says once how long the rest will take.

    Args:
        steps: Those still to take. They start above zero in a resumed fit.
        overhead: What validating adds, as a share of the steps' time.
        may_stop_early: Whether the fit can end before its last step.
    """

    def __init__(self, steps: range, *, overhead: float, may_stop_early: bool) -> None:
        self._steps, self._overhead, self._may_stop_early = steps, overhead, may_stop_early
        self._last, self._seconds, self._is_done = time.monotonic(), list[float](), False

    def step_taken(self) -> None:
        if self._is_done:
            return
        now = time.monotonic()
        self._seconds.append(now - self._last)
        self._last = now
        # The first step also warms up, so it counts only if a second would come too late.
        later = self._seconds[1:]
        self._is_done = sum(later) > _WATCHED_SECONDS or sum(self._seconds) > 2 * _WATCHED_SECONDS
        if self._is_done:
            self._tell(statistics.median(later or self._seconds))

    def _tell(self, step_seconds: float) -> None:
        left = len(self._steps) - len(self._seconds) + _later_fits.get() * self._steps.stop
        seconds = left * step_seconds * (1 + self._overhead)
        if seconds >= _LEAST_TOLD_SECONDS:
            bound = "up to" if self._may_stop_early else "about"
            fits = f", for {_later_fits.get() + 1} fits" if _later_fits.get() else ""
            console.print(f"{'':10}Training will take {bound} {_roughly(seconds)} more{fits}.")


def _roughly(seconds: float) -> str:
    minutes = seconds / 60
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.1f} hours" if minutes < 48 * 60 else f"{minutes / 60 / 24:.0f} days"
