"""Whether a new photo is like those that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import ImageRef

_MOST_REFERENCES, _LEAST_REFERENCES = 4000, 8
_MEASURED = 1000
_NEIGHBOURS = 15
_DEVIATIONS = 3
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Familiarity:
    references: np.ndarray
    """The DINOv2-S embedding of one photo from each group that the model learnt from."""
    usual: np.ndarray
    """The median and the deviation of those photos' own distances from each other."""

    @classmethod
    def of(cls, images: Sequence[ImageRef], groups: np.ndarray) -> "Familiarity":
        chosen = np.unique(groups, return_index=True)[1]
        chosen = chosen[:: len(chosen) // _MOST_REFERENCES + 1]
        if len(chosen) < _LEAST_REFERENCES:
            return cls(np.empty((0, 0), np.float16), np.array([0.0, 1.0]))
        references = _embed([images[at] for at in chosen])
        own = _distances(references[:_MEASURED], unit_rows(references), skip=1)
        middle, upper = np.quantile(own, [0.5, 0.841])
        return cls(references, np.array([middle, max(upper - middle, 0.02)]))

    def unfamiliarity(self, images: Sequence[ImageRef]) -> np.ndarray:
        """A score for each image. Above 1, hardly any of the model's own photos lies so far out.

        It is 0 if the model learnt from too few groups to tell.
        """
        if not (len(images) and len(self.references)):
            return np.zeros(len(images))
        middle, deviation = self.usual
        distances = _distances(_embed(images), self._units, skip=0)
        return np.asarray(((distances - middle) / (_DEVIATIONS * deviation)).round(3))

    @cached_property
    def _units(self) -> np.ndarray:
        return unit_rows(self.references)


def _embed(images: Sequence[ImageRef]) -> np.ndarray:
    from wastebench.models.embedding import Embedder

    return Embedder().embed(images)


def _distances(embeddings: np.ndarray, units: np.ndarray, skip: int) -> np.ndarray:
    """The mean cosine distance to the nearest of `units`, after the `skip` very nearest."""
    wanted = min(_NEIGHBOURS, len(units) // 8)
    means = []
    for start in range(0, len(embeddings), _BLOCK_ROWS):
        distances = 1 - unit_rows(embeddings[start : start + _BLOCK_ROWS]) @ units.T
        nearest = np.sort(np.partition(distances, wanted + skip)[:, : wanted + skip])
        means.append(nearest[:, skip:].mean(axis=1, dtype=float))
    return np.concatenate(means)
