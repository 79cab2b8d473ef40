"""Opening a dataset for a command that will run a network."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from wastebench.datasets.store.dataset import Store


def open_for_models(name: str) -> Store:
    # The database takes about as long to start as torch does to import.
    with ThreadPoolExecutor(1) as thread:
        opening = thread.submit(Store.open, name)
        import_module("wastebench.models.embedding")
    return opening.result()
