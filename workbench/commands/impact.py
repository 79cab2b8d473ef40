"""impact: what a run's sorting saves, and what its mistakes cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.commands.evaluate import scored
from wastebench.commands.predict import predict
from wastebench.commands.report import report_folder
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.progress import console
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.impact.accounting import Impact, Sorting, assess
from wastebench.evaluation.impact.factors import Factors
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.impact import gaps, impact_document, main_tables

_STEM = "impact"
_CHOICES = {"baseline": ("landfill", "incineration"), "kitchen": ("composting", "digestion")}


@dataclass(frozen=True)
class Assessed(Impact, Summarised):
    unreadable: list[Path]
    report: Written

    def summary(self) -> list[Block]:
        skipped = [f"Left out, as unreadable: {listing(self.unreadable, 3)}."] * bool(
            self.unreadable
        )
        return [*main_tables(self), *(Text(note, "note") for note in (*gaps(self), *skipped))]


def impact(
    name: str,
    *paths: str | Path,
    run: str | None = None,
    baseline: str = "landfill",
    kitchen: str = "composting",
    factors: Sequence[str | Path] | str | Path = (),
    trust: bool = False,
    out: str | Path | None = None,
) -> Assessed:
    """Assess a run's sorting of its test items, or of the new photos at `paths`.

    `factors` are CSV files whose rows replace our masses or emission factors.
    """
    for (option, choices), given in zip(_CHOICES.items(), (baseline, kitchen), strict=True):
        if given not in choices:
            raise WastebenchError(f"--{option} is {' or '.join(choices)}, not '{given}'.")
    files = [factors] if isinstance(factors, str | Path) else factors
    known = Factors.load([Path(file).expanduser() for file in files])
    store = Store.open(name)
    record = find_run(store, run)
    folder = report_folder(store, out, _STEM, record.key)
    tested = scored(store, record, current_items(store)).tested
    answers = predict(name, *paths, run=record.name, trust=trust) if paths else []
    new = Counter(one.label for one in answers if one.label) if paths else None
    if paths and not new:
        raise WastebenchError(
            f"None of the photos can be read; for the first, {answers[0].unreadable}."
        )
    bins = store.bins(pd.concat([tested["label"], pd.Series(record.classes)]))
    sorting = Sorting(bins, record.level == "class", known, baseline, kitchen)
    found = assess(name, record.name, tested, sorting, new)
    used = [one.item for one in found.classes]
    if idle := [one for one in known.own_classes if not any(known.item(one) is it for it in used)]:
        console.print(f"No item here is of your class {listing(idle)}.", style="yellow")
    written = write_document(impact_document(found, known), found, folder, _STEM)
    return Assessed(
        **vars(found), unreadable=[one.path for one in answers if one.unreadable], report=written
    )
