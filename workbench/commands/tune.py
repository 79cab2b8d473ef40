"""tune: search a model's settings, on training and validation items only."""

import inspect
import json
import math
import shlex
import time as clock
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.home import only_one
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.progress import track
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import note_tuning
from wastebench.evaluation import tuning
from wastebench.evaluation.metrics import macro_rates
from wastebench.evaluation.report.document import slug
from wastebench.evaluation.report.files import write_document
from wastebench.evaluation.report.tuning import tuning_document
from wastebench.evaluation.tuning import Estimate, Search, Tuned, Tuning
from wastebench.models.registry import find_model
from wastebench.models.training import has_folds, learning_items
from wastebench.models.tuning.outcomes import COMPLETE, Outcome
from wastebench.models.tuning.plans import Plan, make_plans, read_seconds
from wastebench.models.tuning.space import decode, read_space, rounded
from wastebench.models.tuning.studies import Studies, sweep_points
from wastebench.models.tuning.trials import Objective
from wastebench.options import TuneOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place
from wastebench.runs.task import Task

_REPEATS = 6


@command
def tune(
    name: str,
    *,
    on_estimate: Callable[[Estimate], object] | None = None,
    **given: Unpack[TuneOptions],
) -> Tuning:
    """Search for a model's best settings, on training and validation items only.

    The same call again goes on from where it stopped, or to a larger budget.

    Args:
        name: The dataset.
        on_estimate: Is told how long the search will take, before it starts.

    Returns:
        The best settings, every trial, and the report's path.
    """
    choice = Choice(**given_choices(given))
    options = replace(choice.checked(), settings=choice.settings)
    space, optimizers, weight, sweep = (
        given["space"],
        given["optimizers"],
        given["weight"],
        given["sweep"],
    )
    trials, time, repeats = given["trials"], given["time"], given["repeats"]
    if options.members is not None:
        raise WastebenchError("An ensemble of runs has nothing to tune. Tune one of its models.")
    recipe = find_model(options.model)
    own = [
        text for text in recipe.adapter.search_space if text.split("=")[0] not in options.settings
    ]
    typed, fixed = list(space or own), {**recipe.adapter.search_settings, **options.settings}
    ranges, seconds = read_space(typed, recipe, fixed), None if time is None else read_seconds(time)
    if twice := ranges.keys() & options.settings.keys():
        raise WastebenchError(f"{listing(twice)} is both fixed and searched. Drop one of the two.")
    if not 0 <= weight <= 1:
        raise WastebenchError(f"--weight is sensitivity's share, from 0 to 1, not {weight}.")
    repeats = (
        (_REPEATS if sweep or len(optimizers) > 1 or "all" in optimizers else 1)
        if repeats is None
        else repeats
    )
    if trials is None and (seconds is None or sweep):
        trials = recipe.adapter.search_trials
    plans = make_plans(
        optimizers, repeats, given["population"], given["prune"], trials, None if sweep else seconds
    )

    store = Store.open(name)
    task = Task.of(store, options.level, options.classes)
    objective = _objective(task, options, fixed, weight)
    place = report_place(store, given["out"], "tuning", f"tuning-{slug(recipe.name)}")
    typical = [rounded(decode(ranges, np.full(len(ranges), at))) for at in (0, -0.5, 0.5, -1, 1)]
    recipe.create(task.classes, options.seed, fixed).check_ready()
    with _database(task, options) as database:
        studies = Studies(database, objective, ranges)
        timed = [one.seconds for one in studies.known.values() if one.point.keys() <= ranges.keys()]
        each = float(np.median(timed)) if timed else objective.estimate_seconds(typical)
        count = (
            repeats * len(sweep_points(ranges))
            if sweep
            else sum(studies.trials_left(plan, each) for plan in plans)
        )
        estimate = Estimate(count, round(each, 2), round(min(count * each, seconds or math.inf), 1))
        if given["estimate_only"]:
            return Tuning(estimate)
        if on_estimate:
            on_estimate(estimate)
        with store.editing():
            seen = task.rows["content_hash"].isin(
                [one.content_hash for one in objective.examples.images]
            )
            note_tuning(store, task.rows["picture"][seen])
        deadline = clock.monotonic() + (seconds or math.inf)
        steps = studies.sweep(repeats) if sweep else chain.from_iterable(map(studies.search, plans))
        ended = list(_until(deadline, track(steps, "Trials", count)))
        searches = [] if sweep else _searches(studies, plans)
    tuned = _summarise(name, options, objective, typed, searches, ended if sweep else [])
    return Tuning(estimate, tuned, write_document(tuning_document(tuned), tuned, place).html)


def _objective(task: Task, options: Choice, fixed: Mapping[str, Any], weight: float) -> Objective:
    if has_folds(task.parts):
        raise WastebenchError(
            "Under folds every item is a test item, and tuning may see none. Split with a test "
            f"part first, as in `wastebench split {shlex.quote(task.store.name)} --ratio 70/15/15`."
        )
    train, validation = learning_items(
        task.examples, task.parts, task.learnable, True, options.seed
    )
    examples, validation = task.examples.where(train | validation), validation[train | validation]
    if len(np.unique(examples.labels[validation])) < 2:
        raise WastebenchError("Tuning needs validation items of two classes or more. Add photos.")

    recipe = find_model(options.model)
    return Objective(
        recipe, task.classes, fixed, options.seed, examples, validation, macro_rates, weight
    )


@contextmanager
def _database(task: Task, options: Choice) -> Iterator[Path]:
    """One for each model and state of the data, so that no stale trial is ever reused."""
    recipe = find_model(options.model)
    record = task.run(None, model=options.model, description="", settings={}, seed=0)
    code = "" if recipe.is_ours else Path(inspect.getfile(recipe.adapter)).read_text("utf-8")
    facts = json.dumps(
        [record.model, record.fingerprint, record.classes, record.versions, record.code, code]
    )
    path = task.store.folder / "studies" / f"{hash_content(facts.encode())[:16]}.db"
    with only_one(path.with_suffix(".lock"), "Another command is tuning this model. Wait for it."):
        yield path


def _until(deadline: float, steps: Iterator[Outcome]) -> Iterator[Outcome]:
    for step in steps:
        yield step
        if clock.monotonic() > deadline:
            return


def _searches(studies: Studies, plans: Sequence[Plan]) -> list[Search]:
    found = [(plan, studies.so_far(plan)[: plan.trials]) for plan in plans]
    return [
        Search(plan.optimizer, plan.repeat, done, len(done) == (plan.trials or len(done)))
        for plan, done in found
        if done
    ]


def _summarise(
    name: str,
    options: Choice,
    objective: Objective,
    space: list[str],
    searches: list[Search],
    sweep: list[Outcome],
) -> Tuned:
    trials = sweep or [one for search in searches for one in search.trials]
    complete, failed = (
        [one for one in trials if one.state == COMPLETE],
        [one for one in trials if one.error],
    )
    if not complete:
        raise WastebenchError(f"Every trial failed. The first said: {failed[0].error}")
    best = tuning.best_of_sweep(sweep) if sweep else max(complete, key=lambda one: one.fitness or 0)
    words = ["wastebench", "train", name, "--model", options.model]
    words += ["--level", options.level] * (options.level != "class")
    words += ["--classes", ",".join(options.classes or [])] * bool(options.classes)
    words += ["--seed", str(options.seed)] * bool(options.seed)
    for key, value in (options.settings | best.point).items():
        words += ["--set", f"{key}={value}"]
    cut = sum(not search.finished for search in searches)
    notes = [
        failed and f"{counted(len(failed), 'trial')} failed. The first said: {failed[0].error}",
        cut and f"The time ran out in {counted(cut, 'run')}. The same command goes on from there.",
    ]
    ranked, effects = tuning.standings(searches), tuning.effects(sweep)
    return tuning.Tuned(
        dataset=name,
        model=options.model,
        space=space,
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
