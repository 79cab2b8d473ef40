"""import-predictions: a run from predictions that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wastebench.commands.train import Trained, summarise
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.runs import IMPORTED, TESTED, VALIDATED
from wastebench.datasets.splits.plan import VAL
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.predictions import read_predictions_file
from wastebench.ingest.split_names import split_named
from wastebench.models.training import tested_items
from wastebench.runs.task import Task, check_naming, refuse_taken


def import_predictions(
    name: str,
    file: str | Path,
    *,
    run: str | None = None,
    column: str | None = None,
    level: str = "class",
    classes: Sequence[str] | None = None,
) -> Trained:
    """Make a run of a CSV or Parquet file, which must answer every test item of the present split.

    It has a `path` column, a `box` column if items are boxes, and either a probability for each
    class or the predicted class, with or without a `confidence`. `column` names the one that holds
    the predicted class.
    """
    check_naming(run, level)
    path = Path(file).expanduser().absolute()
    store = Store.open(name)
    if store.state.split is None:
        raise WastebenchError(
            f"'{name}' has no split to say which items were held out. Run `wastebench split`, and "
            "train elsewhere on what `wastebench export` gives."
        )
    task = Task.of(store, level, classes)
    found = read_predictions_file(path, store.items(), task.classes, column)
    items, tested = task.items, tested_items(task.parts, task.learnable)
    stated = (
        found.parts.reindex(items.index).dropna().map(lambda one: split_named(one) or fold(one))
    )
    if len(moved := stated.index[stated != items["last_split"][stated.index]]):
        raise WastebenchError(
            f"{path} was made under another split: it puts {listing(items['name'][moved], 3)} in "
            "other parts. Its model may have trained on today's test items, so train it again."
        )
    probabilities = found.probabilities.reindex(items.index).to_numpy(float)
    answered = ~np.isnan(probabilities).any(axis=1)
    # Leaving out the hard ones would raise the accuracy.
    if len(lacking := items["name"][tested & task.learnable & ~answered]):
        strays = (
            f" No single item matches {listing(found.unmatched, 3)}." if found.unmatched else ""
        )
        raise WastebenchError(
            f"{path} has no prediction for {counted(len(lacking), 'test item')}, such as "
            f"{listing(lacking[:3])}. Every test item needs one.{strays}"
        )
    roles = np.full(len(items), None, dtype=object)
    roles[answered & (task.parts == VAL)] = VALIDATED
    roles[answered & tested] = TESTED
    record = task.record(
        run,
        model=IMPORTED,
        description=f"Predictions from {path.name}.",
        settings={},
        seed=0,
        detail=found.detail,
    )
    refuse_taken(store, record)
    made = summarise(store, task.finish(record, path.stem, probabilities, roles), reused=False)
    unused = len(found.probabilities) - sum(role is not None for role in roles)
    notes = [
        unused and f"Left out {counted(unused, 'prediction')} for training or set-aside items.",
        found.unmatched and f"No single item matches {listing(found.unmatched, 3)}.",
    ]
    return replace(made, notes=[note for note in notes if note])
