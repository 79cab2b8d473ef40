"""Finding, making and deleting wastebench's datasets in FiftyOne."""

import os
import shlex
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict
from functools import cache
from pathlib import Path

import fiftyone as fo
from fiftyone.core.utils import to_slug
from pymongo.errors import DuplicateKeyError, PyMongoError

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.outputs import Guard, linked_folders
from wastebench.datasets.progress import console
from wastebench.datasets.store import clones, mongo, schema
from wastebench.datasets.store.base import BaseStore
from wastebench.datasets.store.migrations import migrate
from wastebench.datasets.store.names import DRAFT, stored_name, typed_name
from wastebench.datasets.store.removed import finish_removal
from wastebench.datasets.store.server import connect
from wastebench.datasets.store.state import (
    FORMAT_VERSION,
    INFO_KEY,
    INGESTING,
    REMOVING,
    Source,
    State,
)

_OURS = {f"info.{INFO_KEY}": {"$exists": True}}
_opened: ContextVar[dict[str, "Store"] | None] = ContextVar("opened", default=None)


class NameTaken(WastebenchError):
    pass


class Store(BaseStore):
    """One dataset, in today's format, with files of its own and no write left half done."""

    def __init__(self, dataset: fo.Dataset) -> None:
        super().__init__(dataset)
        if (opened := _opened.get()) is not None:
            opened[self.name] = self
        state = self.state
        is_ready = state.format_version == FORMAT_VERSION and state.owner == self.key
        is_half_done = state.is_writing or REMOVING in state.done
        if is_half_done or not is_ready or schema.absent_columns(dataset):
            with self.editing():
                pass

    def _begin_turn(self) -> None:
        super()._begin_turn()
        schema.declare_columns(self.dataset)
        clones.adopt(self)
        migrate(self)
        # They must take their share of our files and records before any of those changes.
        for name in clones.waiting_on(self):
            Store(fo.load_dataset(name, reload=True))
        finish_removal(self)

    @classmethod
    def names(cls) -> list[str]:
        connect()
        ours = (found["name"] for found in mongo.find_datasets(_OURS))
        return sorted(typed_name(name) for name in ours if not name.startswith(DRAFT))

    @classmethod
    def find(cls, name: str) -> "Store | None":
        """The dataset of that name, or None if the name is free."""
        stored = stored_name(name)
        connect()
        found = next(iter(mongo.find_datasets({"slug": to_slug(stored)}, "info")), None)
        if found is None:
            return None
        if found["name"] != stored:
            raise WastebenchError(
                f"To FiftyOne, '{name}' is the same name as its dataset '{found['name']}'. "
                "Type that name exactly, or choose a different one."
            )
        if INFO_KEY not in found.get("info", {}):
            raise WastebenchError(
                f"'{name}' is a FiftyOne dataset that wastebench did not make, so it is left "
                "alone. Choose another name."
            )
        return cls(fo.load_dataset(stored, reload=True))

    @classmethod
    def open(cls, name: str) -> "Store":
        store = cls.find(name)
        if store is None:
            known = cls.names()
            cure = f"choose from {listing(known)}" if known else "make one with `wastebench run`"
            raise WastebenchError(f"There is no dataset '{name}'; {cure}.")
        if origin := store.state.done.get(INGESTING):
            _warn_once(
                f"An ingest of {origin} into '{name}' has not finished, so some of its photos may "
                "be absent. If it was stopped, run it again."
            )
        for source in store.moved_sources():
            _warn_once(
                f"The photos of '{name}' are no longer in {source.photos}. If they have moved, "
                f"run `wastebench relink {shlex.quote(name)} NEW_FOLDER`."
            )
        return store

    @classmethod
    def create(cls, name: str) -> "Store":
        """A new dataset, or the one that another command has just made."""
        with suppress(NameTaken), cls.drafted(State(name), schema.set_up):
            pass
        return cls.open(name)

    @classmethod
    @contextmanager
    def drafted(cls, state: State, fill: Callable[[fo.Dataset], object]) -> Iterator["Store"]:
        """A dataset that gets its name only once it is whole. FiftyOne clears away a killed one."""
        name = stored_name(state.name)
        connect()
        dataset = fo.Dataset(f"{DRAFT}{uuid.uuid4().hex}", media_type="image")
        state.owner = mongo.key_of(dataset)
        try:
            fill(dataset)
            dataset.info[INFO_KEY] = asdict(state)
            dataset.save()
            yield cls(dataset)
            try:
                mongo.name_and_keep(dataset, name)
            except (ValueError, DuplicateKeyError) as error:
                raise NameTaken(f"There is already a dataset '{state.name}'.") from error
        except (WastebenchError, OSError):
            clones.remove_files(state.owner)
            dataset.delete()
            (_opened.get() or {}).pop(state.name, None)
            raise

    def moved_sources(self) -> list[Source]:
        return [source for source in self.state.sources if not Path(source.photos).exists()]

    def guard(self, *, for_pictures: bool = False) -> Guard:
        """The check on writes outside our own folders. It knows every dataset's sources.

        A table may go beside the photos that a list names, but pictures could be taken for them.
        """
        sources = [
            source
            for found in mongo.find_datasets(_OURS, f"info.{INFO_KEY}.sources")
            for source in found["info"][INFO_KEY].get("sources", ())
        ]
        given = [(one["origin"], one["options"].get("images")) for one in sources]
        places = [Path(one) for pair in given for one in pair if one and Path(one).is_absolute()]
        own = [Path(one.photos) for one in self.state.sources]
        places += [link for place in own if place in places for link in linked_folders(place)]
        if for_pictures:
            places += map(Path, set(map(os.path.dirname, self.items()["path"])))
        return Guard(places)

    def delete(self) -> None:
        name = self.name
        with self.editing():
            # The files go first, because after a kill only the dataset would lead to them.
            clones.remove_files(self.key)
            self.dataset.delete()
        shutil.rmtree(self.folder, ignore_errors=True)
        (_opened.get() or {}).pop(name, None)


@contextmanager
def noticing_deletion() -> Iterator[None]:
    """A command whose dataset is deleted under it may fail in any way. Say what happened."""
    opened: dict[str, Store] = {}
    token = _opened.set(opened)
    try:
        yield
    except Exception as error:
        with suppress(PyMongoError):
            for name, store in opened.items():
                if not mongo.exists(store.key):
                    shutil.rmtree(store.folder, ignore_errors=True)
                    raise WastebenchError(f"The dataset '{name}' has just been deleted.") from error
        raise
    finally:
        _opened.reset(token)


@cache
def _warn_once(message: str) -> None:
    console.print(message, style="yellow")
