"""explain: where a model looked, and the training photos that are most like an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import readable
from wastebench.datasets.runs import IMPORTED
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import (
    find_run,
    model_folder,
    write_heat,
)
from wastebench.evaluation.understanding import (
    enlarged,
    heat_of_answers,
    nearest_trained,
)
from wastebench.models.saving import load_model
from wastebench.options import OldRun
from wastebench.runs.results import reconciled

_MOST_ITEMS = 12
_NEIGHBOURS = 4
_HEAT_SIDE = 96


@dataclass(frozen=True)
class Explanation:
    item: str
    like_its_class: list[str]
    """The most alike training items of its true class."""
    like_the_answer: list[str]
    """Those of the class that it was taken for, if that is another."""


@command
def explain(name: str, items: Sequence[str], **options: Unpack[OldRun]) -> list[Explanation]:
    """Find the nearest training items to some samples, and store their heat maps as `heat_RUN`.

    Args:
        name: The dataset.
        items: Up to twelve sample ids.

    Returns:
        For each item, the ids of the training items that are most like it.
    """
    store = Store.open(name)
    run = find_run(store, options["run"])
    found = reconciled(store, run, current_items(store))
    photos = readable(
        found.predicted.loc[[item for item in items if item in found.predicted.index]]
    )
    if not 0 < len(photos) <= _MOST_ITEMS:
        raise WastebenchError(f"Choose 1 to {_MOST_ITEMS} items that run '{run.name}' predicted.")
    nearest = nearest_trained(photos, found.items, run, _NEIGHBOURS)
    if run.model != IMPORTED:
        maps = heat_of_answers(load_model(run, model_folder(store, run)), photos)
        pictures = [(255 * enlarged(one, _HEAT_SIDE, _HEAT_SIDE)).astype(np.uint8) for one in maps]
        with store.editing():
            write_heat(store, run, dict(zip(photos.index, pictures, strict=True)))
    return [
        Explanation(item, list(own.index), [one for other in others for one in other.index])
        for item, (own, *others) in nearest.items()
    ]
