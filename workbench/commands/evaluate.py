"""evaluate: a run's figures on the items that it held out."""

from collections.abc import Sequence

import pandas as pd

from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.predictions import (
    find_run,
    model_folder,
    read_predictions,
    register_evaluation,
)
from wastebench.datasets.store.views import save_views
from wastebench.evaluation.comparison import Scored
from wastebench.evaluation.scoring import Evaluation, score, with_predictions
from wastebench.models.saving import load_histories

Runs = str | Sequence[str] | None


def evaluate(name: str, *, run: str | None = None) -> Evaluation:
    """Score a run, by default the latest, against the labels as they are now."""
    store = Store.open(name)
    record = find_run(store, run)
    return _score(store, record, publish(store, record))


def publish(store: Store, run: Run) -> pd.DataFrame:
    """Bring the App's evaluation and views of `run` up to date, and return its predicted items."""
    with store.editing():
        predicted = with_predictions(settle(store), read_predictions(store, run), run)
        register_evaluation(store, run, predicted)
        save_views(store, run)
    return predicted


def find_runs(store: Store, names: Runs) -> list[Run]:
    """The runs named, or the latest."""
    listed = [names] if isinstance(names, str) or not names else dict.fromkeys(names)
    return [find_run(store, name or None) for name in listed]  # type: ignore[arg-type]


def scored(store: Store, run: Run, items: pd.DataFrame) -> Scored:
    predicted = with_predictions(items, read_predictions(store, run), run)
    histories = load_histories(model_folder(store, run))
    return Scored(run, _score(store, run, predicted), predicted, histories)


def _score(store: Store, run: Run, predicted: pd.DataFrame) -> Evaluation:
    labels = pd.concat([predicted["original_label"], pd.Series(run.classes)])
    return score(store.name, run, predicted, store.bins(labels))
