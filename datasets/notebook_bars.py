"""Progress bars in a notebook. They are plain HTML, so they need no widget extension."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from html import escape
from typing import Any, TypeVar

T = TypeVar("T")

_PAUSE_SECONDS = 0.25


@dataclass
class _Output:
    """One output of a cell, which all of that cell's bars share."""

    handle: Any
    bars: dict[object, str] = field(default_factory=dict)

    def draw(self) -> None:
        bars = "".join(list(self.bars.values()))
        self.handle.update({"text/html": bars, "text/plain": ""}, raw=True)


@lru_cache(1)
def _output(cell: int) -> _Output:
    from IPython.display import display

    return _Output(display({"text/plain": ""}, raw=True, display_id=True))


def track_in_notebook(
    steps: Iterable[T], description: str, total: int | None, done: int
) -> Iterator[T]:
    """Yield `steps` under a bar that vanishes at the end."""
    from IPython import get_ipython

    output, key, started = _output(get_ipython().execution_count), object(), time.monotonic()

    def draw(count: int) -> float:
        now, state = time.monotonic(), f"{count:,}"
        if total:
            state += f" of {total:,}"
        if total and count > done:
            left = (now - started) * max(0, total - count) / (count - done)
            state += f", {timedelta(seconds=round(left))} left"
        filled = f' value="{count}" max="{total}"' if total else ""
        output.bars[key] = f"<div>{escape(description)} <progress{filled}></progress> {state}</div>"
        output.draw()
        return now

    drawn = draw(done)
    try:
        for count, step in enumerate(steps, start=done + 1):
            yield step
            if time.monotonic() - drawn > _PAUSE_SECONDS:
                drawn = draw(count)
    finally:
        del output.bars[key]
        output.draw()
