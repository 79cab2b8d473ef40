"""evaluate: a run's figures on the items that it held out, or on another dataset."""

from dataclasses import replace
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.evaluation.gates import Demands
from wastebench.evaluation.scoring import Evaluation
from wastebench.models.saving import load_model
from wastebench.options import EvaluateOptions
from wastebench.runs.results import publish, scored
from wastebench.runs.site import progress


@command
def evaluate(name: str, **options: Unpack[EvaluateOptions]) -> Evaluation:
    """Score a run against the labels as they are now, or on another dataset.

    A gate that fails raises no error. Read `passed`, and `gates` for the reasons.

    Args:
        name: The dataset.

    Returns:
        Its figures, with the figure as trained and a count of all that has changed since. With
        `on`, it also has `on`, `level`, `matched`, `unmatched`, `shared` and `shared_names`.
    """
    demands, other = Demands.read(options["min_accuracy"], options["min_recall"]), options["on"]
    if other is None and options["taxonomy"] is not None:
        raise WastebenchError("--taxonomy goes with --on. Else use `wastebench taxonomy`.")
    store = Store.open(name)
    run = find_run(store, options["run"])
    if other is None:
        found = scored(store, publish(store, run)).evaluation
        return replace(found, site=progress(store, run)).held_to(demands)
    # It brings in the audit's libraries, which a plain evaluation does without.
    from wastebench.runs.elsewhere import scored_elsewhere

    others = [Store.open(other)]
    model = load_model(run, model_folder(store, run), trust=options["trust"])
    return scored_elsewhere(store, run, model, others, options["taxonomy"])[0].held_to(demands)
