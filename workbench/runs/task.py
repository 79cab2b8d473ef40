"""What every way of making a run shares: its items, its record, and writing it back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wastebench.commands.evaluate import publish
from wastebench.commands.split import ensure_split
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import REVIEWER, counts, fingerprint, images_of, plain
from wastebench.datasets.runs import IMPORTED, LEVEL_COLUMNS, Run
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.store.dataset import Store, free_name
from wastebench.datasets.store.predictions import (
    add_run,
    model_folder,
    new_key,
    read_predictions,
    sweep_unlisted,
)
from wastebench.datasets.taxonomy.names import find_class, in_natural_order
from wastebench.models.contract import Examples
from wastebench.models.saving import WEIGHTS_FILE

_LIBRARIES = ("wastebench", "fiftyone", "torch", "timm", "numpy", "scipy", "pillow")
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Task:
    """The items that a run is about, in an order that does not depend on the database."""

    store: Store
    plan: SplitPlan
    items: pd.DataFrame
    level: str
    classes: list[str]
    subset: bool

    @classmethod
    def of(cls, store: Store, level: str, classes: Sequence[str] | None) -> "Task":
        """Makes the default split if there is none."""
        plan, items = ensure_split(store)
        names = vocabulary(items[items["split"].notna()], level, classes)
        # Test items that a reviewer set aside are predicted too, for the figure without the review.
        rejected = (items["excluded_reason"] == REVIEWER) & items["last_split"].notna()
        wanted = items[LEVEL_COLUMNS[level]].isin(names)
        items = items[(items["split"].notna() | rejected) & wanted]
        items = items.dropna(subset="split_group").sort_values(["content_hash", "name"])
        return cls(store, plan, items, level, names, classes is not None)

    @cached_property
    def examples(self) -> Examples:
        labels = pd.Index(self.classes).get_indexer(self.items[LEVEL_COLUMNS[self.level]])
        return Examples(images_of(self.items), labels, self.items["split_group"].to_numpy(str))

    @property
    def parts(self) -> np.ndarray:
        return np.asarray(self.items["last_split"].to_numpy(str))

    @property
    def learnable(self) -> np.ndarray:
        return np.asarray(self.items["split"].notna().to_numpy())

    @property
    def fingerprint(self) -> str:
        columns = ["content_hash", LEVEL_COLUMNS[self.level], "split", "split_group"]
        return fingerprint(self.items[columns])

    def record(self, name: str | None, **model: Any) -> Run:
        """A run as it will be, but for its key and its time, and its name if that is left open."""
        placed = counts(self.items["split"])
        return Run(
            name=name or "",
            key="",
            level=self.level,
            classes=self.classes,
            subset=self.subset,
            split=self.plan,
            counts={part: placed[part] for part in self.plan.parts if part in placed},
            fingerprint=self.fingerprint,
            versions=library_versions(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=0,
            **model,
        )

    def finish(
        self,
        run: Run,
        stem: str,
        probabilities: np.ndarray,
        roles: np.ndarray,
        save: Callable[[Run, Path], None] | None = None,
    ) -> Run:
        """Name the run after `stem` if it has no name, store its files, and then list it.

        An earlier run of the same making and the same answers stands for it, so that a command
        which was killed just after the listing can be repeated.
        """
        store = self.store
        with store.editing():
            if same := reuse(store, run, lambda one: self._answered(one, probabilities, roles)):
                return same
            sweep_unlisted(store)
            taken = {earlier.name for earlier in store.state.runs}
            name = free_name(run.name or stem[: _MAX_NAME_LENGTH - 4], taken)
            run = replace(run, name=name, key=new_key(store, name))
            if save:
                save(run, model_folder(store, run))
            add_run(store, run, self.items, probabilities, roles)
            publish(store, run)
        return run

    def _answered(self, run: Run, probabilities: np.ndarray, roles: np.ndarray) -> bool:
        stored = read_predictions(self.store, run).reindex(self.items.index)
        given = stored["role"].notna().to_numpy()
        return plain(stored["role"]) == plain(roles) and np.allclose(
            stored["probabilities"][given].tolist(), probabilities[given], rtol=0, atol=1e-9
        )


def reuse(store: Store, wanted: Run, will_do: Callable[[Run], bool]) -> Run | None:
    """An earlier run that is made as `wanted` is and `will_do`, now the latest."""
    with store.editing():
        runs = store.state.runs
        for run in reversed(runs):
            has_model = run.model == IMPORTED or (model_folder(store, run) / WEIGHTS_FILE).exists()
            if _is_made_alike(wanted, run) and has_model and will_do(run):
                runs.append(runs.pop(runs.index(run)))
                store.save_state()
                publish(store, run)
                return run
    return None


def _is_made_alike(wanted: Run, run: Run) -> bool:
    own = {key: getattr(run, key) for key in ("key", "created", "seconds", "foreign")}
    return replace(wanted, name=wanted.name or run.name, **own) == run


def library_versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def check_naming(run: str | None, level: str) -> None:
    if level not in LEVEL_COLUMNS:
        raise WastebenchError(f"--level is 'class' or 'major', not '{level}'.")
    if run is not None and not (0 < len(run.strip()) <= _MAX_NAME_LENGTH and run.isprintable()):
        raise WastebenchError(f"A run's name takes 1 to {_MAX_NAME_LENGTH} printable characters.")


def refuse_taken(store: Store, wanted: Run) -> None:
    name = wanted.name
    if any(run.name == name and not _is_made_alike(wanted, run) for run in store.state.runs):
        raise WastebenchError(
            f"There is already a different run '{name}'. Choose another --run, or remove it with "
            f"`wastebench delete {store.name} --run {name}`."
        )


def vocabulary(items: pd.DataFrame, level: str, chosen: Sequence[str] | None) -> list[str]:
    labels = items[LEVEL_COLUMNS[level]]
    if labels.isna().any():
        raise WastebenchError(
            f"No bin is known for {listing(in_natural_order(items['label'][labels.isna()]))}. "
            "Put the class folders inside bin folders (kitchen, recyclable, hazardous, other)."
        )
    classes = in_natural_order(labels)
    if chosen is not None:
        classes = in_natural_order(find_class(typed, classes) for typed in chosen)
    if len(classes) < 2:
        raise WastebenchError(
            f"Training needs at least two classes, and there is only {listing(classes) or 'none'}. "
            "Add a folder of photos for another class."
        )
    return classes
