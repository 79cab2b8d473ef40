"""evaluate and report: a run's figures on the items that it held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.datasets.curation.overview import dataset_warnings
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.progress import console
from wastebench.datasets.runs import TESTED, Run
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
from wastebench.evaluation.report.writing import FILES, check_folder, write_report
from wastebench.evaluation.scoring import Evaluation, score, with_predictions
from wastebench.models.exhibits import Exhibit
from wastebench.models.saving import load_histories, load_model
from wastebench.stages.settling import current_items, settle

_EXPLAINED = 4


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


def report(
    name: str, *, run: str | None = None, out: str | Path | None = None, explain: Sequence[str] = ()
) -> Report:
    """Write report.html, report.json and report.md into `out`, or into wastebench's own folder.

    A model that can show its workings does so on its surest mistakes, or on the photos that
    `explain` names.
    """
    store = Store.open(name)
    record = find_run(store, run)
    folder = store.reports_folder / record.key if out is None else report_folder(store, out)
    items = current_items(store)
    predicted = with_predictions(items, read_predictions(store, record), record)
    content = Content(
        _score(store, record, predicted),
        record,
        items,
        predicted,
        dataset_warnings(items, store.state.overlaps),
        training := Training(record, load_histories(model_folder(store, record))),
        _exhibits(
            store, training, _photos_named(items, explain) if explain else predicted, explain
        ),
    )
    return Report(name, record.name, *write_report(content, folder))


def _photos_named(items: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    paths = items["path"].map(lambda path: Path(path).as_posix())
    found = []
    for typed in names:
        ending = typed.replace("\\", "/")
        found.append(readable(items[(paths == ending) | paths.str.endswith(f"/{ending}")]))
        if found[-1].empty:
            raise WastebenchError(f"No photo's path ends in '{typed}'. Check --explain.")
    return pd.concat(found)


def _exhibits(
    store: Store, training: Training, photos: pd.DataFrame, asked: Sequence[str]
) -> list[Exhibit]:
    run = training.run
    if not training.kept.has_exhibits:
        if asked:
            raise WastebenchError(f"The model of run '{run.name}' has no workings to --explain.")
        return []
    if not asked:
        tested = photos[photos["shown_as"] == TESTED]
        wrong = tested.assign(wrong=tested["truth"] != tested["predicted"])
        photos = wrong.sort_values(["wrong", "confidence"], ascending=False).head(_EXPLAINED)
    try:
        return load_model(run, model_folder(store, run)).exhibits(images_of(photos))
    except WastebenchError as error:  # The figures stand without the model or the photos.
        if asked:
            raise
        console.print(f"The report leaves out the model's workings. {error}", style="yellow")
        return []


def report_folder(store: Store, out: str | Path, files: Sequence[str] = FILES) -> Path:
    folder = Path(out).expanduser().absolute()
    store.refuse_inside_source(folder)
    check_folder(folder, files)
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
