"""import-predictions: a run from predictions that were made elsewhere."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from wastebench.command import command
from wastebench.commands.train import Trained, summarise
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.records import find_again
from wastebench.datasets.runs import IMPORTED, TESTED, VALIDATED
from wastebench.datasets.splits.plan import VAL
from wastebench.datasets.store.dataset import Store
from wastebench.ingest.predictions import read_predictions_file
from wastebench.models.training import tested_items
from wastebench.options import ImportOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.task import Task, refuse_taken


@command
def import_predictions(name: str, file: str | Path, **options: Unpack[ImportOptions]) -> Trained:
    """Make a run of predictions from elsewhere, which must answer every test item of the split.

    Args:
        name: The dataset.
        file: A CSV or Parquet file. It has a `path` column, a `box` column if items are boxes, and
            either a probability for each class or the predicted class, with or without a
            `confidence`.

    Returns:
        The run, as `train` gives it.
    """
    choice = Choice(**given_choices(options))
    path = Path(file).expanduser().absolute()
    store = Store.open(name)
    if store.state.split is None:
        raise WastebenchError(
            f"'{name}' has no split to say which items were held out. Run `wastebench split`, and "
            "train elsewhere on what `wastebench export` gives."
        )
    task = Task.of(store, choice.level, choice.classes)
    today = store.items()
    found = read_predictions_file(path, today, task.classes, options["column"])
    # A file's row for a photo that has since been replaced is about the new picture.
    ids, items = find_again(task.rows, today), task.rows
    tested = tested_items(task.parts, task.learnable)
    stated = ids[task.learnable].map(found.parts).dropna()
    if len(moved := stated.index[stated != items["part"][stated.index]]):
        raise WastebenchError(
            f"{path} was made under another split: it puts {listing(items['name'][moved], 3)} in "
            "other parts. Its model may have trained on today's test items, so train it again."
        )
    probabilities = found.probabilities.reindex(ids).to_numpy(float, copy=True)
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
    probabilities[pd.isna(roles)] = np.nan
    record = task.run(
        choice.run,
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
