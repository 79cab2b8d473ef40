"""Whether a new photo is like those that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import ImageRef
from wastebench.models.embedding import Embedder

if TYPE_CHECKING:
    from wastebench.models.graphs.builder import Value

# An exported model holds the references, at 2.3 KB each.
MOST_REFERENCES, _LEAST_REFERENCES = 1200, 8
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
    def of(
        cls, images: Sequence[ImageRef], groups: np.ndarray, on_site: np.ndarray | None = None
    ) -> "Familiarity":
        """A site's photos may lie further apart than the others. They then set what is usual."""
        firsts = np.unique(groups, return_index=True)[1]
        is_site = np.zeros(len(firsts), bool) if on_site is None else on_site[firsts]
        room = max(MOST_REFERENCES // 2, MOST_REFERENCES - int((~is_site).sum()))
        site = _evenly(firsts[is_site], room)
        chosen = [*site, *_evenly(firsts[~is_site], MOST_REFERENCES - len(site))]
        if len(chosen) < _LEAST_REFERENCES:
            return cls(np.empty((0, 0), np.float16), np.array([0.0, 1.0]))
        references = Embedder().embed([images[at] for at in chosen])
        own = _distances(references[:_MEASURED], unit_rows(references), skip=1)
        usual = [_usual(own), *([_usual(own[: len(site)])] if len(site) >= _NEIGHBOURS else [])]
        return cls(references, max(usual, key=lambda one: one @ [1, _DEVIATIONS]))

    def unfamiliarity(self, images: Sequence[ImageRef]) -> np.ndarray:
        """A score for each image. Above 1, hardly any of the model's own photos lies so far out.

        It is 0 if the model learnt from too few groups to tell.
        """
        if not (len(images) and len(self.references)):
            return np.zeros(len(images))
        middle, deviation = self.usual
        distances = _distances(Embedder().embed(images), self._units, skip=0)
        return np.asarray(((distances - middle) / (_DEVIATIONS * deviation)).round(3))

    def to_graph(self, photo: "Value") -> "Value":
        """What `unfamiliarity` does."""
        graph = photo.graph
        if not len(self.references):
            return graph.value(0.0)
        unit = Embedder().photo_graph(photo).unit_rows()
        cosines = unit.then("Gemm", graph.rows(self._units), transB=1)
        nearest = graph.nodes(2, "TopK", cosines, [_neighbour_count(self._units)])[0]
        middle, deviation = map(float, self.usual)
        return (1 - middle - nearest.then("ReduceMean", keepdims=0)) / (_DEVIATIONS * deviation)

    @cached_property
    def _units(self) -> np.ndarray:
        return unit_rows(self.references)


def _evenly(places: np.ndarray, most: int) -> np.ndarray:
    return places[np.linspace(0, len(places) - 1, min(len(places), most), dtype=int)]


def _usual(distances: np.ndarray) -> np.ndarray:
    middle, upper = np.quantile(distances, [0.5, 0.841])
    return np.array([middle, max(upper - middle, 0.02)])


def _neighbour_count(units: np.ndarray) -> int:
    return min(_NEIGHBOURS, len(units) // 8)


def _distances(embeddings: np.ndarray, units: np.ndarray, skip: int) -> np.ndarray:
    """The mean cosine distance to the nearest of `units`, after the `skip` very nearest."""
    wanted = _neighbour_count(units)
    means = []
    for start in range(0, len(embeddings), _BLOCK_ROWS):
        distances = 1 - unit_rows(embeddings[start : start + _BLOCK_ROWS]) @ units.T
        nearest = np.sort(np.partition(distances, wanted + skip)[:, : wanted + skip])
        means.append(nearest[:, skip:].mean(axis=1, dtype=float))
    return np.concatenate(means)
