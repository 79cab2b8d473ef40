"""robustness: a run on edited photos, with less data, and on other datasets."""

from dataclasses import dataclass
from functools import partial
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets.balancing import sample_groups
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.evaluation.report.document import Block
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.robustness import robustness_document
from wastebench.evaluation.robustness import (
    Robustness,
    Transfer,
    learning_curve,
    stress,
    training_items,
)
from wastebench.models.contract import Examples
from wastebench.models.registry import find_model
from wastebench.models.saving import load_model
from wastebench.models.training import fit_model
from wastebench.options import RobustnessOptions, as_list
from wastebench.runs.elsewhere import scored_elsewhere
from wastebench.runs.results import reconciled, report_place, scored


@dataclass(frozen=True)
class Stressed(Robustness, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        return list(robustness_document(self).blocks())


@command
def robustness(name: str, **options: Unpack[RobustnessOptions]) -> Stressed:
    """Score a run on edited copies of its test photos, with less data, or on other datasets.

    Args:
        name: The dataset.

    Returns:
        The accuracy under each condition, and the report's paths.
    """
    if (most := options["most"]) < 1:
        raise WastebenchError(f"--most must be 1 or more, not {most}.")
    store, others = Store.open(name), [Store.open(one) for one in as_list(options["on"])]
    if (taxonomy := options["taxonomy"]) is not None and not others:
        raise WastebenchError("--taxonomy goes with --on.")
    run, items, sizes = find_run(store, options["run"]), current_items(store), options["sizes"]
    place = report_place(store, options["out"], "robustness", run.key)
    model = tested_model = load_model(run, model_folder(store, run), trust=options["trust"])
    new_model = partial(find_model(run.model).create, run.classes, run.seed, run.settings)
    edits = not (sizes or others) if options["edits"] is None else options["edits"]

    one = scored(store, found := reconciled(store, run, items))
    tested, notes, conditions, curve = one.tested, list(one.change_notes), [], []
    if run.split.has_folds and (edits or sizes):
        tested = tested[tested["part"] == (first := run.split.parts[0])]
        notes.append(
            "The folds' models are not kept, so these figures are from training anew without "
            f"{first}."
        )
    labels = pd.Index(found.classes).get_indexer(tested["truth"])
    test = Examples(images_of(tested), labels, tested["group"].to_numpy(str))
    if edits:
        if run.split.has_folds:
            fit_model(tested_model := new_model(), *training_items(found, model.uses_validation))
        some = sample_groups(test.labels, test.groups, min(1, most / len(test)), run.seed)
        conditions = stress(tested_model, test.where(some), found.numbers)
    if sizes:
        learnt = training_items(found, model.uses_validation)
        curve = learning_curve(new_model, *learnt, test, found.numbers, run.seed)
    transfers = list(map(Transfer.of, scored_elsewhere(store, run, model, others, taxonomy)))

    result = Robustness(name, run.name, conditions, curve, transfers, notes)
    return Stressed(
        **vars(result), report=write_document(robustness_document(result), result, place)
    )
