"""Heat maps from the model that gave each answer, which is not always the one that was kept.

A fold's model and an out-of-fold one are thrown away after training. The kept model has trained
on their photos and gets them right, so its map would explain nothing. A head on frozen embeddings
is quick to fit again; for any other model there is a sentence in place of the map.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import image_refs
from wastebench.datasets.records import site_mask
from wastebench.datasets.runs import IMPORTED, OUT_OF_FOLD, Run
from wastebench.datasets.splits.allocation import allocate
from wastebench.evaluation.understanding import heat_maps
from wastebench.models.contract import Adapter, Examples
from wastebench.models.registry import find_model
from wastebench.models.training import fit_model, learning_items

_OUT_OF_FOLD_PARTS = 5
_SAME_PROBABILITY = 0.02
_NOT_KEPT = "The model that gave this answer was not kept"


@dataclass(frozen=True)
class Heat:
    grid: np.ndarray | None
    """From 0 to 1, over the item's own picture: for a box, over its crop."""
    note: str
    """Which model the map is from, or why there is none."""


class Answerers:
    """The models behind one run's answers. Each is loaded or fitted once, when it is first asked.

    Args:
        run: The run.
        rows: Its record's rows.
        load: Gives its kept model.
    """

    def __init__(self, run: Run, rows: pd.DataFrame, load: Callable[[], Adapter]) -> None:
        self._run, self._rows, self._load = run, rows, load
        self._refits: dict[object, Adapter] = {}

    def heat(self, photos: pd.DataFrame) -> list[Heat]:
        """For each of the run's reconciled items, the places that its answer rests on."""
        if self._run.model == IMPORTED:
            note = "These answers were imported, so there is no model to make a heat map."
            return [Heat(None, note)] * len(photos)
        try:
            return [self._heat(photos.iloc[[at]]) for at in range(len(photos))]
        except WastebenchError as error:
            return [Heat(None, f"There is no heat map. {error}")] * len(photos)

    def _heat(self, row: pd.DataFrame) -> Heat:
        from wastebench.models.frozen.probe import Probe

        (photo,), images, model = row.itertuples(), images_of(row), self._kept
        if self._run.split.has_folds or photo.role == OUT_OF_FOLD:
            if not isinstance(model, Probe):
                return Heat(None, f"{_NOT_KEPT}, and the kept one has trained on this photo.")
            model = self._refit_without(photo)
        (now,), answer = model.probabilities(images), photo.answers.argmax()
        if now.argmax() != answer:
            cause = "The kept model" if model is self._kept else f"{_NOT_KEPT}, and a refit"
            return Heat(None, f"{cause} now answers otherwise, so its map would mislead.")
        (grid,) = heat_maps(model, images, [answer])
        if not grid.any():
            return Heat(None, "Covering no one place weakens this answer, so there is no map.")
        if model is self._kept:
            return Heat(grid, "From the model that gave this answer.")
        if self._run.split.has_folds and np.allclose(now, photo.answers, atol=_SAME_PROBABILITY):
            return Heat(grid, f"From the model that held out {photo.part} and gave this answer.")
        return Heat(
            grid,
            "From a refit that left this photo out, as the answer's model did. It gives the same "
            f"answer, {now[answer]:.0%} sure.",
        )

    @cached_property
    def _kept(self) -> Adapter:
        return self._load()

    def _refit_without(self, photo: Any) -> Adapter:
        run, rows = self._run, self._rows
        examples = Examples(
            image_refs(rows["path"], rows["content_hash"]),
            pd.Index(run.classes).get_indexer(rows["label"]),
            rows["group"].to_numpy(str),
            site_mask(rows),
        )
        left_out = photo.part if run.split.has_folds else None
        parts, in_use = rows["part"].to_numpy(str), rows["in_use"].to_numpy(bool)
        train, validation = learning_items(
            examples, parts, in_use, self._kept.uses_validation, run.seed, left_out
        )
        if left_out is None:
            # One refit serves a fifth of the training photos.
            groups = examples.groups[train]
            shares = [1] * _OUT_OF_FOLD_PARTS
            inner = allocate(examples.labels[train], groups, shares, seed=run.seed)
            left_out = inner[groups == photo.group][0]
            train[train] = inner != left_out
        if left_out not in self._refits:
            model = find_model(run.model).create(run.classes, run.seed, run.settings)
            fit_model(model, examples.where(train), examples.where(validation))
            self._refits[left_out] = model
        return self._refits[left_out]
