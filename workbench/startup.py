"""Opening a dataset for a command that will run a network."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.server import connect


@contextmanager
def database_starting() -> Iterator[None]:
    """The database takes about as long to start as torch does to import."""
    with ThreadPoolExecutor(1) as thread:
        starting = thread.submit(connect)
        yield
    starting.result()


def open_for_models(name: str) -> Store:
    with database_starting():
        import_module("wastebench.models.embedding")
    return Store.open(name)
