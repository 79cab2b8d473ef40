"""A stored run's results on today's dataset, and the place for a report on them."""

from pathlib import Path

import pandas as pd

from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.predictions import find_run, model_folder, read_record, show_run
from wastebench.datasets.store.removed import removed_groups
from wastebench.datasets.store.views import save_views
from wastebench.evaluation.changes import Reconciled, reconcile
from wastebench.evaluation.comparison import Scored
from wastebench.evaluation.report.files import Destination
from wastebench.evaluation.scoring import score
from wastebench.models.saving import load_histories
from wastebench.options import Place, Several, as_list


def find_runs(store: Store, names: Several) -> list[Run]:
    """The runs named, or the latest."""
    return [find_run(store, name) for name in dict.fromkeys(as_list(names or None)) or [None]]


def reconciled(store: Store, run: Run, items: pd.DataFrame) -> Reconciled:
    return reconcile(run, read_record(store, run), items, removed_groups(store))


def publish(store: Store, run: Run, *, with_views: bool = True) -> Reconciled:
    """Bring the App's answers, evaluation and views of `run` up to date."""
    with store.editing():
        found = reconciled(store, run, settle(store))
        show_run(store, run, found.predicted, found.classes)
        if with_views:
            save_views(store, run)
    return found


def scored(store: Store, found: Reconciled) -> Scored:
    bins = store.bins(pd.Series(found.classes), found.run.level)
    evaluation = score(store.name, found, bins, store.state.bins)
    return Scored(found, evaluation, load_histories(model_folder(store, found.run)))


def report_place(store: Store, out: Place, stem: str, own: str) -> Destination:
    """`out` if a report named `stem` may go there, or else wastebench's folder named `own`."""
    if out is None:
        return Destination(store.reports_folder / own, stem)
    place = Destination(Path(out).expanduser().absolute(), stem, store.guard())
    place.check()
    return place
