"""Working through a recipe, one training at a time, keeping each result as it comes."""

import json
import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import replacing
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.progress import console
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.evaluation.reproduction.recipes import Experiment, Protocol, Recipe, Row
from wastebench.evaluation.reproduction.training import Result, Training, View, run_training
from wastebench.models.contract import Examples
from wastebench.models.registry import find_model

HONEST = Protocol()


@dataclass(frozen=True)
class Budget:
    settings: dict[str, Any] = field(default_factory=dict)
    """Such as fewer epochs, for every model that has them."""
    trials: int | None = None
    repeats: int | None = None
    seconds: float = math.inf
    only: Sequence[str] = ()
    """The experiments to train for. The others show what is already known."""


@dataclass(frozen=True)
class Cell:
    results: list[Result]
    """One for each repeat."""
    not_run: str | None = None
    """Why, if it was not."""


@dataclass(frozen=True)
class Line:
    name: str
    claim: float | None
    own: Cell
    honest: Cell


@dataclass(frozen=True)
class Finding:
    name: str
    title: str
    note: str
    measure: str
    lines: list[Line]


@dataclass(frozen=True)
class Material:
    classes: list[str]
    clean: Examples
    raw: Examples
    """With the copies that cleaning set aside."""
    conditions: str
    """Identifies the items and the libraries."""


class Reproduction:
    def __init__(self, recipe: Recipe, budget: Budget, seed: int) -> None:
        self._recipe, self._budget, self._seed = recipe, budget, seed
        names = [experiment.name for experiment in recipe.experiments]
        if unknown := set(budget.only) - set(names):
            raise WastebenchError(
                f"The recipe has no {listing(unknown)}; choose from {listing(names)}."
            )
        # One training may serve several rows, and must then answer for all of them.
        self._views: dict[str, dict[View, None]] = {}
        taken: set[str] = set()
        for experiment in recipe.experiments:
            for row in experiment.rows:
                for protocol in self._protocols(row):
                    for job in self._trainings(experiment, row, protocol):
                        self._views.setdefault(_key(job), {})[_view(row, protocol)] = None
                        taken |= job.settings.keys()
        if unused := budget.settings.keys() - taken:
            raise WastebenchError(f"No model of this recipe has the setting {listing(unused)}.")

    def run(self, material: Material, root: Path) -> list[Finding]:
        deadline, failures = time.monotonic() + self._budget.seconds, dict[str, str]()

        def cell(experiment: Experiment, row: Row, protocol: Protocol) -> Cell:
            results, view = [], _view(row, protocol)
            for job in self._trainings(experiment, row, protocol):
                key = _key(job)
                path = root / f"{hash_content((key + material.conditions).encode())[:20]}.json"
                if str(view) not in _stored(path) and key not in failures:
                    if self._budget.only and experiment.name not in self._budget.only:
                        return Cell([], "not asked for")
                    if time.monotonic() > deadline:
                        return Cell([], "the time ran out")
                    kind = "honest" if protocol == HONEST else "paper's"
                    console.print(f"{experiment.title}: {row.name}, {kind} protocol", style="dim")
                    try:
                        _train(job, list(self._views[key]), material, path)
                    except WastebenchError as error:
                        failures[key] = str(error)
                if key in failures:
                    return Cell([], failures[key])
                results.append(Result(**_stored(path)[str(view)]))
            return Cell(results)

        return [
            Finding(
                *(one.name, one.title, one.note, one.measure),
                [
                    Line(
                        row.name, row.claim, *(cell(one, row, way) for way in self._protocols(row))
                    )
                    for row in one.rows
                ],
            )
            for one in self._recipe.experiments
        ]

    def _protocols(self, row: Row) -> tuple[Protocol, Protocol]:
        return row.protocol or self._recipe.protocol, HONEST

    def _trainings(self, experiment: Experiment, row: Row, protocol: Protocol) -> list[Training]:
        recipe, budget = self._recipe, self._budget
        model = find_model(row.model or recipe.model)
        known = model.adapter.settings_type.model_fields
        shared = {**recipe.settings, **budget.settings}
        settings = {key: value for key, value in shared.items() if key in known} | row.settings
        pinned = recipe.model_settings if model.name == find_model(recipe.model).name else {}
        model.read_settings(pinned | settings)
        shares = tuple(SplitPlan.default().changed(ratio=recipe.ratio).shares.values())
        trials = budget.trials if row.search else None
        return [
            Training(
                model.name,
                pinned,
                settings,
                protocol,
                shares,
                (self._seed + repeat) % 2**32,
                row.share,
                row.search,
                trials,
                experiment.measure,
            )
            for repeat in range(budget.repeats or recipe.repeats)
        ]


def _view(row: Row, protocol: Protocol) -> View:
    return (
        View(row.test, row.batches, row.shuffled)
        if protocol.graph == "batch"
        else View(row.test, 1, False)
    )


def _key(job: Training) -> str:
    """With every setting spelt out, so that a row which restates a default shares a training."""
    settings = job.spec().read_settings(job.settings).model_dump(mode="json")
    return json.dumps(
        vars(job) | {"settings": settings, "protocol": dict(job.protocol)}, sort_keys=True
    )


def _stored(path: Path) -> Mapping[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _train(job: Training, views: list[View], material: Material, path: Path) -> None:
    items = material.clean if job.protocol.grouped else material.raw
    results = run_training(job, views, items, material.classes, path.with_suffix(""))
    with replacing(path) as draft:
        draft.write_text(json.dumps({view: asdict(one) for view, one in results.items()}))
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
