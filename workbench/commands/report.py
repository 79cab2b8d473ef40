"""report and compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wastebench.commands.evaluate import Runs, find_runs, scored
from wastebench.commands.explain import close_looks
from wastebench.datasets.curation.overview import dataset_warnings
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.comparison import Comparison, compare_runs
from wastebench.evaluation.report.comparison import comparison_document
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.files import Written, check_folder, file_names, write_document
from wastebench.evaluation.report.main import STEM, write_report


@dataclass(frozen=True)
class Report(Written):
    dataset: str
    run: str
    """The most accurate, if there are several."""


@dataclass(frozen=True)
class Compared(Comparison):
    report: Written


def report(
    name: str,
    *,
    run: Runs = None,
    out: str | Path | None = None,
    confusion: Sequence[str] | str = (),
    explain: Sequence[str] | str = (),
) -> Report:
    """Write report.html, report.json and report.md into `out`, or into wastebench's own folder.

    With several runs it is their comparison. With one, it looks closely at its worst confusion or
    at each `confusion`, such as "glass:paper", and at the photos that `explain` names.
    """
    store = Store.open(name)
    record, *others = find_runs(store, run)
    if others:
        if confusion or explain:
            raise WastebenchError("--confusion and --explain look at one run. Give a single --run.")
        compared = _compare(store, [record, *others], out)
        return Report(**vars(compared.report), dataset=name, run=compared.runs[0].run)
    folder, items = report_folder(store, out, STEM, record.key), current_items(store)
    one = scored(store, record, items)
    content = Content(
        one.evaluation,
        record,
        items,
        one.predicted,
        dataset_warnings(items, store.state.overlaps),
        one.histories,
        close_looks(store, one, items, _listed(confusion), _listed(explain)),
    )
    return Report(**vars(write_report(content, folder)), dataset=name, run=record.name)


def compare(
    name: str, *, run: Sequence[str] | None = None, out: str | Path | None = None
) -> Compared:
    """Compare the runs named, or all that have the latest one's classes, and write a report."""
    store = Store.open(name)
    latest = find_run(store, None)
    alike = [
        one
        for one in store.state.runs
        if (one.level, one.classes) == (latest.level, latest.classes)
    ]
    runs = find_runs(store, run) if run else alike
    if len(runs) < 2:
        raise WastebenchError(
            "A comparison takes two runs or more with the same classes. Train another, or name "
            "them with --run A --run B."
        )
    return _compare(store, runs, out)


def report_folder(store: Store, out: str | Path | None, stem: str, own: str) -> Path:
    """`out` if a report named `stem` may go there, or else wastebench's folder named `own`."""
    if out is None:
        return store.reports_folder / own
    folder = Path(out).expanduser().absolute()
    store.refuse_inside_source(folder)
    check_folder(folder, file_names(stem))
    return folder


def _compare(store: Store, runs: Sequence[Run], out: str | Path | None) -> Compared:
    folder, items = report_folder(store, out, STEM, "all-runs"), current_items(store)
    results = [scored(store, run, items) for run in runs]
    comparison = compare_runs(store.name, results)
    written = write_document(comparison_document(comparison, results), comparison, folder, STEM)
    return Compared(**vars(comparison), report=written)


def _listed(given: Sequence[str] | str) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
