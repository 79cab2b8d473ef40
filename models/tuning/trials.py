"""Trying one point: a fit on training items, scored on validation items. It sees no others."""

import gc
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import hash_content
from wastebench.models.contract import Adapter, Examples
from wastebench.models.history import Epoch
from wastebench.models.registry import Recipe
from wastebench.models.training import carve_validation, fit_model
from wastebench.models.tuning.outcomes import COMPLETE, FAILED, PRUNED, Outcome

Rates = Callable[[np.ndarray, np.ndarray], tuple[float, float]]
"""From true and predicted classes, to macro sensitivity and specificity."""

_LEAST_TIMED = 64
_BRIEF = {"epochs": 2, "balance": "none", "more_per_class": 0, "patience": 0, "compile": False}


@dataclass(frozen=True)
class Objective:
    recipe: Recipe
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
            settings = self.recipe.read_settings({**self.fixed, **point}).model_dump(mode="json")
        except WastebenchError:
            settings = {**self.fixed, **point}
        facts = json.dumps([settings, self.seed, self.weight], sort_keys=True, default=str)
        return hash_content(facts.encode() + self.validation.tobytes())[:20]

    def attempt(self, point: Mapping[str, Any], trial: optuna.Trial) -> Outcome:
        """A pruned trial counts as its best epoch, and a failed one has no fitness."""
        train, validation = self._parts()
        started, epochs = time.perf_counter(), []

        def on_epoch(epoch: Epoch, predicted: np.ndarray) -> None:
            epochs.append(self._figures(validation.labels, predicted))
            trial.report(epochs[-1]["fitness"], epoch.number)
            if epoch.number < model.settings.epochs and trial.should_prune():
                raise optuna.TrialPruned

        figures: dict[str, Any]
        try:
            model = self._model(point, on_epoch)
            fit_model(model, train, validation)
            predicted = model.probabilities(validation.images).argmax(axis=1)
            state, figures = COMPLETE, self._figures(validation.labels, predicted)
        except optuna.TrialPruned:
            state, figures = PRUNED, max(epochs, key=lambda one: one["fitness"])
        except Exception as error:  # Whatever one point does, the others deserve their turn.
            state, figures = FAILED, {"error": _cause(error)}
        if epochs:
            # A network's optimizer holds cycles, and with them gigabytes.
            gc.collect()
        seconds = round(time.perf_counter() - started, 3)
        return Outcome(dict(point), self.key(point), state, seconds, **figures)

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
        for _ in range(2 if self.recipe.is_ours else 1):
            started = time.perf_counter()
            fit_model(model := self._model(point, None), train, validation)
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
        model = self.recipe.create(self.classes, self.seed, {**self.fixed, **point})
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


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, WastebenchError) else repr(error)
