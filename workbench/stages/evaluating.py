"""evaluate and report: a run's figures on the items that it held out."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.datasets.curation.overview import dataset_warnings
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import (
    find_run,
    model_folder,
    read_predictions,
    register_evaluation,
)
from wastebench.datasets.store.views import save_views
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.training import Training
from wastebench.evaluation.report.writing import check_folder, write_report
from wastebench.evaluation.scoring import Evaluation, score, with_predictions
from wastebench.models.saving import load_histories
from wastebench.stages.settling import current_items, settle


@dataclass(frozen=True)
class Report:
    dataset: str
    run: str
    html: Path
    json: Path
    markdown: Path


def evaluate(name: str, *, run: str | None = None) -> Evaluation:
    """Score a run, by default the latest, against the labels as they are now."""
    store = Store.open(name)
    record = find_run(store, run)
    return _score(store, record, publish(store, record))


def report(name: str, *, run: str | None = None, out: str | Path | None = None) -> Report:
    """Write report.html, report.json and report.md into `out`, or into wastebench's own folder."""
    store = Store.open(name)
    record = find_run(store, run)
    folder = store.reports_folder / record.key if out is None else report_folder(store, out)
    items = current_items(store)
    predicted = with_predictions(items, read_predictions(store, record), record)
    warnings = dataset_warnings(items, store.state.overlaps)
    training = Training(record, load_histories(model_folder(store, record)))
    content = Content(
        _score(store, record, predicted), record, items, predicted, warnings, training
    )
    return Report(name, record.name, *write_report(content, folder))


def report_folder(store: Store, out: str | Path) -> Path:
    folder = Path(out).expanduser().absolute()
    store.refuse_inside_source(folder)
    check_folder(folder)
    return folder


def publish(store: Store, run: Run) -> pd.DataFrame:
    """Bring the App's evaluation and views of `run` up to date, and return its predicted items."""
    with store.editing():
        predicted = with_predictions(settle(store), read_predictions(store, run), run)
        register_evaluation(store, run, predicted)
        save_views(store, run)
    return predicted


def _score(store: Store, run: Run, predicted: pd.DataFrame) -> Evaluation:
    return score(store.name, run, predicted, store.bins(predicted["original_label"]))
