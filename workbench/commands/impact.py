"""impact: what a run's sorting saves, and what its mistakes cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.progress import console
from wastebench.datasets.runs import Run
from wastebench.datasets.splits.plan import TEST
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.impact.accounting import Impact, Sorting, assess
from wastebench.evaluation.impact.factors import Factors
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.impact import gaps, impact_document, main_tables
from wastebench.options import ImpactOptions, as_list
from wastebench.runs.predictor import Prediction, images_at, load_predictor
from wastebench.runs.results import reconciled, report_place, scored
from wastebench.runs.site import site_answers

_CHOICES = {"baseline": ("landfill", "incineration"), "kitchen": ("composting", "digestion")}


@dataclass(frozen=True)
class Assessed(Impact, Summarised):
    unreadable: list[Path]
    notes: list[str]
    """What has changed about the test items since the training."""
    report: Written

    def summary(self) -> list[Block]:
        skipped = [f"Left out, as unreadable: {listing(self.unreadable, 3)}."] * bool(
            self.unreadable
        )
        return [
            *main_tables(self),
            *(Text(note, "note") for note in (*gaps(self), *skipped, *self.notes)),
        ]


@command
def impact(name: str, *paths: str | Path, **options: Unpack[ImpactOptions]) -> Assessed:
    """Estimate what a run's sorting saves the environment, and what its mistakes cost.

    Args:
        name: The dataset.
        paths: New photos, or folders of them. With none, the run's test items are assessed.

    Returns:
        The savings with their ranges, and the report's paths.
    """
    baseline, kitchen = options["baseline"], options["kitchen"]
    for (option, choices), given in zip(_CHOICES.items(), (baseline, kitchen), strict=True):
        if given not in choices:
            raise WastebenchError(f"--{option} is {' or '.join(choices)}, not '{given}'.")
    known = Factors.load([Path(file).expanduser() for file in as_list(options["factors"])])
    store = Store.open(name)
    run = find_run(store, options["run"])
    place = report_place(store, options["out"], "impact", run.key)
    one = scored(store, reconciled(store, run, current_items(store)))
    answers, site = _new_photos(store, run, paths, options["trust"])
    familiar = (it.label for it in answers if it.label and not it.unfamiliar)
    new = Counter(one.found.renamed.get(label, label) for label in familiar) if paths else None
    tested = one.tested if site.empty else site
    bins = store.bins(pd.concat([tested["label"], pd.Series(one.found.classes)]))
    sorting = Sorting(bins, run.level == "class", known, baseline, kitchen, store.state.bins)
    found = replace(
        assess(name, run.name, tested, sorting, new),
        unfamiliar=sum(bool(it.unfamiliar) for it in answers),
        site_test_items=len(site),
    )
    used = [it.item for it in found.classes]
    if idle := [own for own in known.own_classes if not any(known.item(own) is it for it in used)]:
        console.print(f"No item here is of your class {listing(idle)}.", style="yellow")
    document, notes = impact_document(found, known), one.change_notes
    document = replace(document, lead=[*document.lead, *(Text(note, "note") for note in notes)])
    written = write_document(document, {**asdict(found), "notes": notes}, place)
    unreadable = [it.path for it in answers if it.unreadable]
    return Assessed(**vars(found), unreadable=unreadable, notes=notes, report=written)


def _new_photos(
    store: Store, run: Run, paths: Sequence[str | Path], trust: bool
) -> tuple[list[Prediction], pd.DataFrame]:
    """The answers for the photos, and for the site's test items, which give their error rates."""
    if not paths:
        return [], pd.DataFrame()
    files = [file for path in paths for file in images_at(path)]
    loaded = load_predictor(store, {"run": run.name, "trust": trust, "abstain": None}, judges=True)
    answers = loaded.label(files)
    if all(it.unreadable for it in answers):
        raise WastebenchError(
            f"None of the photos can be read; for the first, {answers[0].unreadable}."
        )
    return answers, site_answers(store, run, TEST, lambda: loaded.model)
