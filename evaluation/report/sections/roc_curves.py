"""Each class's ROC curve, if the run gave probabilities."""

from collections.abc import Iterator

from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, RocCurves
from wastebench.evaluation.report.sections import section


@section("roc", "ROC curves", order=60)
def roc_curves(content: Content) -> Iterator[Block]:
    by_name = {row.name: row for row in content.evaluation.per_class}
    if rows := [by_name[name] for name in content.classes if by_name[name].roc]:
        yield RocCurves([(row.name, f"AUC {percent(row.auc)}", row.roc) for row in rows])
