"""The report on a reproduction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wastebench.datasets.errors import listing
from wastebench.evaluation.formats import decimal, duration, interval, percent
from wastebench.evaluation.report.document import Block, Document, Figure, Section, Table, Text
from wastebench.evaluation.report.plots import COLOURS, plotting
from wastebench.evaluation.reproduction.recipes import Protocol
from wastebench.evaluation.reproduction.runner import Cell, Finding

_COLUMNS = ["The paper claims", "Its protocol, here", "Honest protocol"]
_EPOCHS = {
    "validation": "chooses its epoch on validation items",
    "last": "scores the last epoch",
    "best on test": "reports the best epoch on the test items",
    "last ten on test": "averages the test accuracy over the last fifth of the epochs, ten at most",
}


@dataclass(frozen=True)
class Reproduced:
    dataset: str
    recipe: str
    title: str
    classes: list[str]
    ratio: str
    protocol: dict[str, Any]
    budget: str
    command: str
    findings: list[Finding]


def reproduction_document(found: Reproduced) -> Document:
    cells = [
        cell for one in found.findings for line in one.lines for cell in (line.own, line.honest)
    ]
    machines = listing(
        dict.fromkeys(one.hardware for cell in cells for one in cell.results if one.hardware)
    )
    lead = [
        Text(found.command, "code"),
        Text(
            f"Budget: {found.budget}. Hardware: {machines or 'none used'}. Classes: "
            f"{listing(found.classes, 50)}."
        ),
        Text(
            f"The honest protocol cleans the data, splits it {found.ratio} with copies and "
            f"repeated shots kept together, and {_EPOCHS['validation']}. "
            f"{_describe(Protocol(**found.protocol))} Brackets hold a 95% interval, and ± the "
            "deviation over repeats."
        ),
    ]
    if any(cell.not_run for cell in cells):
        done = sum(not cell.not_run for cell in cells)
        lead.append(Text(f"{done} of {len(cells)} figures were run.", "note"))
    sections = [Section(one.name, one.title, _blocks(one)) for one in found.findings]
    return Document(f"{found.title}, reproduced", found.dataset, lead, sections)


def finding_table(finding: Finding) -> Table:
    unit = "%" if finding.measure == "accuracy" else ""
    rows = [
        [
            line.name,
            "–" if line.claim is None else f"{line.claim:g}{unit}",
            *(_cell(one, unit) for one in (line.own, line.honest)),
        ]
        for line in finding.lines
    ]
    reasons = dict.fromkeys(
        cell.not_run for line in finding.lines for cell in (line.own, line.honest)
    )
    why = [f"Not run: {reason.rstrip('.')}." for reason in reasons if reason]
    return Table(
        f"{finding.name}-claims",
        finding.title,
        ["", *_COLUMNS],
        rows,
        " ".join([finding.note, *why]).strip(),
    )


def _describe(protocol: Protocol) -> str:
    if protocol == Protocol():
        return "Each row's own protocol is in its name."
    habits = [
        protocol.oversample_first and "oversamples before it splits",
        not protocol.grouped and "splits the uncleaned items at random",
        protocol.graph == "batch" and "builds its graph over each test batch",
        _EPOCHS[protocol.epoch],
    ]
    return f"The paper's protocol, whose figures can be inflated, {listing(filter(None, habits))}."


def _cell(cell: Cell, unit: str) -> str:
    if cell.not_run:
        return "not run"
    values, bounds = [one.value for one in cell.results], cell.results[0].interval
    mean = percent(float(np.mean(values))) if unit else f"{np.mean(values):.1f}"
    if len(values) > 1:
        return f"{mean} ± {np.std(values, ddof=1) * (100 if unit else 1):.1f}"
    return f"{mean} ({interval(bounds)})" if bounds else mean


def _blocks(finding: Finding) -> Sequence[Block]:
    lines = [line for line in finding.lines if line.own.results or line.honest.results]
    if not lines or finding.measure != "accuracy":
        return [finding_table(finding)]
    with plotting(height=1.1 + 0.32 * len(lines)) as plot:
        (axes,) = plot.axes
        series = [
            [np.nan if line.claim is None else line.claim for line in lines],
            *([100 * _mean(getattr(line, side)) for line in lines] for side in ("own", "honest")),
        ]
        for title, values, marker, colour in zip(_COLUMNS, series, "xso", (5, 1, 0), strict=True):
            if not np.isnan(values).all():
                axes.plot(
                    values,
                    range(len(lines)),
                    marker,
                    color=COLOURS[colour],
                    label=title,
                    alpha=0.85,
                )
        axes.set_yticks(range(len(lines)), [line.name for line in lines])
        axes.set(ylim=(len(lines) - 0.5, -0.5), xlabel="Accuracy, %")
        axes.figure.legend(loc="outside upper right", ncols=3)
    details = [
        [
            line.name + "".join(f", {key}={value}" for key, value in (one.found or {}).items()),
            f"{one.count:,}",
            *map(percent, (one.sensitivity, one.specificity)),
            decimal(one.auc),
            f"{one.parameters:,}",
            duration(one.seconds or 0),
            decimal(one.latency_ms, 0),
        ]
        for line in lines
        for one in line.honest.results[:1]
    ]
    header = [
        "",
        "Items",
        "Sensitivity",
        "Specificity",
        "AUC",
        "Parameters",
        "Training",
        "One photo, ms",
    ]
    more = (
        [Table(f"{finding.name}-details", "Under the honest protocol", header, details)]
        if details
        else []
    )
    return [
        finding_table(finding),
        *([Figure(finding.name, plot)] if len(lines) > 1 else []),
        *more,
    ]


def _mean(cell: Cell) -> float:
    return float(np.mean([one.value for one in cell.results])) if cell.results else np.nan
