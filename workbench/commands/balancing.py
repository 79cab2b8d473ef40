"""balancing: whether class weights, ROS or SMOTE help, over several seeds."""

import shlex
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from wastebench.command import command
from wastebench.datasets.balancing import small_class_notes
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import counts
from wastebench.datasets.splits.plan import check_seed
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import note_tuning
from wastebench.evaluation.balancing import METHODS, NONE, Balancing, try_methods
from wastebench.evaluation.report.balancing import balancing_document, balancing_summary, verdict
from wastebench.evaluation.report.document import Block
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.models.contract import Adapter
from wastebench.models.registry import find_model
from wastebench.models.training import learning_items, tested_items
from wastebench.options import BalancingOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place
from wastebench.runs.task import Task

_UNDER_FOLDS = (
    "Under folds every item is a test item, so test items made this choice, and a run that follows "
    "it scores a little too high. To keep the two apart, split with --ratio first."
)
_ONLY_ROS = "This model cannot take class weights or SMOTE, so only ROS was tried."


@dataclass(frozen=True)
class Balanced(Balancing, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        return balancing_summary(self)


@command
def balancing(name: str, **options: Unpack[BalancingOptions]) -> Balanced:
    """Compare no balancing, class weights, ROS and SMOTE over seeds, and say which to use.

    Training and validation items choose. The test items are scored beside them, and have no say.
    No run is stored.

    Args:
        name: The dataset.

    Returns:
        The verdict, each method's figures and paired tests, and the report's paths.
    """
    choice = Choice(**given_choices(options))
    seeds = _checked_seeds(choice, options["seeds"])
    spec, store = find_model(choice.model), Store.open(name)
    place = report_place(store, options["out"], "balancing", "balancing")
    task = Task.of(store, choice.level, choice.classes)

    def new_model(method: str, seed: int) -> Adapter:
        return spec.create(task.classes, seed, {**choice.settings, "balance": method})

    model = new_model(NONE, choice.seed)
    model.check_ready()
    masks = learning_items(task.examples, task.parts, task.learnable, False, choice.seed)
    train, validation = masks
    tested = tested_items(task.parts, task.learnable) & task.learnable
    choosing, test = try_methods(
        new_model,
        METHODS if model.balances else (NONE, "ros"),
        seeds,
        *map(task.examples.where, (train, validation, tested & ~train & ~validation)),
    )
    # Later runs' reports say which items had a hand in their settings.
    with store.editing():
        note_tuning(store, task.rows["picture"][np.logical_or(*masks)])
        task.note_tested(tested)

    sizes, best = counts(task.rows["label"][train]), choosing.best()
    notes = [_UNDER_FOLDS] * task.plan.has_folds
    if model.balances:
        notes += small_class_notes("smote", list(sizes.values()), list(sizes))
    else:
        notes.append(_ONLY_ROS)
    again = ["wastebench", "train", name, "--model", spec.name, *choice.as_words()]
    result = Balancing(
        dataset=store.name,
        model=model.describe(),
        seeds=seeds,
        training_counts=sizes,
        best=best,
        verdict=verdict(choosing, test),
        choosing=choosing,
        test=test,
        command=shlex.join([*again, "--balance", best]),
        notes=notes,
    )
    written = write_document(balancing_document(result), result, place)
    return Balanced(**vars(result), report=written)


def _checked_seeds(choice: Choice, count: int) -> list[int]:
    """The seeds to try, once the choice is known to be one that can be compared."""
    if choice.checked().members is not None:
        raise WastebenchError("An ensemble of runs is not trained. Give one of its models.")
    if "balance" in choice.settings:
        raise WastebenchError("Every way of balancing is tried, so leave out --set balance.")
    if count < 1:
        raise WastebenchError(f"--seeds must be 1 or more, not {count}.")
    check_seed(choice.seed + count - 1)
    return list(range(choice.seed, choice.seed + count))
