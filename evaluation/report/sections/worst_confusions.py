"""The pairs of classes with the most mistakes between them."""

from collections.abc import Iterator

from wastebench.datasets.errors import counted
from wastebench.evaluation.metrics import Confusion
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Facts, Photos, Text
from wastebench.evaluation.report.sections import section

_WITH_PHOTOS, _LISTED = 3, 10
_ROW = 6


@section("worst", "Worst confusions", order=10)
def worst_confusions(content: Content) -> Iterator[Block]:
    pairs, classes = content.evaluation.worst_confusions, content.classes
    if not pairs:
        yield Text("The model made no mistakes on the test items.")
    for pair in pairs[:_WITH_PHOTOS]:
        first, second = classes.index(pair.first), classes.index(pair.second)
        one_way = content.galleries.get(f"{first}-{second}", [])
        other_way = content.galleries.get(f"{second}-{first}", [])
        other_way = other_way[: max(_ROW // 2, _ROW - len(one_way))]
        yield Photos(*_describe(pair), [*one_way[: _ROW - len(other_way)], *other_way])
    if rest := pairs[_WITH_PHOTOS:_LISTED]:
        yield Facts(dict(map(_describe, rest)))


def _describe(pair: Confusion) -> tuple[str, str]:
    one_way = f"{pair.first_as_second} {pair.first} taken for {pair.second}"
    other_way = f", {pair.second_as_first} the other way" if pair.second_as_first else ""
    mistakes = counted(pair.count, "mistake")
    return f"{pair.first} and {pair.second}", f"{mistakes}: {one_way}{other_way}"
