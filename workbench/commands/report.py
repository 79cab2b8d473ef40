"""report: a run's evaluation as HTML, JSON and Markdown."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

from wastebench.command import command
from wastebench.commands.compare import compare
from wastebench.datasets.curation.overview import run_warnings
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import model_folder
from wastebench.evaluation.report.close_looks import close_looks
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.files import Written
from wastebench.evaluation.report.main import STEM, write_report
from wastebench.models.saving import load_model
from wastebench.options import ReportOptions, as_list
from wastebench.runs.results import find_runs, reconciled, report_place, scored
from wastebench.runs.site import progress


@dataclass(frozen=True)
class Report(Written):
    dataset: str
    run: str
    """The most accurate, if there are several."""


@command
def report(name: str, **options: Unpack[ReportOptions]) -> Report:
    """Write a report on one run, or the comparison of several.

    It looks closely at the run's worst confusion, or at the confusions and photos that are named.

    Args:
        name: The dataset.

    Returns:
        The paths of report.html, report.json and report.md.
    """
    store = Store.open(name)
    run, *others = find_runs(store, options["run"])
    confusions, photos = as_list(options["confusion"]), as_list(options["explain"])
    if others:
        if confusions or photos:
            raise WastebenchError("--confusion and --explain look at one run. Give a single --run.")
        compared = compare(name, run=options["run"], out=options["out"])
        return Report(**vars(compared.report), dataset=name, run=compared.runs[0].run)
    place, items = report_place(store, options["out"], STEM, run.key), current_items(store)
    one = scored(store, reconciled(store, run, items))
    load = partial(load_model, run, model_folder(store, run))
    content = Content(
        replace(one.evaluation, site=progress(store, run)),
        run,
        items,
        one.predicted,
        one.found.items,
        run_warnings(items, store.state.overlaps, run.level, one.found.classes * run.subset),
        one.histories,
        close_looks(one, items, load, confusions, photos),
    )
    return Report(**vars(write_report(content, place)), dataset=name, run=run.name)
