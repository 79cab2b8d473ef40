"""A search for a model's settings, from its options to its summary. It needs no database."""

import math
import shlex
import time as clock
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.progress import track
from wastebench.evaluation import tuning
from wastebench.evaluation.metrics import macro_rates
from wastebench.evaluation.tuning import Estimate, Search, Tuned
from wastebench.models.contract import Examples
from wastebench.models.registry import ModelSpec
from wastebench.models.tuning.outcomes import COMPLETE, Outcome
from wastebench.models.tuning.plans import make_plans, read_seconds
from wastebench.models.tuning.space import decode, read_space, rounded
from wastebench.models.tuning.studies import Studies, sweep_points
from wastebench.models.tuning.trials import Objective

_REPEATS = 6


class Study:
    """Checks its options at once, before any data is read.

    Args:
        spec: The model.
        settings: Those that stay fixed.
        space: The ranges to search, as they are typed. With none, the model's own.
        optimizers: Their names.
        trials: For each run of an optimiser.
        time: A limit for the whole.
        repeats: Runs of each optimiser, or of the sweep.
        population: A swarm's size.
        weight: Sensitivity's share of the fitness.
        sweep: Vary one setting at a time instead.
        prune: Stop poor trials early.
    """

    def __init__(
        self,
        spec: ModelSpec,
        settings: Mapping[str, Any],
        *,
        space: Sequence[str] | None,
        optimizers: Sequence[str],
        trials: int | None,
        time: str | float | None,
        repeats: int | None,
        population: int | None,
        weight: float,
        sweep: bool,
        prune: bool,
    ) -> None:
        own = [text for text in spec.adapter.search_space if text.split("=")[0] not in settings]
        self.spec, self.weight, self.is_sweep = spec, weight, sweep
        self.space, self.fixed = list(space or own), {**spec.adapter.search_settings, **settings}
        self.ranges = read_space(self.space, spec, self.fixed)
        seconds = None if time is None else read_seconds(time)
        if twice := self.ranges.keys() & settings.keys():
            raise WastebenchError(
                f"{listing(twice)} is both fixed and searched. Drop one of the two."
            )
        if not 0 <= weight <= 1:
            raise WastebenchError(f"--weight is sensitivity's share, from 0 to 1, not {weight}.")
        if repeats is None:
            repeats = _REPEATS if sweep or len(optimizers) > 1 or "all" in optimizers else 1
        if trials is None and (seconds is None or sweep):
            trials = spec.adapter.search_trials
        self.repeats, self.seconds = repeats, seconds or math.inf
        limit = None if sweep else seconds
        self.plans = make_plans(optimizers, repeats, population, prune, trials, limit)

    def objective(
        self, classes: list[str], examples: Examples, validation: np.ndarray, seed: int
    ) -> Objective:
        """What the trials are scored by. `validation` masks the `examples` that score them."""
        if len(np.unique(examples.labels[validation])) < 2:
            raise WastebenchError(
                "Tuning needs validation items of two classes or more. Add photos."
            )
        self.spec.create(classes, seed, self.fixed).check_ready()
        return Objective(
            self.spec, classes, self.fixed, seed, examples, validation, macro_rates, self.weight
        )

    def estimate(self, studies: Studies, objective: Objective) -> Estimate:
        ranges = self.ranges
        timed = [one.seconds for one in studies.known.values() if one.point.keys() <= ranges.keys()]
        typical = [
            rounded(decode(ranges, np.full(len(ranges), at))) for at in (0, -0.5, 0.5, -1, 1)
        ]
        each = float(np.median(timed)) if timed else objective.estimate_seconds(typical)
        if self.is_sweep:
            count = self.repeats * len(sweep_points(ranges))
        else:
            count = sum(studies.trials_left(plan, each) for plan in self.plans)
        return Estimate(count, round(each, 2), round(min(count * each, self.seconds), 1))

    def run(self, studies: Studies, count: int) -> tuple[list[Search], list[Outcome]]:
        """Each optimiser's searches so far, or else the sweep's trials."""
        deadline, ended = clock.monotonic() + self.seconds, []
        searching = chain.from_iterable(map(studies.search, self.plans))
        for outcome in track(
            studies.sweep(self.repeats) if self.is_sweep else searching, "Trials", count
        ):
            ended.append(outcome)
            if clock.monotonic() > deadline:
                break
        if self.is_sweep:
            return [], ended
        found = [(plan, studies.so_far(plan)[: plan.trials]) for plan in self.plans]
        return [
            Search(plan.optimizer, plan.repeat, done, len(done) == (plan.trials or len(done)))
            for plan, done in found
            if done
        ], []

    def summarise(
        self,
        dataset: str,
        objective: Objective,
        searches: list[Search],
        sweep: list[Outcome],
        train: list[str],
    ) -> Tuned:
        """`train` is the command that trains the model, to which the best settings are added."""
        trials = sweep or [one for search in searches for one in search.trials]
        complete = [one for one in trials if one.state == COMPLETE]
        failed = [one for one in trials if one.error]
        if not complete:
            raise WastebenchError(f"Every trial failed. The first said: {failed[0].error}")
        best = (
            tuning.best_of_sweep(sweep)
            if sweep
            else max(complete, key=lambda one: one.fitness or 0)
        )
        words = [
            *train,
            *(word for key, one in best.point.items() for word in ("--set", f"{key}={one}")),
        ]
        cut = sum(not search.finished for search in searches)
        notes = [
            failed and f"{counted(len(failed), 'trial')} failed. The first said: {failed[0].error}",
            cut
            and f"The time ran out in {counted(cut, 'run')}. The same command goes on from there.",
        ]
        ranked, effects = tuning.standings(searches), tuning.effects(sweep)
        return tuning.Tuned(
            dataset=dataset,
            model=self.spec.name,
            space=self.space,
            fixed={key: str(value) for key, value in objective.fixed.items()},
            weight=objective.weight,
            train_count=int((~objective.validation).sum()),
            validation_count=int(objective.validation.sum()),
            best=best,
            command=shlex.join(words),
            searches=searches,
            standings=ranked,
            duels=tuning.duels(ranked),
            sweep=sweep,
            effects=effects,
            between_settings=tuning.between_settings(effects),
            seconds=round(sum(one.seconds for one in trials), 1),
            notes=[note for note in notes if note],
        )
