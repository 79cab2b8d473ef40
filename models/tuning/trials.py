"""Trying one point: a fit on training items, scored on validation items. It sees no others."""

import gc
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import optuna

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.errors import WastebenchError, is_disk_full
from wastebench.datasets.pixels import hash_content
from wastebench.models.contract import Adapter, Examples
from wastebench.models.history import Epoch
from wastebench.models.registry import ModelSpec
from wastebench.models.training import carve_validation, fit_model
from wastebench.models.tuning.outcomes import COMPLETE, FAILED, PRUNED, Outcome

Rates = Callable[[np.ndarray, np.ndarray], tuple[float, float]]
"""From true and predicted classes, to macro sensitivity and specificity."""

_LEAST_TIMED = 64
_BRIEF = {"epochs": 2, "balance": "none", "more_per_class": 0, "patience": 0, "compile": False}


class Step(NamedTuple):
    epoch: int
    is_last: bool
    figures: dict[str, float]


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    """A pruned trial counts as its best epoch, and a failed one has no fitness."""
    steps: list[Step]

    def judged(self, should_prune: Callable[[Step], bool]) -> Outcome:
        """What it would have come to, had it been stopped at the first poor epoch."""
        whole = self.outcome
        for count, step in enumerate(self.steps, start=1):
            if should_prune(step):
                best = _best(self.steps[:count])
                return Outcome(whole.point, whole.key, PRUNED, whole.seconds, **best)
        return whole


@dataclass(frozen=True)
class Objective:
    spec: ModelSpec
    classes: list[str]
    fixed: Mapping[str, Any]
    seed: int
    examples: Examples
    """Training and validation items."""
    validation: np.ndarray
    rates: Rates
    weight: float
    """Of sensitivity in the fitness. Specificity has the rest."""

    def redrawn(self, number: int) -> "Objective":
        """With another seed and another validation part, as a fresh repeat of an experiment."""
        if number == 0:
            return self
        seed, everything = (self.seed + number) % 2**32, np.ones(len(self.examples), bool)
        return replace(
            self, seed=seed, validation=carve_validation(self.examples, everything, seed)
        )

    def key(self, point: Mapping[str, Any]) -> str:
        try:
            settings = self.spec.read_settings({**self.fixed, **point}).model_dump(mode="json")
        except WastebenchError:
            settings = {**self.fixed, **point}
        facts = json.dumps([settings, self.seed, self.weight], sort_keys=True, default=str)
        return hash_content(facts.encode() + self.validation.tobytes())[:20]

    def attempt(
        self, point: Mapping[str, Any], should_prune: Callable[[Step], bool] = lambda _: False
    ) -> Attempt:
        """Train at `point`, until the end or an epoch at which `should_prune` is true."""
        train, validation = self._parts()
        started, steps = time.perf_counter(), list[Step]()

        def on_epoch(epoch: Epoch, predicted: np.ndarray) -> None:
            is_last = epoch.number >= model.settings.epochs
            steps.append(Step(epoch.number, is_last, self._figures(validation.labels, predicted)))
            if should_prune(steps[-1]):
                raise optuna.TrialPruned

        figures: dict[str, Any]
        try:
            model = self._model(point, on_epoch)
            fit_model(model, train, validation)
            predicted = model.probabilities(validation.images).argmax(axis=1)
            state, figures = COMPLETE, self._figures(validation.labels, predicted)
        except optuna.TrialPruned:
            state, figures = PRUNED, _best(steps)
        except Exception as error:  # Whatever one point does, the others deserve their turn.
            if is_disk_full(error):
                raise
            state, figures = FAILED, {"error": _cause(error)}
        if steps and state != COMPLETE:
            # As after a whole fit.
            gc.collect()
        seconds = round(time.perf_counter() - started, 3)
        return Attempt(Outcome(dict(point), self.key(point), state, seconds, **figures), steps)

    def estimate_seconds(self, points: Sequence[Mapping[str, Any]]) -> float:
        """About how long a trial takes, at the first of `points` that can be trained."""
        failures = []
        for point in points:
            try:
                return self._seconds(point)
            except Exception as error:
                failures.append(_cause(error))
        raise WastebenchError(f"Every trial failed. The first said: {failures[0]}")

    def _seconds(self, point: Mapping[str, Any]) -> float:
        from wastebench.models.engine.network import Network

        if isinstance(model := self._model(point, None), Network):
            return self._network_seconds(point, model)
        train, validation = self._parts()
        # Our own models' first fit fills the caches that every trial then reads.
        cheaply = {"landmarks": 2} if hasattr(model.settings, "landmarks") else {}
        for changes in [cheaply, {}] if self.spec.is_ours else [{}]:
            started = time.perf_counter()
            fit_model(model := self._model({**point, **changes}, None), train, validation)
            model.probabilities(validation.images)
        return time.perf_counter() - started

    def _network_seconds(self, point: Mapping[str, Any], model: Adapter) -> float:
        """From the second of two short epochs; the first also pays for warming up."""
        (train, validation), settings, ends = self._parts(), model.settings, []
        rows = len(model.balanced(train, lambda: train.labels[:, None]))
        rows += settings.more_per_class * len(self.classes)
        few = spread_sample(train.labels, max(_LEAST_TIMED, settings.batch_size), self.seed)
        checked = validation.where(np.arange(len(validation)) * rows < len(few) * len(validation))
        brief = self._model({**point, **_BRIEF}, lambda *_: ends.append(time.perf_counter()))
        fit_model(brief, train.where(few), checked)
        return float((ends[1] - ends[0]) * rows / len(few) * settings.epochs)

    def _parts(self) -> tuple[Examples, Examples]:
        return self.examples.where(~self.validation), self.examples.where(self.validation)

    def _model(self, point: Mapping[str, Any], on_epoch: Any) -> Adapter:
        model = self.spec.create(self.classes, self.seed, {**self.fixed, **point})
        model.on_epoch = on_epoch
        return model

    def _figures(self, labels: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        sensitivity, specificity = self.rates(labels, predicted)
        return {
            "fitness": self.weight * sensitivity + (1 - self.weight) * specificity,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "accuracy": float((labels == predicted).mean()),
        }


def _best(steps: Sequence[Step]) -> dict[str, Any]:
    return max((step.figures for step in steps), key=lambda figures: figures["fitness"])


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, WastebenchError) else repr(error)
