"""Starting the database while a command loads its model."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from wastebench.datasets.store.server import connect


@contextmanager
def database_starting() -> Iterator[None]:
    """The database takes about as long to start as torch does to import."""
    with ThreadPoolExecutor(1) as thread:
        starting = thread.submit(connect)
        yield
    starting.result()
