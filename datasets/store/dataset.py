"""One wastebench dataset in FiftyOne: its items, and what it remembers about itself."""

import itertools
import shlex
import shutil
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import fiftyone as fo
import pandas as pd
from fiftyone.core import odm
from fiftyone.core.utils import to_slug
from filelock import FileLock

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import data_folder, home
from wastebench.datasets.items import plain
from wastebench.datasets.progress import console
from wastebench.datasets.store import samples, schema
from wastebench.datasets.store.server import connect
from wastebench.datasets.store.state import Source, State
from wastebench.datasets.taxonomy.published import usual_bin

INFO_KEY = "wastebench"
_MAX_NAME_LENGTH = 80


class Store:
    def __init__(self, dataset: fo.Dataset) -> None:
        self.dataset = dataset
        self.folder = data_folder("datasets", str(dataset._doc.id))
        self.state = self._read_state()

    @classmethod
    def names(cls) -> list[str]:
        connect()
        ours = odm.get_db_conn().datasets.find({f"info.{INFO_KEY}": {"$exists": True}}, ["name"])
        return sorted(_typed_name(document["name"]) for document in ours)

    @classmethod
    def find(cls, name: str) -> "Store | None":
        """The dataset of that name, or None if the name is free."""
        stored = stored_name(name)
        connect()
        found = odm.get_db_conn().datasets.find_one({"slug": to_slug(stored)}, ["name", "info"])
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
        for source in store.moved_sources():
            _warn_once(
                f"The photos of '{name}' are no longer in {source.photos}. If they have moved, "
                f"run `wastebench relink {shlex.quote(name)} NEW_FOLDER`."
            )
        return store

    @classmethod
    def create(cls, name: str) -> "Store":
        connect()
        # It turns persistent only once it is whole, so FiftyOne clears away an interrupted one.
        dataset = fo.Dataset(stored_name(name))
        dataset.media_type = "image"
        schema.declare_fields(dataset)
        dataset.info[INFO_KEY] = asdict(State(name))
        dataset.persistent = True
        return cls(dataset)

    @property
    def name(self) -> str:
        return _typed_name(self.dataset.name)

    @property
    def reports_folder(self) -> Path:
        return home() / "reports" / self.dataset.slug

    @property
    def unfinished_folder(self) -> Path:
        return self.folder / "unfinished"

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the dataset against other commands, starting from its present state."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "lock", is_singleton=True)
        try:
            lock.acquire(timeout=1)
        except TimeoutError:
            console.print(f"Waiting for another command on '{self.name}' to finish.", style="dim")
            lock.acquire()
        try:
            if lock.lock_counter == 1:
                self.dataset.reload()
                self.state = self._read_state()
            yield
        finally:
            lock.release()

    def save_state(self) -> None:
        self.dataset.info[INFO_KEY] = asdict(self.state)
        self.dataset.save()

    def items(self, fields: Sequence[str] = ()) -> pd.DataFrame:
        """The item table, with any `fields` of the user's own as further columns."""
        columns = dict.fromkeys([*schema.ALL_COLUMNS, *self.state.extra_fields, *fields])
        table = samples.read(
            self.dataset,
            {f"c{at}": schema.read_path(column) for at, column in enumerate(columns)},
            where={"source": {"$ne": None}},
        ).set_axis(list(columns), axis="columns")
        return table.assign(
            excluded=table["excluded"].astype(bool),
            missing=table["missing"].astype(bool),
            tags=pd.Series([tags or [] for tags in table["tags"]], table.index, dtype=object),
        )

    def single_valued_fields(self) -> list[str]:
        """The fields that items can be grouped by."""
        kinds = (fo.StringField, fo.IntField, fo.FloatField, fo.BooleanField, fo.DateField)
        own = set(self.dataset.get_field_schema(ftype=kinds)) - {"filepath"}
        derived = {column.field for column in schema.COLUMNS.values()}
        for run in self.state.runs:
            derived |= {f"role_{run.key}", f"eval_{run.key}"}
        return ["folder", "source", "day", "camera", *sorted(own - derived)]

    def add(self, items: pd.DataFrame) -> None:
        rows = zip(*(plain(items[column]) for column in items), strict=True)
        cells = (dict(zip(items.columns, row, strict=True)) for row in rows)
        samples.insert(self.dataset, map(schema.to_updates, cells))

    def write(self, before: pd.DataFrame, after: pd.DataFrame) -> None:
        """Store the cells that differ, and so leave alone what someone edits meanwhile."""
        changes: dict[str, dict[str, Any]] = {}
        for column in after.columns.intersection([*schema.ALL_COLUMNS, *self.state.extra_fields]):
            old, new = plain(before.loc[after.index, column]), plain(after[column])
            for item, was, now in zip(after.index, old, new, strict=True):
                if was != now:
                    changes.setdefault(item, {})[column] = now
        updates = {item: schema.to_updates(cells) for item, cells in changes.items()}
        samples.update(self.dataset, updates)

    def bins(self, labels: pd.Series) -> dict[str, str | None]:
        """The bin of each of `labels`, including any that a person typed in the App."""
        stated = dict(self.state.class_bins)
        return {label: stated.get(label) or usual_bin(label) for label in labels.dropna().unique()}

    def moved_sources(self) -> list[Source]:
        return [source for source in self.state.sources if not Path(source.photos).exists()]

    def refuse_inside_source(self, path: Path) -> None:
        for source in self.state.sources:
            places = (source.origin, source.options.get("images", source.origin))
            if any(map(path.resolve().is_relative_to, places)):
                raise WastebenchError(
                    f"{path} is inside the source {source.origin}, which wastebench never writes "
                    "to. Choose a place outside it."
                )

    def delete(self) -> None:
        with self.editing():
            self.dataset.delete()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _read_state(self) -> State:
        return State.from_dict(odm.serialize_value(self.dataset.info[INFO_KEY]))


@cache
def _warn_once(message: str) -> None:
    console.print(message, style="yellow")


def free_name(stem: str, taken: Container[str]) -> str:
    """`stem`, or the first of stem-2, stem-3 and so on that is not taken."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def sluggable(name: str) -> str:
    """`name`, with a suffix if FiftyOne's ASCII slug of it would be empty or shared."""
    return name if name.isascii() else f"{name}-{zlib.crc32(name.encode()):08x}"


def stored_name(name: str) -> str:
    if not any(letter.isalnum() for letter in name) or len(name) > _MAX_NAME_LENGTH:
        raise WastebenchError(
            f"'{name}' cannot name a dataset. Give a name with a letter or digit in it, of at "
            f"most {_MAX_NAME_LENGTH} characters."
        )
    return sluggable(name)


def _typed_name(stored: str) -> str:
    stem = stored.rpartition("-")[0]
    return stem if sluggable(stem) == stored else stored
