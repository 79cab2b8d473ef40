"""tune: search a model's settings, on training and validation items only."""

import inspect
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import only_one
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import note_tuning
from wastebench.evaluation.report.document import slug
from wastebench.evaluation.report.files import write_document
from wastebench.evaluation.report.tuning import tuning_document
from wastebench.evaluation.study import Study
from wastebench.evaluation.tuning import Estimate, Tuning
from wastebench.models.provenance import training_digest
from wastebench.models.registry import ModelSpec, find_model
from wastebench.models.training import learning_items
from wastebench.models.tuning.studies import Studies
from wastebench.options import TuneOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place
from wastebench.runs.task import Task

_OF_THE_STUDY = (
    "space",
    "optimizers",
    "trials",
    "time",
    "repeats",
    "population",
    "weight",
    "sweep",
    "prune",
)


@command
def tune(
    name: str,
    *,
    on_estimate: Callable[[Estimate], object] | None = None,
    **options: Unpack[TuneOptions],
) -> Tuning:
    """Search for a model's best settings, on training and validation items only.

    The same call again goes on from where it stopped, or to a larger budget.

    Args:
        name: The dataset.
        on_estimate: Is told how long the search will take, before it starts.

    Returns:
        The best settings, every trial, and the report's path.
    """
    choice = Choice(**given_choices(options))
    if choice.checked().members is not None:
        raise WastebenchError("An ensemble of runs has nothing to tune. Tune one of its models.")
    spec = find_model(choice.model)
    study = Study(spec, choice.settings, **{key: options[key] for key in _OF_THE_STUDY})  # type: ignore[literal-required]

    store = Store.open(name)
    task = Task.of(store, choice.level, choice.classes)
    if task.plan.has_folds:
        raise WastebenchError(
            "Under folds every item is a test item, and tuning may see none. Split with a test "
            f"part first, as in `wastebench split {shlex.quote(name)} --ratio 70/15/15`."
        )
    train, validation = learning_items(task.examples, task.parts, task.learnable, True, choice.seed)
    seen = train | validation
    objective = study.objective(
        task.classes, task.examples.where(seen), validation[seen], choice.seed
    )
    place = report_place(store, options["out"], "tuning", f"tuning-{slug(spec.name)}")
    database = _database(task, spec)
    with only_one(
        database.with_suffix(".lock"), "Another command is tuning this model. Wait for it."
    ):
        studies = Studies(database, objective, study.ranges)
        estimate = study.estimate(studies, objective)
        if options["estimate_only"]:
            return Tuning(estimate)
        if on_estimate:
            on_estimate(estimate)
        with store.editing():
            note_tuning(store, task.rows["picture"][seen])
        searches, sweep = study.run(studies, estimate.trials)
    again = ["wastebench", "train", name, "--model", spec.name, *choice.as_words()]
    tuned = study.summarise(name, objective, searches, sweep, again)
    return Tuning(estimate, tuned, write_document(tuning_document(tuned), tuned, place).html)


def _database(task: Task, spec: ModelSpec) -> Path:
    """One for each model and state of the data, so that no stale trial is ever reused."""
    own_code = "" if spec.is_ours else Path(inspect.getfile(spec.adapter)).read_text("utf-8")
    facts = json.dumps([spec.name, task.fingerprint, task.classes, training_digest(), own_code])
    return task.store.folder / "studies" / f"{hash_content(facts.encode())[:16]}.db"
