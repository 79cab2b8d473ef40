"""What grouping may have missed: the test photos that are most like a training photo."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.evaluation.closeness import nearest_in_training
from wastebench.evaluation.formats import accuracy_cells
from wastebench.evaluation.metrics import Accuracy
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Photos, Table, Text
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.report.thumbnails import thumbnails

_PAIRS = 6
_LEFT_OUT = {
    "All test items": 0,
    "Without the nearest tenth": 0.1,
    "Without the nearest quarter": 0.25,
    "Without the nearest half": 0.5,
}


@section("closest", "Test photos close to training photos", order=115)
def closest_pairs(content: Content) -> Iterator[Block]:
    try:
        tested = nearest_in_training(content.seen, content.run)
    except WastebenchError as error:
        yield Text(f"The closest pairs are left out. {error}", "note")
        return
    if tested.empty:
        return
    yield Text(
        "Copies and repeated shots are kept on one side of the split, but grouping can miss some. "
        "If the closest pairs show the same objects, the lower rows are the safer figures. They "
        "err low, since the photos that are left out are also the most typical."
    )
    some = f"Of {len(tested):,} test items. " if len(tested) < len(content.tested) else ""
    yield Table(
        "without-nearest",
        "Accuracy without the test items nearest to training items",
        ["Items", "Count", "Accuracy", "95% interval", "Largest class", "Likeness up to"],
        [
            [title, *_cells(tested[int(share * len(tested)) :])]
            for title, share in _LEFT_OUT.items()
        ],
        f"{some}Likeness is the cosine between DINOv2 embeddings.",
    )
    # Under folds, a pair comes up from both sides.
    pairs = pd.Series(map(frozenset, tested["nearest"].items()), tested.index)
    shown = tested[~pairs.duplicated()].drop_duplicates("group").head(_PAIRS)
    trained = content.seen.loc[shown["nearest"]]
    pictures = []
    for item, label, test, training in zip(
        shown.itertuples(), trained["label"], thumbnails(shown), thumbnails(trained), strict=True
    ):
        pictures += [
            replace(test, title=f"Test: {item.label}", detail=f"Likeness {item.likeness:.2f}"),
            replace(training, title=f"Training: {label}"),
        ]
    yield Photos("The closest pairs", "each test photo beside its nearest training photo", pictures)


def _cells(tested: pd.DataFrame) -> list[str]:
    accuracy = Accuracy.of(tested["truth"], tested["predicted"], tested["group"])
    return [*accuracy_cells(accuracy), f"{tested['likeness'].max():.2f}"]
