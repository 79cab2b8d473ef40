"""explain: where a model looked, and the training photos that are most like an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from wastebench.app.explaining import look_closely
from wastebench.command import command
from wastebench.datasets.runs import IMPORTED
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run, write_heat
from wastebench.evaluation.understanding import enlarged
from wastebench.options import OldRun
from wastebench.runs.results import reconciled

_HEAT_SIDE = 96


@dataclass(frozen=True)
class Explanation:
    item: str
    like_its_class: list[str]
    """The most alike training items of its true class."""
    like_the_answer: list[str]
    """Those of the class that it was taken for, if that is another."""
    heat: list[list[float]] | None
    """A grid from 0 to 1 over the item's own picture, of how much the answer rests on a place."""
    note: str
    """Which model the heat map is from, or why there is none."""


@command
def explain(name: str, items: Sequence[str], **options: Unpack[OldRun]) -> list[Explanation]:
    """Find where a run looked in some samples, and the training items that are most like them.

    The heat maps of whole photos are also stored as `heat_RUN`. That of a box is not, because
    FiftyOne would lay it over the box's whole photo.

    Args:
        name: The dataset.
        items: Up to twelve sample ids.

    Returns:
        For each item, its heat map and the ids of the training items that are most like it.
    """
    store = Store.open(name)
    run = find_run(store, options["run"])
    looks = look_closely(store, reconciled(store, run, current_items(store)), items)
    pictures = {
        one.photo.Index: (255 * enlarged(one.heat.grid, _HEAT_SIDE, _HEAT_SIDE)).astype(np.uint8)
        for one in looks
        if one.heat.grid is not None and one.photo.box is None
    }
    if run.model != IMPORTED:
        with store.editing():
            write_heat(store, run, pictures)
    return [
        Explanation(
            item=one.photo.Index,
            like_its_class=list(one.nearest[0].index),
            like_the_answer=[item for other in one.nearest[1:] for item in other.index],
            heat=None if one.heat.grid is None else one.heat.grid.round(3).tolist(),
            note=one.heat.note,
        )
        for one in looks
    ]
