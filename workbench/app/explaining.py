"""A close look at some answers: the photo, its heat map, and its nearest training photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from wastebench.app.cards import answer_of, photo_of
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import readable
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import model_folder
from wastebench.evaluation.answering import Answerers, Heat
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.report.thumbnails import data_uri
from wastebench.evaluation.understanding import enlarged, nearest_trained
from wastebench.models.saving import load_model

_MOST_ITEMS = 12
_NEIGHBOURS = 4
_HEAT_SIDE = 96
_latest: dict[tuple[str, str], Answerers] = {}


@dataclass(frozen=True)
class CloseLook:
    photo: Any
    """A row of the run's reconciled items."""
    heat: Heat
    nearest: list[pd.DataFrame]
    """Training items of its own class, and of the answer's if that is another."""


def look_closely(store: Store, found: Reconciled, items: Sequence[str]) -> list[CloseLook]:
    """One for each of `items` that the run answered. Nothing is stored."""
    run, predicted = found.run, found.predicted
    photos = readable(predicted.loc[[item for item in items if item in predicted.index]])
    if not 0 < len(photos) <= _MOST_ITEMS:
        raise WastebenchError(f"Choose 1 to {_MOST_ITEMS} items that run '{run.name}' predicted.")
    nearest = nearest_trained(photos, found.items, run, _NEIGHBOURS)
    maps = _answerers(store, found).heat(photos)
    return [
        CloseLook(photo, heat, nearest[photo.Index])
        for photo, heat in zip(photos.itertuples(), maps, strict=True)
    ]


def explanation(store: Store, found: Reconciled, item: str) -> dict[str, Any]:
    """One item's close look, for the page."""
    if item not in found.predicted.index:
        raise WastebenchError(f"Run '{found.run.name}' has no answer for this photo.")
    (look,) = look_closely(store, found, [item])
    photo, grid = look.photo, look.heat.grid
    classes = dict.fromkeys((photo.truth, photo.predicted))
    return {
        **photo_of(photo),
        "truth": photo.truth,
        "answer": answer_of(found.run, photo.predicted, photo.confidence, photo.role),
        "shape": photo.width / photo.height,
        "reasons": photo.reasons,
        "heat": None if grid is None else _coloured(enlarged(grid, _HEAT_SIDE, _HEAT_SIDE)),
        "key": _coloured(np.linspace(0, 1, _HEAT_SIDE)[None]),
        "note": look.heat.note,
        "nearest": [
            {"label": name, "photos": list(map(photo_of, alike.itertuples()))}
            for name, alike in zip(classes, look.nearest, strict=True)
        ],
    }


def _answerers(store: Store, found: Reconciled) -> Answerers:
    """The last run's are kept, since a refit takes seconds."""
    run = found.run
    key = (store.key, repr(run))
    load = partial(load_model, run, model_folder(store, run))
    answerers = _latest.get(key) or Answerers(run, found.rows, load)
    _latest.clear()
    _latest[key] = answerers
    return answerers


def _coloured(strength: np.ndarray) -> str:
    colours = cv2.applyColorMap((255 * strength).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return data_uri(Image.fromarray(colours[..., ::-1]), "PNG")
