"""train: fit a model over the split and write its predictions back."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import console
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import model_folder
from wastebench.evaluation.report.sections.training import training_notes
from wastebench.evaluation.site import SiteResults
from wastebench.models import training
from wastebench.models.earlier import EarlierFit
from wastebench.models.registry import ModelSpec, find_model
from wastebench.models.saving import load_histories, save_run
from wastebench.models.unfinished import Unfinished, find_unfinished, working_on
from wastebench.options import TrainOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.ensemble import combine_runs
from wastebench.runs.site import progress
from wastebench.runs.task import Task, refuse_taken, reuse
from wastebench.startup import database_starting

_SAME_FIT = ("model", "description", "settings", "level", "classes", "seed", "versions", "code")
"""What a run must share with an earlier one, to start from its fit."""


@dataclass(frozen=True)
class Trained:
    dataset: str
    run: str
    model: str
    level: str
    classes: list[str]
    counts: dict[str, int]
    seconds: float
    reused: bool
    """True if this very model had been trained on these very items before."""
    notes: list[str]
    site: SiteResults | None
    """How the site's own test items fare, once `pick --test` has drawn some."""


@command
def train(name: str, **options: Unpack[TrainOptions]) -> Trained:
    """Train a model on the dataset's split, making one if there is none.

    `balance`, `augment` and `epochs` are short for those `settings`. `resume` goes on with the
    latest unfinished training that fits the options given, and recalls the others.
    If the site has test items of its own, the result has their accuracy before and after.

    Args:
        name: The dataset.

    Returns:
        The new run, or an earlier one that was made of the same data, settings and code.
    """
    given, resume, force = given_choices(options), options["resume"], options["force"]
    if resume and force:
        raise WastebenchError("Give --resume or --force, not both.")
    with database_starting():
        choice = None if resume else Choice(**given).checked()
    store = Store.open(name)
    earlier = _to_resume(store, given) if resume else None
    if resume and not earlier:
        ended = [one for one in store.state.runs if options["run"] in (None, one.name)]
        if ended and given.keys() <= {"run"}:
            console.print("No training is unfinished, so there is none to resume.", style="dim")
            return summarise(store, ended[-1], reused=True)
        console.print("No unfinished training fits, so these options start afresh.", style="dim")
    choice = choice or Choice(**(earlier.options if earlier else given)).checked()
    if choice.members is not None:
        return summarise(store, combine_runs(store, choice.members, given, force), reused=False)

    spec, task = find_model(choice.model), Task.of(store, choice.level, choice.classes)
    has_own_settings = "settings" in given and choice.settings != _defaults(spec)
    wanted = task.run(
        choice.run,
        model=choice.model,
        description=spec.create(task.classes, choice.seed, choice.settings).describe(),
        settings=with_bin_contents(choice.settings, task),
        seed=choice.seed,
        set_by_hand=has_own_settings and bool(task.originals["tested"].any()),
    )
    conditions = {
        key: getattr(wanted, key) for key in ("fingerprint", "versions", "code", "description")
    }
    if earlier and earlier.conditions != conditions:
        raise WastebenchError(
            "The items, the split, the code or the libraries have changed since that training "
            "began, so it cannot go on. Train again without --resume."
        )
    # Other people's code may have changed since, without any version saying so.
    may_reuse = (spec.is_ours or earlier is not None) and not force
    with working_on(store.unfinished_folder, asdict(choice), conditions, go_on=may_reuse) as work:
        if may_reuse and (finished := reuse(store, wanted, lambda _: True)):
            return summarise(store, finished, reused=True)
        refuse_taken(store, wanted)
        return summarise(store, _fit(task, spec, wanted, work, force), reused=False)


def summarise(store: Store, run: Run, *, reused: bool) -> Trained:
    notes = training_notes(run, load_histories(model_folder(store, run)))
    facts = (run.name, run.model, run.level, run.classes, run.counts, run.seconds)
    return Trained(store.name, *facts, reused, notes, progress(store, run))


def _to_resume(store: Store, given: Mapping[str, Any]) -> Unfinished | None:
    """None if the options given fit no unfinished training."""
    for earlier in find_unfinished(store.unfinished_folder):
        stored = Choice(**earlier.options)
        try:
            settings = stored.settings | given.get("settings", {})
            if replace(stored, **{**given, "settings": settings}).checked() == stored:
                return earlier
        except WastebenchError:  # The settings are another model's.
            continue
    return None


def with_bin_contents(settings: dict[str, Any], task: Task) -> dict[str, Any]:
    """A model that goes by names has this setting, to be told which classes each bin holds."""
    if task.level != "major" or settings.get("bin_contents") != {}:
        return settings
    bins = task.store.bins(task.originals["label"][task.originals["state"].isna()])
    contents = {bin: sorted(name for name in bins if bins[name] == bin) for bin in task.classes}
    return settings | {"bin_contents": contents}


def _defaults(spec: ModelSpec) -> dict[str, Any] | None:
    with suppress(WastebenchError):  # Some models have a setting that must be given.
        return spec.read_settings({}).model_dump(mode="json")
    return None


def _fit(task: Task, spec: ModelSpec, wanted: Run, work: Unfinished, force: bool) -> Run:
    new_model = partial(spec.create, task.classes, wanted.seed, wanted.settings)
    new_model().check_ready()
    if any(work.folder.rglob("*.safetensors")):
        console.print("Going on from where this training stopped.", style="dim")
    making = [getattr(wanted, key) for key in _SAME_FIT]
    earlier = EarlierFit(task.store.memory, repr([*making, task.store.state.deal]), not force)
    trained = training.train_over_split(
        new_model, task.examples, task.parts, task.learnable, work.folder, earlier
    )

    def save(run: Run, folder: Path) -> None:
        save_run(run, trained.model, trained.histories, trained.held_back, folder)

    timed = replace(wanted, seconds=round(work.seconds_before + time.time() - work.started, 2))
    training.measure_cost(trained.model, task.examples.images[0])
    stem = wanted.model.removeprefix("timm:") if spec.presets else wanted.model.rpartition(":")[2]
    return task.finish(
        timed, stem.replace(":", "-"), trained.probabilities, trained.roles, save, force=force
    )
