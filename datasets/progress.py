"""Progress bars on standard error, and the thread pool that most long stages run on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)
from threadpoolctl import ThreadpoolController

from wastebench.datasets.notebook_bars import track_in_notebook
from wastebench.datasets.process import is_claimed, shared

T = TypeVar("T")
R = TypeVar("R")

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


_is_seen = ContextVar("is_seen", default=True)


@contextmanager
def unseen() -> Iterator[None]:
    """For background work, whose bars would fight with the one on show."""
    token = _is_seen.set(False)
    try:
        yield
    finally:
        _is_seen.reset(token)


def track(steps: Iterable[T], description: str, total: int | None, done: int = 0) -> Iterator[T]:
    """Yield `steps` under a bar that vanishes at the end, and is not drawn into logs or pipes."""
    if not _is_seen.get() or total == 0:
        yield from steps
        return
    if console.is_jupyter:
        yield from track_in_notebook(steps, description, total, done)
        return
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=600,
        redirect_stdout=False,
        redirect_stderr=is_claimed(),
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(steps, total=total, completed=done, description=description)


def core_count() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def in_threads(
    work: Callable[[T], R],
    jobs: Iterable[T],
    *,
    threads: int | None = None,
    chunk: int = 1,
    initializer: Callable[[], None] | None = None,
) -> Iterator[R]:
    """Map in order. Few jobs are in flight, so memory stays flat and Ctrl-C acts at once.

    Brief jobs are best handed over a `chunk` at a time. Each thread calls `initializer` first.
    """
    # Past this many, threads mostly wait for the interpreter lock.
    threads = threads or min(core_count(), 16)
    waiting = iter(jobs)
    pool = ThreadPoolExecutor(threads, initializer=initializer)
    pending: deque[Future[list[R]]] = deque()
    try:
        while some := list(islice(waiting, chunk)):
            pending.append(pool.submit(list, map(work, some)))
            if len(pending) > 4 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_cores(work: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """For NumPy work: a job to a core, since only the matrix products would use them all."""
    waiting = iter(jobs)
    # In rounds, since the limit is the whole process's, and must not stand at a `yield`.
    while some := list(islice(waiting, 16 * core_count())):
        with blas_on_one_thread():
            results = list(in_threads(work, some))
        yield from results


@shared
def blas_on_one_thread() -> AbstractContextManager[object]:
    limited: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limited


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes milliseconds. SciPy has a BLAS of its own, which must be among them."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def tracked_map(work: Callable[[T], R], jobs: Sequence[T], description: str) -> list[R]:
    chunk = min(8, 1 + len(jobs) // 500)
    with _opencv_on_one_thread():
        return list(track(in_threads(work, jobs, chunk=chunk), description, len(jobs)))


@shared
@contextmanager
def _opencv_on_one_thread() -> Iterator[None]:
    """With a picture on every core, OpenCV's own threads would only double the cost."""
    import cv2

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
