"""Searches and sweeps as Optuna studies, in one database that they all learn repeats from."""

import json
import math
import sys
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from optuna.pruners import MedianPruner, NopPruner
from optuna.trial import TrialState

from wastebench.datasets.pixels import hash_content
from wastebench.datasets.process import errors_only
from wastebench.models import parallel
from wastebench.models.tuning.outcomes import COMPLETE, FAILED, PRUNED, Outcome
from wastebench.models.tuning.plans import Plan
from wastebench.models.tuning.sampler import (
    OUTCOME,
    SwarmSampler,
    baseline_guesses,
    baseline_sampler,
    ended_trials,
)
from wastebench.models.tuning.space import Space, rounded, sweep_values
from wastebench.models.tuning.swarms import SWARMS, share_gone
from wastebench.models.tuning.trials import Attempt, Objective, Step

# A search that only comes back to known points has nothing left to try.
_MOST_REPEATS_IN_A_ROW = 150
# TPE learns nothing from a trial that Optuna calls failed, and would keep going back there.
_STATES = {COMPLETE: TrialState.COMPLETE, PRUNED: TrialState.PRUNED, FAILED: TrialState.PRUNED}


class Job(NamedTuple):
    repeat: int
    point: Mapping[str, Any]


class Studies:
    def __init__(self, database: Path, objective: Objective, space: Space) -> None:
        self._storage = optuna.storages.get_storage(f"sqlite:///{database}")
        self._objective, self._space = objective, space
        self._redrawn = cache(objective.redrawn)
        self._ahead: dict[str, Attempt] = {}
        self.known: dict[str, Outcome] = {
            outcome.key: outcome
            for name in optuna.get_all_study_names(self._storage)
            for outcome in _outcomes(optuna.load_study(study_name=name, storage=self._storage))
            if outcome.state == COMPLETE and not outcome.repeated
        }

    def so_far(self, plan: Plan) -> list[Outcome]:
        return _outcomes(self._study(plan.optimizer, plan.repeat, plan.population, plan.prune))

    def trials_left(self, plan: Plan, trial_seconds: float) -> int:
        done = self.so_far(plan)
        if plan.trials:
            return max(0, plan.trials - len(done))
        time_left = (plan.seconds or 0) - sum(one.seconds for one in done)
        return max(0, math.ceil(time_left / max(trial_seconds, 1e-3)))

    def search(self, plan: Plan) -> Iterator[Outcome]:
        """The trials that the plan still allows, as each ends."""
        study = self._study(plan.optimizer, plan.repeat, plan.population, plan.prune)
        if plan.prune:
            study.pruner = MedianPruner(n_startup_trials=4, n_warmup_steps=1)
        outcomes, seed = _outcomes(study), (self._objective.seed, plan.repeat)
        # Pruning judges a point against its own study, so only that study may reuse the verdict.
        stopped = {one.key: one for one in outcomes if one.state != COMPLETE}
        before, started = sum(one.seconds for one in outcomes), time.monotonic()

        def time_gone() -> float:
            return (before + time.monotonic() - started) / plan.seconds if plan.seconds else 0

        def clock(place: int | None = None) -> float:
            done = len(outcomes) if place is None else place
            by_trials = share_gone(done, plan.trials, plan.population) if plan.trials else 0
            return min(1, max(by_trials, time_gone()))

        def likely_next() -> Iterator[Job]:
            places = range(len(outcomes) + 1, plan.trials or sys.maxsize)[: 2 * parallel.slots()]
            guesses = (
                study.sampler.guesses(study, map(clock, places))
                if isinstance(study.sampler, SwarmSampler)
                else baseline_guesses(plan.optimizer, self._space, seed, places)
            )
            yield from (Job(0, rounded(guess)) for guess in guesses)

        if plan.optimizer in SWARMS:
            study.sampler = SwarmSampler(plan.optimizer, self._space, plan.population, seed, clock)
        while not (len(outcomes) >= (plan.trials or math.inf) or time_gone() >= 1):
            last = outcomes[-_MOST_REPEATS_IN_A_ROW:]
            if not plan.trials and sum(one.repeated for one in last) == _MOST_REPEATS_IN_A_ROW:
                return
            if plan.optimizer not in SWARMS:
                study.sampler = baseline_sampler(plan.optimizer, *seed, len(outcomes))
            trial = study.ask(self._space)
            point = rounded({key: trial.params[key] for key in self._space})
            outcomes.append(self._try(study, trial, Job(0, point), likely_next(), stopped))
            yield outcomes[-1]

    def sweep(self, repeats: int) -> Iterator[Outcome]:
        """Each setting's values in turn, with the others left as they are, once for each repeat."""
        study = self._study("sweep")
        jobs = [Job(at, point) for at in range(repeats) for point in sweep_points(self._space)]
        for at, job in enumerate(jobs):
            yield self._try(study, study.ask(), job, jobs[at + 1 :], {})

    def _try(
        self,
        study: optuna.Study,
        trial: optuna.Trial,
        job: Job,
        likely_next: Iterable[Job],
        stopped: dict[str, Outcome],
    ) -> Outcome:
        def should_prune(step: Step) -> bool:
            trial.report(step.figures["fitness"], step.epoch)
            return not step.is_last and trial.should_prune()

        key = self._key(job)
        if earlier := self.known.get(key) or stopped.get(key):
            outcome = replace(earlier, point=dict(job.point), seconds=0, repeated=True)
        else:
            if parallel.slots():
                if key not in self._ahead:
                    self._run_ahead(job, likely_next, stopped)
                outcome = replace(self._ahead.pop(key).judged(should_prune), point=dict(job.point))
            else:
                outcome = self._redrawn(job.repeat).attempt(job.point, should_prune).outcome
            (self.known if outcome.state == COMPLETE else stopped)[key] = outcome
        trial.set_user_attr(OUTCOME, asdict(outcome))
        study.tell(
            trial, outcome.fitness if outcome.state == COMPLETE else None, _STATES[outcome.state]
        )
        return outcome

    def _key(self, job: Job) -> str:
        return self._redrawn(job.repeat).key(job.point)

    def _run_ahead(self, job: Job, likely_next: Iterable[Job], stopped: Container[str]) -> None:
        """Fill the cluster with the trials that will probably be asked for.

        The study still takes them one by one, so it is the study that one machine would make.
        """
        batch, objective = {self._key(job): job}, self._objective
        for guess in likely_next:
            if len(batch) == parallel.slots():
                break
            key = self._key(guess)
            if not (key in self.known or key in stopped or key in self._ahead):
                batch.setdefault(key, guess)

        def attempt(one: Job) -> Attempt:
            return objective.redrawn(one.repeat).attempt(one.point)

        self._ahead.update(zip(batch, parallel.spread(attempt, batch.values()), strict=True))

    def _study(self, optimizer: str, *details: object) -> optuna.Study:
        objective = self._objective
        facts = [list(map(repr, self._space.items())), objective.key({}), details]
        name = f"{optimizer}-{hash_content(json.dumps(facts).encode())[:12]}"
        with errors_only("optuna"):
            study = optuna.create_study(
                storage=self._storage,
                study_name=name,
                direction="maximize",
                pruner=NopPruner(),
                load_if_exists=True,
            )
        for killed in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            self._storage.set_trial_user_attr(killed._trial_id, OUTCOME, None)
            study.tell(killed.number, state=TrialState.FAIL)
        return study


def sweep_points(space: Space) -> list[dict[str, Any]]:
    return [{key: value} for key in space for value in sweep_values(space[key])]


def _outcomes(study: optuna.Study) -> list[Outcome]:
    return [Outcome(**trial.user_attrs[OUTCOME]) for trial in ended_trials(study)]
