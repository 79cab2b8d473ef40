"""How well the model knows when it is right."""

from collections.abc import Iterator

import numpy as np

from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Figure
from wastebench.evaluation.report.plots import COLOURS, plotting
from wastebench.evaluation.report.sections import section


@section("confidence", "Confidence", order=90)
def confidence(content: Content) -> Iterator[Block]:
    slices = content.evaluation.slices
    if not slices.calibration:
        return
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
    yield Figure("confidence", plot, note)
