"""The confusion matrix: with the photos behind each cell, and as figures for a paper."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wastebench.datasets.errors import listing
from wastebench.datasets.progress import console
from wastebench.evaluation.formats import confusion_cells
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Figure, Matrix, Text
from wastebench.evaluation.report.matrix_figure import PAGE, MatrixFigure
from wastebench.evaluation.report.ordering import shown_bins, shown_order
from wastebench.evaluation.report.sections import section


@section("confusion", "Confusion matrix", order=40)
def confusion_matrix(content: Content) -> Iterator[Block]:
    order, bins = shown_order(content.evaluation), shown_bins(content.evaluation)
    counts = np.array(content.evaluation.confusion)[np.ix_(order, order)]
    header, rows = confusion_cells(content.classes, counts.tolist())
    yield Matrix("confusion", "Confusion matrix", header, rows, photos=content.galleries, bins=bins)
    yield from paper_figures(MatrixFigure(content.classes, counts, bins))


def paper_figures(figure: MatrixFigure) -> Iterator[Block]:
    """In counts and in shares, for a column; and for a page too if only that holds every cell."""
    widths = {"": figure}
    if (
        not figure.has_figures_in_cells
        and (wide := replace(figure, width=PAGE)).has_figures_in_cells
    ):
        widths["-wide"] = wide
    for ending, one in widths.items():
        for kind in ("counts", "shares"):
            plot = one.draw(as_shares=kind == "shares")
            yield Figure(f"confusion-{kind}{ending}", plot, in_html=False)
    if missing := figure.lettering.missing:
        names = [
            name for name in dict.fromkeys([*figure.classes, *figure.bins]) if missing & {*name}
        ]
        message = (
            f"No installed font can write {listing(names, 3)}, so the confusion matrix's figures "
            "have row numbers in place of such names. Install a font that can (for Chinese, Noto "
            "Sans CJK), and write the report again."
        )
        console.print(message, style="yellow", markup=False)
        yield Text(message, "note")
