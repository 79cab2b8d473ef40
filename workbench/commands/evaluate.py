"""evaluate: a run's figures on the items that it held out."""

from typing import Unpack

from wastebench.command import command
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.scoring import Evaluation
from wastebench.options import OldRun
from wastebench.runs.results import publish, scored


@command
def evaluate(name: str, **options: Unpack[OldRun]) -> Evaluation:
    """Score a run against the labels as they are now.

    Args:
        name: The dataset.

    Returns:
        Its figures, with the figure as trained and a count of all that has changed since.
    """
    store = Store.open(name)
    return scored(store, publish(store, find_run(store, options["run"]))).evaluation
