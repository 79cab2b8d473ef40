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

from fiftyone.core import odm
from filelock import FileLock
from pymongo import WriteConcern
from pymongo.errors import ConnectionFailure, DuplicateKeyError, PyMongoError

from wastebench.datasets.errors import WastebenchError

LEASE_SECONDS = 60
_POLL_SECONDS = 0.25


class Lease:
    def __init__(self, key: object, lock_file: Path) -> None:
        self._key = key
        self._file = FileLock(lock_file, is_singleton=True)
        # Whoever gets the file lock is its last holder's heir, and need not wait for the lapse.
        self._holder = f"{socket.gethostname()}:{lock_file}"
        self._leases = odm.get_db_conn()["wastebench.leases"]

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
            while not self._take():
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
        if self._file.is_locked and not self._renew({"holder": self._holder}):
            raise WastebenchError(
                f"This command was out of touch with the database for over {LEASE_SECONDS} s, and "
                "another has had the dataset since. Run it again."
            )

    def _take(self) -> bool:
        with suppress(DuplicateKeyError):
            self._leases.insert_one({"_id": self._key})
        # Times are the server's, so the machines' clocks need not agree.
        lapsed = {"$expr": {"$lt": ["$until", "$$NOW"]}}
        return self._renew({"$or": [{"holder": self._holder}, lapsed]})

    def _renew(self, condition: dict) -> bool:
        until = {"$add": ["$$NOW", 1000 * LEASE_SECONDS]}
        change = [{"$set": {"holder": {"$literal": self._holder}, "until": until}}]
        return bool(self._leases.update_one({"_id": self._key, **condition}, change).matched_count)

    @contextmanager
    def _renewed(self) -> Iterator[None]:
        ended, is_reachable = threading.Event(), True

        def keep_renewing() -> None:
            while not ended.wait(LEASE_SECONDS / 10):
                with suppress(PyMongoError):
                    self._renew({"holder": self._holder})

        threading.Thread(target=keep_renewing, daemon=True).start()
        try:
            yield
        except ConnectionFailure:
            is_reachable = False
            raise
        finally:
            ended.set()
            if is_reachable:
                # Waiting for the journal here puts all that the command wrote on disk.
                durably = self._leases.with_options(write_concern=WriteConcern(j=True))
                durably.delete_one({"_id": self._key, "holder": self._holder})
