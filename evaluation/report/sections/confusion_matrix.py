"""The confusion matrix, with the photos behind each cell."""

from collections.abc import Iterator

from wastebench.evaluation.formats import confusion_cells
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Matrix
from wastebench.evaluation.report.sections import section


@section("confusion", "Confusion matrix", order=40)
def confusion_matrix(content: Content) -> Iterator[Block]:
    header, rows = confusion_cells(content.evaluation.classes, content.evaluation.confusion)
    yield Matrix("confusion", "Confusion matrix", header, rows, photos=content.galleries)
