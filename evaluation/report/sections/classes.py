"""Each class's figures, and their means."""

from collections.abc import Iterator

from wastebench.evaluation.formats import percent
from wastebench.evaluation.metrics import Metrics
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Table
from wastebench.evaluation.report.sections import section

_TITLE = "Results by class"
CLASS_FIGURES = {
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "Specificity": "specificity",
    "AUC": "auc",
}


@section("by-class", _TITLE, order=50)
def classes(content: Content) -> Iterator[Block]:
    yield class_table(content.evaluation)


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
    return Table("classes", _TITLE, ["Class", "Items", *CLASS_FIGURES], rows, totals=2)
