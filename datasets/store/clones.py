"""A dataset that was cloned in FiftyOne gets files and records of its own."""

import os
import shutil

import pandas as pd

from wastebench.datasets.cache import Memory
from wastebench.datasets.home import data_folder
from wastebench.datasets.items import plain
from wastebench.datasets.store import mongo
from wastebench.datasets.store.base import OWN_FOLDERS, BaseStore
from wastebench.datasets.store.blobs import Blobs
from wastebench.datasets.store.names import stored_name
from wastebench.datasets.store.state import INFO_KEY


def adopt(store: BaseStore) -> None:
    """If the state was written for another dataset, take a copy of all that it refers to."""
    if store.state.owner == store.key:
        return
    before = after = store.items()
    if (owner := store.state.owner or _format_1_owner(store)) != store.key:
        theirs, records = data_folder("datasets", owner), Blobs(owner)
        for name in OWN_FOLDERS:
            if (theirs / name).exists():
                shutil.copytree(
                    theirs / name, store.folder / name, copy_function=_link, dirs_exist_ok=True
                )
        for name in records.names():
            store.blobs.put(name, records.get(name))
        moved = {
            column: [path and path.replace(owner, store.key) for path in plain(before[column])]
            for column in ("display_path", "context_path")
        }
        after = pd.DataFrame(moved, before.index, dtype=object)
        store.state.done.pop("views", None)
    store.write(before, after)
    store.state.owner, store.state.name = store.key, store.name
    store.save_state()


def waiting_on(store: BaseStore) -> list[str]:
    """The names of the clones that still rest on this dataset's files."""
    owner, name = f"info.{INFO_KEY}.owner", f"info.{INFO_KEY}.name"
    query = {"$or": [{owner: store.key}, {owner: {"$exists": False}, name: store.name}]}
    return [one["name"] for one in mongo.find_datasets(query) if str(one["_id"]) != store.key]


def remove_files(key: str) -> None:
    """All that a dataset keeps outside FiftyOne, but for its lock."""
    for folder in data_folder("datasets", key).glob("*/"):
        shutil.rmtree(folder, ignore_errors=True)
    Memory(key).forget()
    for name in (records := Blobs(key)).names():
        records.put(name, None)


def _format_1_owner(store: BaseStore) -> str:
    """Format 1 recorded no owner, but a clone's state still has the original's name."""
    named = mongo.find_datasets({"name": stored_name(store.state.name)}, "created_at")
    # A dataset that was only renamed is older than any that has taken its name since.
    older = [one for one in named if one["created_at"] < store.dataset.created_at]
    return str(older[0]["_id"]) if older else store.key


def _link(source: str, target: str) -> None:
    """Our files are replaced and never edited, so two datasets can share one."""
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError:  # Not every file system has links.
        shutil.copy2(source, target)
