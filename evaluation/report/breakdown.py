"""The report's sections on bins, on parts of the data, and on confidence."""

import numpy as np

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.metrics import Metrics
from wastebench.evaluation.report.document import Block, Figure, Section, Table, Text
from wastebench.evaluation.report.plots import COLOURS, plotting
from wastebench.evaluation.report.wording import interval, percent, with_interval
from wastebench.evaluation.slices import Slices

CLASS_FIGURES = {
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "Specificity": "specificity",
    "AUC": "auc",
}


def class_table(result: Metrics) -> Table:
    figures = CLASS_FIGURES.values()
    rows = [
        [row.name, f"{row.count:,}", *(percent(getattr(row, name)) for name in figures)]
        for row in result.per_class
    ]
    rows += [
        [f"{kind} mean", "", *(percent(getattr(result, f"{kind}_{name}")) for name in figures)]
        for kind in ("macro", "weighted")
    ]
    return Table("classes", "Results by class", ["Class", "Items", *CLASS_FIGURES], rows)


def matrix_table(name: str, title: str, classes: list[str], matrix: list[list[int]]) -> Table:
    rows = [[truth, *row] for truth, row in zip(classes, matrix, strict=True)]
    return Table(name, title, ["True \\ predicted", *classes], rows)


def hazard_warning(slices: Slices) -> str | None:
    if not slices.hazardous_astray:
        return None
    count = sum(one.count for one in slices.hazardous_astray)
    cases = listing(f"{one.count} {one.label} to {one.sent_to}" for one in slices.hazardous_astray)
    return (
        f"{count} of {counted(slices.hazardous_count, 'hazardous item')} went to another bin: "
        f"{cases}."
    )


def breakdown(slices: Slices) -> list[Section]:
    return [
        Section("bins", "Bins", _bins(slices)),
        Section("parts", "Where it does better and worse", _parts(slices)),
        Section("confidence", "Confidence", _confidence(slices)),
    ]


def _bins(slices: Slices) -> list[Block]:
    if slices.right_bin is None or len(slices.bins) < 2:
        return []
    blocks: list[Block] = [
        Text(f"Items that reach the right bin: {with_interval(slices.right_bin)}.")
    ]
    if warning := hazard_warning(slices):
        blocks.append(Text(warning, "note"))
    elif slices.hazardous_count:
        blocks.append(Text(f"No hazardous item went astray, out of {slices.hazardous_count:,}."))
    return [
        *blocks,
        matrix_table("bins-confusion", "Items by bin", slices.bins, slices.bin_confusion),
    ]


def _parts(slices: Slices) -> list[Block]:
    rows = [
        [title, part, f"{one.count:,}", percent(one.accuracy), interval(one.accuracy_interval)]
        for title, parts in slices.by.items()
        for part, one in parts.items()
    ]
    note = (
        "Sizes are the side of a square of the same area. Sizes and quality scores are cut into "
        "thirds. Parts also differ in their classes, so a gap need not be caused by what divides "
        "them."
    )
    header = ["By", "Part", "Items", "Accuracy", "95% interval"]
    return [Table("by-part", "Accuracy by part", header, rows, note, left=2)] if rows else []


def _confidence(slices: Slices) -> list[Block]:
    if not slices.calibration:
        return []
    with plotting(2) as plot:
        reliability, coverage = plot.axes
        sure, right, counts = np.array(slices.calibration).T
        reliability.plot([0, 100], [0, 100], ls="--", lw=0.8, color=COLOURS[5])
        reliability.plot(100 * sure, 100 * right, "o-", markersize=4, clip_on=False)
        for x, y, count in zip(sure, right, counts, strict=True):
            place = {"xytext": (0, -12 if y > 0.5 else 6), "textcoords": "offset points"}
            reliability.annotate(f"{count:,.0f}", (100 * x, 100 * y), ha="center", size=8, **place)
        reliability.set(title="Accuracy at each confidence, %", xlabel="Confidence, %")
        answered, accuracy, _ = 100 * np.array(slices.coverage).T
        coverage.plot(answered, accuracy, marker="o" if len(answered) < 3 else "")
        coverage.set(
            title="Accuracy if it may abstain, %", xlabel="Items answered, surest first, %"
        )
    note = (
        "Left: a calibrated model follows the dashed line; the numbers count items. Right: these "
        "are test items, so choose a threshold by abstaining on validation items, and not from "
        "this curve."
    )
    return [Figure("confidence", plot, note)]
