"""One training of a reproduction, under one protocol, with all that is asked of its model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from wastebench.datasets.balancing import balance, sample_groups
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.splits.allocation import allocate
from wastebench.evaluation.metrics import macro_rates, measure
from wastebench.evaluation.reproduction.recipes import Protocol
from wastebench.evaluation.robustness import under
from wastebench.models.contract import Adapter, Examples
from wastebench.models.registry import ModelSpec, find_model
from wastebench.models.training import carve_validation, fit_model, measure_cost

_LATE_SHARE = 0.2
_ENTROPY_PHOTOS = 32


@dataclass(frozen=True)
class View:
    """A way to show a trained model the test items."""

    edit: str
    batches: int
    shuffled: bool

    def __str__(self) -> str:
        return f"{self.edit}, {self.batches}, {'shuffled' if self.shuffled else 'in class order'}"


@dataclass(frozen=True)
class Training:
    model: str
    pinned: dict[str, Any]
    """Stands in for the model's defaults. A search's trials may depart from it."""
    settings: dict[str, Any]
    protocol: Protocol
    shares: tuple[float, ...]
    seed: int
    share: float
    search: str | None
    trials: int | None
    measure: str

    def spec(self) -> ModelSpec:
        spec = find_model(self.model)
        spec = replace(spec, presets=spec.presets | self.pinned)
        if self.protocol.graph == "batch" and spec.name == "graph-fusion":
            from wastebench.evaluation.reproduction.batch_graph import BatchGraphFusion

            return replace(spec, adapter=BatchGraphFusion)
        return spec


@dataclass(frozen=True)
class Result:
    value: float
    interval: tuple[float, float] | None = None
    count: int | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    auc: float | None = None
    parameters: int | None = None
    seconds: float | None = None
    latency_ms: float | None = None
    hardware: str | None = None
    found: dict[str, Any] | None = None
    """The settings that a search chose."""


def run_training(
    job: Training, views: Sequence[View], items: Examples, classes: list[str], folder: Path
) -> dict[str, Result]:
    """`folder` holds its checkpoints and its study, so that a second call goes on from there."""
    started, spec = time.perf_counter(), job.spec()
    train, validation, test = _split(job, items, spec.create(classes, job.seed, job.settings))
    found = _search(job, spec, classes, train, validation, folder) if job.search else {}
    model = spec.create(classes, job.seed, job.settings | found)
    model.check_ready()
    if job.measure == "entropy":
        return {str(view): _entropy(model, train, test) for view in views}
    model.checkpoints = folder
    fit_model(model, train, validation)
    seconds, history = round(time.perf_counter() - started, 1), model.history
    measure_cost(model, train.images[0])
    results = {}
    for view in views:
        metrics = measure(test.labels, _answers(model, test, view, job.seed), test.groups, classes)
        results[str(view)] = result = Result(
            metrics.accuracy,
            metrics.accuracy_interval,
            metrics.count,
            metrics.macro_recall,
            metrics.macro_specificity,
            metrics.macro_auc,
            history.parameters,
            seconds,
            history.latency_ms,
            history.hardware,
            found or None,
        )
        if job.protocol.epoch == "last ten on test" and history.epochs:
            # Ten of the paper's fifty, so a fifth of a smaller budget.
            late = history.epochs[-min(10, max(1, round(_LATE_SHARE * len(history.epochs)))) :]
            mean = float(np.mean([epoch.validation_accuracy or 0 for epoch in late]))
            results[str(view)] = replace(result, value=mean, interval=None)
    return results


def _split(job: Training, items: Examples, model: Adapter) -> tuple[Examples, Examples, Examples]:
    protocol = job.protocol
    if protocol.oversample_first and model.settings.balance == "ros":
        items = items.where(balance(items.labels, "ros", seed=job.seed).first)
    if not protocol.grouped:
        items = replace(items, groups=np.arange(len(items)))
    items = items.where(np.argsort(items.labels, kind="stable"))
    part = allocate(items.labels, items.groups, job.shares, seed=job.seed)
    train, test = part == 0, part == len(job.shares) - 1
    if not (train.any() and test.any()):
        raise WastebenchError("There are too few groups of photos to split.")
    validation = ~(train | test)
    if protocol.epoch.endswith("on test"):
        validation = test
    elif protocol.epoch == "last" and not job.search:
        validation = np.zeros(len(items), bool)
    elif not validation.any() and (model.uses_validation or job.search):
        validation = carve_validation(items, train, job.seed)
    kept = items.where(train & ~validation)
    kept = kept.where(sample_groups(kept.labels, kept.groups, job.share, job.seed))
    return kept, items.where(validation), items.where(test)


def _search(
    job: Training,
    spec: ModelSpec,
    classes: list[str],
    train: Examples,
    validation: Examples,
    folder: Path,
) -> dict[str, Any]:
    from wastebench.models.tuning.plans import make_plans
    from wastebench.models.tuning.space import read_space
    from wastebench.models.tuning.studies import Studies
    from wastebench.models.tuning.trials import Objective

    both = Examples(
        [*train.images, *validation.images],
        np.concatenate([train.labels, validation.labels]),
        np.concatenate([train.groups, validation.groups]),
    )
    adapter = spec.adapter
    fixed = {**adapter.search_settings, **job.settings}
    is_validation = np.arange(len(both)) >= len(train)
    objective = Objective(spec, classes, fixed, job.seed, both, is_validation, macro_rates, 0.5)
    (plan,) = make_plans(
        [job.search or ""], 1, None, False, job.trials or adapter.search_trials, None
    )
    folder.mkdir(parents=True, exist_ok=True)
    studies = Studies(folder / "study.db", objective, read_space(adapter.search_space, spec, fixed))
    outcomes = [*studies.so_far(plan), *studies.search(plan)]
    return max(outcomes, key=lambda one: one.fitness or 0).point


def _answers(model: Any, test: Examples, view: View, seed: int) -> np.ndarray:
    images = under(view.edit, test.images)
    if not hasattr(model, "logits_in_batches"):
        return np.asarray(model.probabilities(images))
    order = (
        np.random.default_rng(seed).permutation(len(test))
        if view.shuffled
        else np.arange(len(test))
    )
    logits = model.logits_in_batches(model.nodes([images[at] for at in order]), view.batches)
    return np.asarray(softmax(logits.astype(float), axis=1)[order.argsort()])


def _entropy(model: Any, train: Examples, test: Examples) -> Result:
    if not hasattr(model, "map_entropy") or not model.settings.layers:
        raise WastebenchError("Only a model with PCA layers has maps to take the entropy of.")
    model.set_up(train)
    photos = test.images[:: len(test) // _ENTROPY_PHOTOS + 1]
    return Result(model.map_entropy(photos)[-1], count=len(photos))
