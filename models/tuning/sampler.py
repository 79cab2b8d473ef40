"""The optimisers, as Optuna samplers. All are functions of their seed and the trials so far."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from optuna import Study, create_study
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial

from wastebench.models.tuning.space import Space, decode
from wastebench.models.tuning.swarms import SWARMS, Swarm, search

OPTIMIZERS = (*SWARMS, "random", "tpe")
OUTCOME = "outcome"
"""The attribute of a trial that has ended. One that a kill cut short lacks it."""
_CLOCK = "clock"
_WORST = -1.0
_TPE_STARTUP = 10


def ended_trials(study: Study) -> list[FrozenTrial]:
    return [
        trial
        for trial in study.get_trials(deepcopy=False)
        if trial.user_attrs.get(OUTCOME) and trial.state.is_finished()
    ]


def baseline_sampler(name: str, *key: int) -> BaseSampler:
    """For one trial. Seeding each by its place lets a resumed study go on as it would have."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    return (
        RandomSampler(seed)
        if name == "random"
        else TPESampler(n_startup_trials=_TPE_STARTUP, seed=seed)
    )


def baseline_guesses(
    name: str, space: Space, seed: tuple[int, ...], places: Iterable[int]
) -> Iterator[dict[str, Any]]:
    """The points of the trials at those `places`, as far as they owe nothing to earlier ones."""
    for place in places:
        if name == "random" or place < _TPE_STARTUP:
            yield create_study(sampler=baseline_sampler(name, *seed, place)).ask(space).params


class SwarmSampler(BaseSampler):
    """It keeps no state of its own in the study: a new one replays the trials to catch up."""

    def __init__(
        self, name: str, space: Space, size: int, seed: tuple[int, ...], clock: Callable[[], float]
    ) -> None:
        self._space, self._live_clock = space, clock
        self._afresh = partial(SwarmSampler, name, space, size, seed, clock)
        self._now, self._told = 0.0, 0
        swarm = Swarm(size, len(space), np.random.default_rng(seed))
        self._search = search(name, swarm, lambda: self._now)
        self._point = next(self._search)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Space:
        return self._space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Space
    ) -> dict[str, Any]:
        now = self._live_clock()
        self._catch_up(study, now)
        study._storage.set_trial_user_attr(trial._trial_id, _CLOCK, now)
        return decode(self._space, self._point)

    def guesses(self, study: Study, clocks: Iterable[float]) -> Iterator[dict[str, Any]]:
        """The points after the present one, should none of them turn out better."""
        twin = self._afresh()
        twin._catch_up(study, self._now)
        for now in clocks:
            twin._now = now
            yield decode(self._space, twin._search.send(_WORST))

    def _catch_up(self, study: Study, now: float) -> None:
        ended = ended_trials(study)
        # Earlier points were chosen by the clock of their day, whatever the budget is now.
        clocks = [*(one.user_attrs[_CLOCK] for one in ended), now]
        for at in range(self._told, len(ended)):
            self._now = clocks[at + 1]
            fitness = ended[at].user_attrs[OUTCOME]["fitness"]
            self._point = self._search.send(_WORST if fitness is None else fitness)
        self._told = len(ended)

    def sample_independent(self, study: Study, trial: FrozenTrial, *_: Any) -> Any:
        raise AssertionError("A swarm samples all its settings together.")
