"""train: fit a model over the split and write its predictions back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import console
from wastebench.datasets.runs import Run
from wastebench.datasets.splits.plan import check_seed
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import model_folder
from wastebench.evaluation.report.sections.training import training_notes
from wastebench.models import training
from wastebench.models.cluster import takes_ray
from wastebench.models.registry import DEFAULT_MODEL, ENSEMBLE, ModelSpec, find_model
from wastebench.models.saving import load_histories, save_run
from wastebench.models.unfinished import Unfinished, find_unfinished, working_on
from wastebench.runs.ensemble import combine_runs
from wastebench.runs.task import Task, check_naming, refuse_taken, reuse
from wastebench.startup import database_starting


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


@dataclass(frozen=True)
class Options:
    model: str = DEFAULT_MODEL
    run: str | None = None
    level: str = "class"
    classes: list[str] | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def members(self) -> list[str] | None:
        """The runs to average, if the model is an ensemble of them."""
        family, colon, runs = self.model.partition(":")
        return runs.split(",") if family == ENSEMBLE and colon else None

    def checked(self) -> "Options":
        """With every setting spelt out, once all that can be checked without the data has been."""
        check_seed(self.seed)
        check_naming(self.run, self.level)
        if self.members is not None:
            return self
        recipe = find_model(self.model)
        settings = recipe.read_settings(self.settings).model_dump(mode="json")
        return replace(self, model=recipe.name, settings=settings)


@takes_ray
def train(
    name: str,
    *,
    model: str | None = None,
    run: str | None = None,
    level: str | None = None,
    classes: Sequence[str] | None = None,
    seed: int | None = None,
    balance: str | None = None,
    augment: str | Path | None = None,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    ray: str | None = None,
) -> Trained:
    """Train `model`, by default the probe, on the dataset's split, making one if there is none.

    `level="major"` trains on the four bins, and `classes` on only those named. `run` names the
    result; by default it is named after the model. `balance`, `augment` and `epochs` are short for
    those `settings`. `resume` goes on with the latest unfinished training that fits the options
    given, and recalls the others.
    """
    given = given_options(
        {"model": model, "run": run, "level": level, "classes": classes, "seed": seed},
        {"balance": balance, "augment": augment, "epochs": epochs},
        settings,
    )
    with database_starting():
        options = None if resume else Options(**given).checked()
    store = Store.open(name)
    earlier = _to_resume(store, given) if resume else None
    if resume and not earlier:
        ended = [one for one in store.state.runs if run in (None, one.name)]
        if ended and given.keys() <= {"run"}:
            console.print("No training is unfinished, so there is none to resume.", style="dim")
            return summarise(store, ended[-1], reused=True)
        console.print("No unfinished training fits, so these options start afresh.", style="dim")
    options = options or Options(**(earlier.options if earlier else given)).checked()
    if options.members is not None:
        return summarise(store, combine_runs(store, options.members, given), reused=False)

    recipe, task = find_model(options.model), Task.of(store, options.level, options.classes)
    new_model = partial(recipe.create, task.classes, options.seed, options.settings)
    wanted = task.record(
        options.run,
        model=options.model,
        description=new_model().describe(),
        settings=options.settings,
        seed=options.seed,
    )
    conditions = {key: getattr(wanted, key) for key in ("fingerprint", "versions", "description")}
    if earlier and earlier.conditions != conditions:
        raise WastebenchError(
            "The items, the split or the libraries have changed since that training began, so it "
            "cannot go on. Train again without --resume."
        )
    # Other people's code may have changed since, without any version saying so.
    is_same_code = recipe.is_ours or earlier is not None
    with working_on(
        store.unfinished_folder, asdict(options), conditions, go_on=is_same_code
    ) as work:
        if is_same_code and (finished := reuse(store, wanted, lambda _: True)):
            return summarise(store, finished, reused=True)
        refuse_taken(store, wanted)
        return summarise(store, _fit(task, recipe, wanted, work), reused=False)


def given_options(
    options: Mapping[str, Any], shorthands: Mapping[str, Any], settings: Mapping[str, Any] | None
) -> dict[str, Any]:
    """The fields of `Options` that the user gave."""
    short = {key: value for key, value in shorthands.items() if value is not None}
    if twice := sorted(short.keys() & (settings or {}).keys()):
        raise WastebenchError(f"Give --{twice[0]} or --set {twice[0]}, not both.")
    merged = {**(settings or {}), **short}
    given = {key: value for key, value in options.items() if value is not None}
    if "classes" in given:
        given["classes"] = list(given["classes"])
    plain = {key: str(one) if isinstance(one, Path) else one for key, one in merged.items()}
    return given | ({"settings": plain} if plain else {})


def summarise(store: Store, run: Run, *, reused: bool) -> Trained:
    notes = training_notes(run, load_histories(model_folder(store, run)))
    facts = (run.name, run.model, run.level, run.classes, run.counts, run.seconds)
    return Trained(store.name, *facts, reused, notes)


def _to_resume(store: Store, given: Mapping[str, Any]) -> Unfinished | None:
    """None if the options given fit no unfinished training."""
    for earlier in find_unfinished(store.unfinished_folder):
        stored = Options(**earlier.options)
        try:
            settings = stored.settings | given.get("settings", {})
            if replace(stored, **{**given, "settings": settings}).checked() == stored:
                return earlier
        except WastebenchError:  # The settings are another model's.
            continue
    return None


def _fit(task: Task, recipe: ModelSpec, wanted: Run, work: Unfinished) -> Run:
    new_model = partial(recipe.create, task.classes, wanted.seed, wanted.settings)
    new_model().check_ready()
    if any(work.folder.rglob("*.safetensors")):
        console.print("Going on from where this training stopped.", style="dim")
    trained = training.train_over_split(
        new_model, task.examples, task.parts, task.learnable, work.folder
    )

    def save(run: Run, folder: Path) -> None:
        save_run(run, trained.model, trained.histories, trained.held_back, folder)

    timed = replace(wanted, seconds=round(work.seconds_before + time.time() - work.started, 2))
    training.measure_cost(trained.model, task.examples.images[0])
    stem = wanted.model.removeprefix("timm:") if recipe.presets else wanted.model.rpartition(":")[2]
    return task.finish(timed, stem.replace(":", "-"), trained.probabilities, trained.roles, save)
