"""Spreading work over the cluster that a command has joined. Without one, it runs here, in turn."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from wastebench.datasets.errors import WastebenchError

T = TypeVar("T")
R = TypeVar("R")

_LEAST_SHARE = 16


@dataclass(frozen=True)
class Cluster:
    submit: Callable[[Any, Any], Any]
    """Starts a function on a job, and gives Ray's reference to the result."""
    slots: int


current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def slots() -> int:
    """How many jobs the cluster runs at once, or 0 if there is none."""
    cluster = current.get()
    return cluster.slots if cluster else 0


def spread(work: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """Map in order. A job whose worker dies is given to another."""
    cluster = current.get()
    if cluster is None:
        yield from map(work, jobs)
        return
    import ray

    def result(pending: Any) -> R:
        try:
            return ray.get(pending)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, WastebenchError):
                raise WastebenchError(str(error.cause)) from error
            if isinstance(error.cause, ModuleNotFoundError):
                raise WastebenchError(f"A Ray worker lacks {error.cause.name}.") from error
            raise
        except ray.exceptions.RayError as error:
            raise WastebenchError(
                f"The Ray cluster could not finish a job ({type(error).__name__}). See its logs, "
                "and run the command again: it goes on from there."
            ) from error

    shared, pending = ray.put(work), deque[Any]()
    try:
        for job in jobs:
            pending.append(cluster.submit(shared, job))
            if len(pending) > 4 * cluster.slots:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())
    finally:
        for unwanted in pending:
            ray.cancel(unwanted)


def spread_rows(
    rows_of: Callable[[Sequence[T]], Iterable[np.ndarray]], items: Sequence[T], *, most: int
) -> Iterator[np.ndarray]:
    """A row for each item. A cluster's workers take shares of at most `most` items."""
    if not slots() or len(items) <= _LEAST_SHARE:
        yield from rows_of(items)
        return
    share = min(max(len(items) // (4 * slots()), _LEAST_SHARE), most)
    shares = (items[at : at + share] for at in range(0, len(items), share))
    for rows in spread(lambda some: np.array(list(rows_of(some))), shares):
        yield from rows
