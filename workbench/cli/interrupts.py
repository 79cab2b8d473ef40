"""Ctrl-C ends any command with one message and status 130."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STATUS = 130
_GRACE_SECONDS = 3
_SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """A library may swallow the interrupt, or turn it into an error of its own, above all while it
    is imported. A killed command loses nothing, so one that does not stop soon is simply ended.
    """

    def interrupt(*_: object) -> None:
        if deadline.is_alive():
            _stop()
        sys.unraisablehook = lambda _: _stop()
        deadline.start()
        raise KeyboardInterrupt

    deadline = threading.Timer(_GRACE_SECONDS, _stop)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if deadline.is_alive():
            _stop()


def _stop() -> None:
    start = f"{_SHOW_CURSOR}\n" if os.isatty(2) else ""
    os.write(2, f"{start}Stopped. Nothing finished is lost.\n".encode())
    os._exit(_STATUS)
