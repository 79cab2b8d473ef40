"""The top of the report, before the first section: the result, and what qualifies it."""

from collections.abc import Iterator

from wastebench.datasets.errors import counted
from wastebench.datasets.runs import IMPORTED
from wastebench.evaluation.formats import interval, percent
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Headline, Text
from wastebench.evaluation.report.sections.bins import hazard_warning


def headlines(content: Content) -> list[Headline]:
    result = content.evaluation
    bounds = f"95% interval {interval(result.accuracy_interval)}"
    classes = counted(sum(row.count > 0 for row in result.per_class), "class", "classes")
    return [
        Headline(percent(result.accuracy), "accuracy", bounds, name="accuracy"),
        Headline(percent(result.baseline), "by guessing", "always the largest class"),
        Headline(
            percent(result.macro_f1),
            f"macro F1 of {classes}",
            f"95% interval {interval(result.macro_f1_interval)}",
        ),
        Headline(f"{result.count:,}", "test items", content.run.split.describe()),
    ]


def lead(content: Content) -> Iterator[Block]:
    result, run = content.evaluation, content.run
    if run.model == IMPORTED:
        how = ""
    elif run.split.has_folds:
        how = f", in {len(run.counts)} folds, each predicted after training on the others"
    else:
        how = ", none of which it trained on"
    tested = counted(result.count, "test item")
    yield Text(
        f"The model was right on {result.correct:,} of {tested}{how}. Always guessing the largest "
        f"class would score {percent(result.baseline)}."
    )
    for note in filter(None, [hazard_warning(result.slices), *result.notes]):
        yield Text(note, "note")
