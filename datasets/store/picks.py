"""The table of picks in the store."""

import pandas as pd

from wastebench.datasets.store.base import BaseStore

_NAME = "picks"


def read_picks(store: BaseStore) -> pd.DataFrame | None:
    return store.blobs.get_table(_NAME)


def picked_pictures(store: BaseStore, part: str) -> set[str]:
    """Those that were ever picked for that part, whether or not the dataset still has them."""
    table = read_picks(store)
    return set() if table is None else set(table["picture"][table["picked_for"] == part])


def add_picks(store: BaseStore, items: pd.DataFrame) -> None:
    """Note that these items were picked, each for the part in its `picked_for`."""
    new = items[["picture", "content_hash", "picked_for"]]
    store.blobs.put_table(_NAME, pd.concat([read_picks(store), new], ignore_index=True))
