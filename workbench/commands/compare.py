"""compare: say which run is better, or that the data cannot tell."""

from dataclasses import dataclass
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.comparison import Comparison, compare_runs
from wastebench.evaluation.report.comparison import comparison_document
from wastebench.evaluation.report.files import Written, write_document
from wastebench.evaluation.report.main import STEM
from wastebench.options import CompareOptions
from wastebench.runs.results import find_runs, reconciled, report_place, scored


@dataclass(frozen=True)
class Compared(Comparison):
    report: Written


@command
def compare(name: str, **options: Unpack[CompareOptions]) -> Compared:
    """Compare the runs named, or all that have the latest one's classes, and write a report.

    Args:
        name: The dataset.

    Returns:
        Each run's figures, a paired test for each two, and the report's paths.
    """
    store = Store.open(name)
    latest, items = find_run(store, None), current_items(store)
    place = report_place(store, options["out"], STEM, "all-runs")
    alike = [run for run in store.state.runs if run.level == latest.level]
    runs = find_runs(store, options["run"]) if options["run"] else alike
    found = [reconciled(store, run, items) for run in runs]
    if not options["run"]:
        found = [one for one in found if one.classes == found[-1].classes]
    if len(found) < 2:
        raise WastebenchError(
            "A comparison takes two runs or more with the same classes. Train another, or name "
            "them with --run A --run B."
        )
    results = [scored(store, one) for one in found]
    comparison = compare_runs(store.name, results)
    written = write_document(comparison_document(comparison, results), comparison, place)
    return Compared(**vars(comparison), report=written)
