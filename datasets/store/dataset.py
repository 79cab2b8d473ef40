"""One wastebench dataset in FiftyOne: its items, and what it remembers about itself."""

import itertools
import shlex
import shutil
import uuid
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

import fiftyone as fo
import pandas as pd
from fiftyone.core import odm
from fiftyone.core.utils import to_slug
from pymongo.errors import DuplicateKeyError

from wastebench.datasets.cache import Memory
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import data_folder, home
from wastebench.datasets.items import plain
from wastebench.datasets.progress import console
from wastebench.datasets.store import mirror, samples, schema
from wastebench.datasets.store.lease import Lease
from wastebench.datasets.store.merging import differences, merged
from wastebench.datasets.store.server import connect
from wastebench.datasets.store.state import INGESTING, Source, State
from wastebench.datasets.taxonomy.published import usual_bin

INFO_KEY = "wastebench"
_DRAFT = "wastebench-draft-"
_MAX_NAME_LENGTH = 80


class Busy(Exception):
    """Another command holds the dataset."""


class NameTaken(WastebenchError):
    pass


class Store:
    def __init__(self, dataset: fo.Dataset) -> None:
        self.dataset = dataset
        key = str(dataset._doc.id)
        self.folder = data_folder("datasets", key)
        self.memory = Memory(key)
        self.state = self._read_state()
        self._lease = Lease(key, self.folder / "lock")

    @classmethod
    def names(cls) -> list[str]:
        connect()
        ours = odm.get_db_conn().datasets.distinct("name", {f"info.{INFO_KEY}": {"$exists": True}})
        return sorted(_typed_name(name) for name in ours if not name.startswith(_DRAFT))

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
        with suppress(NameTaken), cls.drafted(State(name), schema.declare_fields):
            pass
        return cls.open(name)

    @classmethod
    @contextmanager
    def drafted(cls, state: State, fill: Callable[[fo.Dataset], object]) -> Iterator["Store"]:
        """A dataset that gets its name only once it is whole. FiftyOne clears away a killed one."""
        name = stored_name(state.name)
        connect()
        dataset = fo.Dataset(f"{_DRAFT}{uuid.uuid4().hex}", media_type="image")
        folder = data_folder("datasets", str(dataset._doc.id))
        try:
            fill(dataset)
            dataset.info[INFO_KEY] = asdict(state)
            dataset.save()
            yield cls(dataset)
            try:
                dataset._doc.persistent = True
                dataset.name = name
            except (ValueError, DuplicateKeyError) as error:
                raise NameTaken(f"There is already a dataset '{state.name}'.") from error
        except (WastebenchError, OSError):
            dataset.delete()
            shutil.rmtree(folder, ignore_errors=True)
            raise

    @property
    def name(self) -> str:
        is_draft = self.dataset.name.startswith(_DRAFT)
        return self.state.name if is_draft else _typed_name(self.dataset.name)

    @property
    def reports_folder(self) -> Path:
        return home() / "reports" / self.dataset.slug

    @property
    def unfinished_folder(self) -> Path:
        return self.folder / "unfinished"

    @contextmanager
    def editing(self, *, wait: bool = True) -> Iterator[None]:
        """Hold the dataset against other commands, starting from its present state."""

        def on_wait() -> None:
            if not wait:
                raise Busy
            console.print(f"Waiting for another command on '{self.name}' to finish.", style="dim")

        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lease.held(on_wait) as is_outermost:
            if is_outermost:
                if not odm.get_db_conn().datasets.count_documents({"_id": self.dataset._doc.id}):
                    raise WastebenchError(f"The dataset '{self.name}' has just been deleted.")
                self.dataset.reload()
                self.state = self._read_state()
            yield

    def save_state(self) -> None:
        self._lease.check()
        self.dataset.info[INFO_KEY] = asdict(self.state)
        self.dataset.save()

    def items(self, fields: Sequence[str] = ()) -> pd.DataFrame:
        """The item table, with any `fields` of the user's own as further columns."""
        split_by = self.state.split.fields if self.state.split else ()
        columns = dict.fromkeys([*schema.ALL_COLUMNS, *self.state.extra_fields, *split_by, *fields])
        table = mirror.read(self.dataset, {column: schema.read_path(column) for column in columns})
        table = table[table["source"].notna()]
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
        columns = items.columns.tolist()
        cells = (dict(zip(columns, row, strict=True)) for row in rows)
        samples.insert(self.dataset, map(schema.to_updates, cells))

    def write(self, before: pd.DataFrame, after: pd.DataFrame) -> None:
        """Store the cells that differ. What a person has edited meanwhile stays as they left it."""
        self._lease.check()
        columns = after.columns.intersection([*schema.ALL_COLUMNS, *self.state.extra_fields])
        changes, expected = differences(before, after, columns)
        updates = ((item, schema.to_updates(changes[item], expected.get(item))) for item in changes)
        conditions = {
            item: {schema.read_path(column): {"$eq": was} for column, was in cells.items()}
            for item, cells in expected.items()
        }
        if samples.update(self.dataset, updates, conditions):
            now = self.items()
            stored = now.loc[now.index.intersection(list(expected)), columns].to_dict("index")
            left = {item: merged(changes[item], expected[item], stored[item]) for item in stored}
            samples.update(
                self.dataset, ((item, schema.to_updates(left[item])) for item in left if left[item])
            )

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
            # The files go first, because after a kill only the dataset would lead to them.
            for folder in self.folder.glob("*/"):
                shutil.rmtree(folder, ignore_errors=True)
            self.memory.forget()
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
