"""The accuracy by source, size and image quality."""

from collections.abc import Iterator

from wastebench.evaluation.formats import ACCURACY_COLUMNS, accuracy_cells
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Table
from wastebench.evaluation.report.sections import section


@section("parts", "Where it does better and worse", order=80)
def slices(content: Content) -> Iterator[Block]:
    rows = [
        [title, part, *accuracy_cells(accuracy)]
        for title, parts in content.evaluation.slices.by.items()
        for part, accuracy in parts.items()
    ]
    note = (
        "The last column is the score of always guessing the part's largest class. "
        "Sizes are the side of a square of the same area. Sizes and quality scores are cut into "
        "thirds. Parts also differ in their classes, so a gap need not be caused by what divides "
        "them."
    )
    if rows:
        header = ["By", "Part", *ACCURACY_COLUMNS]
        yield Table("by-part", "Accuracy by part", header, rows, note, left=2)
