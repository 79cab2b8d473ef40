"""One writing command at a time on a dataset, on this machine and on any other.

A file lock orders the commands of one machine, and a kill lets go of it at once. Across machines
a lease in the database does the same; it lapses unless its holder keeps renewing it.
"""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pymongo.errors import ConnectionFailure, PyMongoError

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store import mongo

LEASE_SECONDS = 60
_POLL_SECONDS = 0.25


class Lease:
    def __init__(self, key: str, lock_file: Path) -> None:
        self._key = key
        self._file = FileLock(lock_file, is_singleton=True)
        # Whoever gets the file lock is its last holder's heir, and need not wait for the lapse.
        self._holder = f"{socket.gethostname()}:{lock_file}"

    @contextmanager
    def held(self, on_wait: Callable[[], None]) -> Iterator[bool]:
        """Yields whether this is the outermost hold. `on_wait` may raise to give up."""
        waited = False
        try:
            self._file.acquire(timeout=0.5)
        except TimeoutError:
            on_wait()
            waited = True
            self._file.acquire()
        try:
            if self._file.lock_counter > 1:
                yield False
                return
            while not self._renew(if_free=True):
                if not waited:
                    on_wait()
                waited = True
                time.sleep(_POLL_SECONDS)
            with self._renewed():
                yield True
        finally:
            self._file.release()

    def check(self) -> None:
        """Fail if this machine slept, or lost the network, and another took its turn."""
        if self._file.is_locked and not self._renew():
            raise WastebenchError(
                f"This command was out of touch with the database for over {LEASE_SECONDS} s, and "
                "another has had the dataset since. Run it again."
            )

    def _renew(self, *, if_free: bool = False) -> bool:
        return mongo.hold_lease(self._key, self._holder, LEASE_SECONDS, if_free=if_free)

    @contextmanager
    def _renewed(self) -> Iterator[None]:
        ended, is_reachable = threading.Event(), True

        def keep_renewing() -> None:
            while not ended.wait(LEASE_SECONDS / 10):
                with suppress(PyMongoError):
                    self._renew()

        threading.Thread(target=keep_renewing, daemon=True).start()
        try:
            yield
        except ConnectionFailure:
            is_reachable = False
            raise
        finally:
            ended.set()
            if is_reachable:
                mongo.end_lease(self._key, self._holder)
