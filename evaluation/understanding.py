"""Why a model gave a photo its answer: where it looked, and what it had seen that is like it."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import pandas as pd
from scipy.special import logit

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import ImageRef, edited
from wastebench.datasets.runs import VALIDATED, Run
from wastebench.datasets.splits.plan import TRAIN
from wastebench.models.contract import Adapter

_CELLS = 6
_SPAN = 2
_CORNERS = [(top, left) for top in range(_CELLS - _SPAN + 1) for left in range(_CELLS - _SPAN + 1)]


def heat_maps(model: Adapter, images: Sequence[ImageRef], classes: Sequence[int]) -> np.ndarray:
    """For each image, a grid from 0 to 1 of how much covering a place weakens that class.

    It needs nothing but the model's answers, so it works for every model.
    """
    covered = [
        [
            image,
            *(
                edited(image, f"cover {corner}/{_CELLS}", partial(_cover, corner))
                for corner in _CORNERS
            ),
        ]
        for image in images
    ]
    answers = model.probabilities([view for views in covered for view in views])
    answers = answers.reshape(len(images), 1 + len(_CORNERS), -1)[
        np.arange(len(images)), :, classes
    ]
    odds = logit(answers.clip(1e-12, 1 - 1e-12))
    masks = np.zeros((len(_CORNERS), _CELLS, _CELLS))
    for mask, (top, left) in zip(masks, _CORNERS, strict=True):
        mask[top : top + _SPAN, left : left + _SPAN] = 1
    heat = (np.tensordot(odds[:, :1] - odds[:, 1:], masks, 1) / masks.sum(axis=0)).clip(min=0)
    return np.asarray(heat / heat.max(axis=(1, 2), keepdims=True).clip(min=1e-9))


def enlarged(heat: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.asarray(cv2.resize(heat, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 1))


def _cover(corner: tuple[int, int], pixels: np.ndarray) -> np.ndarray:
    rows, columns = (
        slice(at * len(pixels) // _CELLS, (at + _SPAN) * len(pixels) // _CELLS) for at in corner
    )
    covered = pixels.copy()
    # The median is most often the background, so the patch reads as nothing being there.
    covered[rows, columns] = np.median(pixels[::4, ::4], axis=(0, 1))
    return covered


def nearest_trained(
    photos: pd.DataFrame, everything: pd.DataFrame, run: Run, count: int
) -> dict[str, list[pd.DataFrame]]:
    """For each of `photos`, the most alike items that its model trained on: those of its true
    class, and those of the class that it was taken for.

    `everything` is the items that the run saw, reconciled.
    """
    from wastebench.models.embedding import Embedder

    def vectors(items: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(unit_rows(Embedder().embed(images_of(items))), items.index)

    labels = everything[run.label_column]
    usable = everything["excluded_reason"].isna() & (everything["role"] != VALIDATED)
    pool = everything[usable & labels.isin([*photos["truth"], *photos["predicted"]])]
    pool = pool if run.split.has_folds else pool[pool["part"] == TRAIN]
    likeness = vectors(photos) @ vectors(pool).T
    found = {}
    for photo in photos.itertuples():
        seen = pool["part"] != photo.part if run.split.has_folds else pool["group"] != photo.group
        ranked = pool.assign(likeness=likeness.loc[photo.Index])[seen]
        found[photo.Index] = [
            ranked[ranked[run.label_column] == name].nlargest(count, "likeness")
            for name in dict.fromkeys((photo.truth, photo.predicted))
        ]
    return found
