"""Reading and writing one dataset's items and state."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import fiftyone as fo
import pandas as pd
from fiftyone.core.odm import serialize_value

from wastebench.datasets.cache import Memory
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder, home
from wastebench.datasets.items import plain
from wastebench.datasets.progress import console
from wastebench.datasets.store import mirror, mongo, schema
from wastebench.datasets.store.blobs import Blobs
from wastebench.datasets.store.lease import Lease
from wastebench.datasets.store.merging import Cells, differences, merged
from wastebench.datasets.store.names import DRAFT, typed_name
from wastebench.datasets.store.state import INFO_KEY, State

OWN_FOLDERS = ("display", "looks", "runs")
"""Those of a dataset's folders that a copy of it needs."""
_JOURNAL = "journal"


class Busy(Exception):
    """Another command holds the dataset."""


class BaseStore:
    """A dataset as it is found. `Store` also finds it, and brings it up to date."""

    def __init__(self, dataset: fo.Dataset) -> None:
        self.dataset = dataset
        self.key = mongo.key_of(dataset)
        self.folder = data_folder("datasets", self.key)
        self.blobs = Blobs(self.key)
        self.memory = Memory(self.key)
        self.state = self._read_state()
        self._lease = Lease(self.key, self.folder / "lock")

    @property
    def name(self) -> str:
        is_draft = self.dataset.name.startswith(DRAFT)
        return self.state.name if is_draft else typed_name(self.dataset.name)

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
                self._begin_turn()
            yield

    def _begin_turn(self) -> None:
        if not mongo.exists(self.key):
            raise WastebenchError(f"The dataset '{self.name}' has just been deleted.")
        self.dataset.reload()
        self.state = self._read_state()
        if self.state.is_writing:
            journal = Blobs(self.state.owner or self.key).get(_JOURNAL)
            self._finish_writing(*json.loads(journal or "[{}, {}]"))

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
            log=pd.Series([log or None for log in table["log"]], table.index, dtype=object),
        )

    def add(self, items: pd.DataFrame) -> None:
        rows = zip(*(plain(items[column]) for column in items), strict=True)
        columns = items.columns.tolist()
        cells = (dict(zip(columns, row, strict=True)) for row in rows)
        mongo.insert(self.dataset, map(schema.to_updates, cells))

    def write(self, before: pd.DataFrame, after: pd.DataFrame, *, with_state: bool = False) -> None:
        """Store the cells that differ. What a person has edited meanwhile stays as they left it.

        With `with_state`, the cells and `state` change as one step: they go into a journal first,
        from which the next command finishes the work of one that was killed.
        """
        self._lease.check()
        columns = after.columns.intersection([*schema.ALL_COLUMNS, *self.state.extra_fields])
        changes, expected = differences(before, after, columns)
        if with_state and changes:
            self.blobs.put(_JOURNAL, json.dumps([changes, expected]).encode())
            self.state.is_writing = True
            self.save_state()
            self._finish_writing(changes, expected)
        elif with_state:
            self.save_state()
        else:
            self._update(changes, expected)

    def _finish_writing(self, changes: dict[str, Cells], expected: dict[str, Cells]) -> None:
        self._update(changes, expected)
        self.state.is_writing = False
        self.save_state()
        self.blobs.put(_JOURNAL, None)

    def _update(self, changes: dict[str, Cells], expected: dict[str, Cells]) -> None:
        updates = ((item, schema.to_updates(changes[item], expected.get(item))) for item in changes)
        conditions = {
            item: {schema.read_path(column): was for column, was in cells.items()}
            for item, cells in expected.items()
        }
        if mongo.update(self.dataset, updates, conditions):
            now = self.items()
            stored = now.loc[now.index.intersection(list(expected))].to_dict("index")
            left = {item: merged(changes[item], expected[item], stored[item]) for item in stored}
            mongo.update(
                self.dataset, ((item, schema.to_updates(left[item])) for item in left if left[item])
            )

    def bins(self, labels: pd.Series, level: str = "class") -> dict[str, str | None]:
        """The bin of each of `labels`, including any that a person typed in the App.

        At the `level` "major" the labels are bins already, even one that a class is named as too.
        """
        bins, names = self.state.bins, labels.dropna().unique()
        return {name: bins.of(name) if level == "class" else name for name in names}

    def _read_state(self) -> State:
        return State.from_dict(serialize_value(self.dataset.info[INFO_KEY]))
