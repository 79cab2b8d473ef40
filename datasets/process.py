"""Settings that belong to the whole process, which a library call must leave as it found them.

Never hold one of these contexts across a `yield`: the generator may be abandoned there.
"""

import logging
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Literal

_claimed = threading.Event()


def claim_process() -> None:
    """Declare that this process runs only wastebench, which may then change it for good.

    The command line and Ray's workers call this. It lets networks train faster on a CPU, through
    settings of the allocator that cannot be put back.
    """
    _claimed.set()


def is_claimed() -> bool:
    return _claimed.is_set()


def shared(
    setting: Callable[..., AbstractContextManager[Any]],
) -> Callable[..., AbstractContextManager[None]]:
    """Make a context safe for threads: the first one in enters it, and the last one out leaves it.

    Otherwise the second thread would save the first one's change, and later put that back.
    """
    lock, held = threading.Lock(), dict[Hashable, tuple[int, ExitStack]]()

    @contextmanager
    def holding(*arguments: Hashable) -> Iterator[None]:
        with lock:
            holders, stack = held.get(arguments, (0, ExitStack()))
            if not holders:
                stack.enter_context(setting(*arguments))
            held[arguments] = holders + 1, stack
        try:
            yield
        finally:
            with lock:
                held[arguments] = held[arguments][0] - 1, stack
                if not held[arguments][0]:
                    stack.close()

    return holding


@shared
@contextmanager
def errors_only(name: str) -> Iterator[None]:
    """Quieten the logger `name`."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


_restoring_filters = shared(warnings.catch_warnings)


@contextmanager
def warning_filter(
    action: Literal["ignore", "error"], message: str = "", category: type[Warning] = Warning
) -> Iterator[None]:
    """`warnings.filterwarnings`, for the length of the block."""
    with _restoring_filters():
        warnings.filterwarnings(action, message, category)
        yield
