"""Each class's figures, and their means."""

from collections.abc import Iterator

from wastebench.evaluation.formats import interval, percent
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Table
from wastebench.evaluation.report.ordering import shown_bins, shown_order
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.scoring import Evaluation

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


def class_table(result: Evaluation) -> Table:
    rows, means = [result.per_class[at] for at in shown_order(result)], ("macro", "weighted")
    columns = {"Class": [*(row.name for row in rows), *(f"{kind} mean" for kind in means)]}
    if bins := shown_bins(result):
        columns["Bin"] = [*bins, "", ""]
    left = len(columns)
    columns["Items"] = [*(f"{row.count:,}" for row in rows), "", ""]
    for title, name in CLASS_FIGURES.items():
        shares = [getattr(row, name) for row in rows]
        shares += [getattr(result, f"{kind}_{name}") for kind in means]
        columns[title] = list(map(percent, shares))
        if name == "recall":
            bounds = [row.recall_interval for row in rows] + [None, None]
            columns["Its 95% interval"] = [interval(one) if one else "" for one in bounds]
    cells = list(zip(*columns.values(), strict=True))
    return Table("classes", _TITLE, list(columns), cells, left=left, totals=len(means))
