"""A dataset as it is at this moment, with what has been worked out about it so far."""

from functools import cached_property

import pandas as pd

from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.store import mongo
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settled
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.changes import Reconciled
from wastebench.runs.results import reconciled

_latest: dict[str, "Desk"] = {}


class Desk:
    """Requests share one for as long as no sample and no run changes."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._runs: dict[str, Reconciled] = {}

    @classmethod
    def of(cls, store: Store) -> "Desk":
        key = repr((store.key, mongo.stamp_totals(store.dataset), store.state))
        desk = _latest.get(key) or cls(store)
        desk.store = store
        _latest.clear()
        _latest[key] = desk
        return desk

    @cached_property
    def stored(self) -> pd.DataFrame:
        return self.store.items()

    @cached_property
    def items(self) -> pd.DataFrame:
        """With edits made in FiftyOne logged. It is quick, and its findings are the stored ones."""
        return with_edits_logged(self.stored)

    @cached_property
    def current(self) -> pd.DataFrame:
        """With everything that follows from those edits, as a command would see it."""
        return settled(self.store, self.stored, self.store.state.split)

    def rows(self, ids: list[str]) -> pd.DataFrame:
        """Those of `items` with these ids, in this order, less any that have been deleted."""
        return self.items.loc[pd.Index(ids, object).intersection(self.items.index, sort=False)]

    def run(self, name: str | None) -> Reconciled:
        run = find_run(self.store, name)
        if run.name not in self._runs:
            self._runs[run.name] = reconciled(self.store, run, self.current)
        return self._runs[run.name]
