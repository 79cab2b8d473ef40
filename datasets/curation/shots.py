"""Grouping repeated shots of one object, without chaining lookalikes.

The network sees what kind of thing a photo shows, and cares little for its colours. Two shots of
one object also share their colours, where two things of one kind mostly do not. So likeness is
judged by both.
"""

from collections.abc import Callable

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from wastebench.datasets.curation.neighbours import (
    Neighbours,
    Search,
    find_neighbours,
    pair_distances,
)
from wastebench.datasets.groups import components, pairs_sharing

_PALETTE_WEIGHT = 2
# The further apart a pair is, the more it must stand out from its surroundings to be linked.
_MAX_DISTANCE = 0.6
_MAX_DOUBT = 1.03
_DOUBT_PER_DISTANCE = 0.5
# For images with little detail, and for links that would join two earlier groups.
_MAX_DOUBT_IF_WARY = 0.8
_UNMISTAKABLE = 0.4
# A link joins two groups only if their members are alike on average; large groups must be tight.
_AVERAGE_SLACK = 0.18
_LARGE_GROUP = 16
_TIGHT = 0.15
# The frames of a clip drift far from each other, in steps that are a small share of the way.
_STEP_SHARE = 0.5
_CHAINED_SETS, _CHAINED_SHARE = 4, 0.1
_NO_PAIRS = np.empty((0, 2), int)


def with_colours(
    subjects: Neighbours, palettes: np.ndarray, classes: np.ndarray, search: Search | None = None
) -> Neighbours:
    """The graph of the images that are alike in both subject and colours."""
    both = np.hstack([subjects.vectors, _PALETTE_WEIGHT**0.5 * palettes])
    return find_neighbours(both, classes, search)


def group_shots(
    looks: Neighbours,
    subjects: Neighbours,
    *,
    copies: np.ndarray = _NO_PAIRS,
    tied: np.ndarray = _NO_PAIRS,
    kept_together: np.ndarray = _NO_PAIRS,
    earlier: np.ndarray = _NO_PAIRS,
    is_new: np.ndarray | None = None,
    is_soft: np.ndarray | None = None,
    may_link: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Group the images that show one object.

    Args:
        looks: The graph from `with_colours`.
        subjects: The graph of the embeddings alone.
        copies: Pairs that are edits of one picture.
        tied: Pairs that share a group whatever they show, such as the boxes of one photo.
        kept_together: Pairs that the split will join. They are no group here, but a doubtful link
            must not chain them into a large one.
        earlier: Pairs that hold the earlier groups together.
        is_new: The images that no earlier group holds. Only these make a link.
        is_soft: The images with little detail. Two such look alike by chance, so it takes more.
        may_link: Given some pairs, says which of them have nothing against them.

    Returns:
        A group number for each image.
    """
    is_new = np.ones(len(looks.vectors), bool) if is_new is None else is_new
    groups = _Groups(looks, subjects, is_new)
    for first, second in kept_together.tolist():
        groups.keep_together(first, second)
    for first, second in tied.tolist():
        groups.tie(first, second)
    for first, second in (*earlier.tolist(), *copies.tolist()):
        groups.join(first, second)

    # Among white things, or before a fixed camera, all colours agree. So the subjects must too.
    distance = np.maximum(
        looks.distance, pair_distances(subjects.vectors, looks.pairs) / subjects.spread
    )
    doubt = looks.contrast + _DOUBT_PER_DISTANCE * distance
    is_sure = doubt <= _MAX_DOUBT_IF_WARY
    are_soft = np.zeros_like(is_sure) if is_soft is None else is_soft[looks.pairs].any(axis=1)
    stands_out = (looks.distance <= _MAX_DISTANCE) & (is_sure | ((doubt <= _MAX_DOUBT) & ~are_soft))
    is_tight = distance <= _TIGHT
    is_doubtful = ~is_tight & (looks.contrast > _UNMISTAKABLE)
    links = np.flatnonzero((stands_out | is_tight) & is_new[looks.pairs].any(axis=1))
    if may_link:
        links = links[may_link(looks.pairs[links])]
    for link in links:
        first, second = looks.pairs[link].tolist()
        # Joining two earlier groups may move items between parts.
        if groups.are_old(first, second) and not (is_sure[link] or is_tight[link]):
            continue
        if is_doubtful[link] and groups.would_chain(first, second):
            continue
        if looks.contrast[link] <= _UNMISTAKABLE or groups.fit(first, second, looks.distance[link]):
            groups.join(first, second)
    for link in links[is_tight[links]]:
        first, second = looks.pairs[link].tolist()
        if distance[link] <= _STEP_SHARE * groups.apart(first, second)[1]:
            groups.join(first, second)
    return groups.numbers()


def are_chained(shots: np.ndarray, kept_together: np.ndarray) -> bool:
    """Whether these groups would string many sets that are kept together into one large group."""
    alone, linked = (
        np.bincount(components(len(shots), pairs)).max()
        for pairs in (kept_together, np.vstack([kept_together, pairs_sharing(shots)]))
    )
    return bool(linked > max(_CHAINED_SETS * alone, _CHAINED_SHARE * len(shots)))


class _Groups:
    """Likeness is judged between objects, and size between the groups that ties make of them."""

    def __init__(self, looks: Neighbours, subjects: Neighbours, is_new: np.ndarray) -> None:
        self._objects, self._groups, self._split_groups = (
            DisjointSet(range(len(is_new))) for _ in range(3)
        )
        self._graphs = looks, subjects
        # The product of two objects' sums gives their mean similarity without visiting the members.
        self._sums: dict[int, list[np.ndarray]] = {}
        self._is_old = ~is_new

    def keep_together(self, first: int, second: int) -> None:
        self._split_groups.merge(first, second)

    def tie(self, first: int, second: int) -> None:
        self._groups.merge(first, second)
        self.keep_together(first, second)

    def would_chain(self, first: int, second: int) -> bool:
        """Whether a link would make a large group of the split out of two small ones here."""
        here, in_split = (
            sets.subset_size(first) + sets.subset_size(second)
            for sets in (self._groups, self._split_groups)
        )
        return here <= _LARGE_GROUP < in_split and not self._split_groups.connected(first, second)

    def join(self, first: int, second: int) -> None:
        roots = self._objects[first], self._objects[second]
        if self._objects.merge(first, second):
            self.tie(first, second)
            sums = list(map(np.add, *map(self._sums_of, roots)))
            for root in roots:
                self._sums.pop(root, None)
            self._sums[self._objects[first]] = sums
            self._is_old[self._objects[first]] = self._is_old[list(roots)].any()

    def apart(self, first: int, second: int) -> list[float]:
        """The mean distance between two images' objects, in looks and in subject alone."""
        pair_count = self._objects.subset_size(first) * self._objects.subset_size(second)
        sums = (self._sums_of(self._objects[image]) for image in (first, second))
        return [
            (1 - float(one @ two) / pair_count) / graph.spread
            for one, two, graph in zip(*sums, self._graphs, strict=True)
        ]

    def are_old(self, first: int, second: int) -> bool:
        return bool(self._is_old[self._objects[first]] and self._is_old[self._objects[second]])

    def fit(self, first: int, second: int, distance: float) -> bool:
        """Whether a link of that length speaks for the two images' whole objects."""
        apart = self.apart(first, second)
        if self._groups.subset_size(first) + self._groups.subset_size(second) > _LARGE_GROUP:
            return max(apart) <= _TIGHT
        return apart[0] <= distance + _AVERAGE_SLACK

    def numbers(self) -> np.ndarray:
        return np.array([self._groups[image] for image in self._groups], dtype=np.int64)

    def _sums_of(self, root: int) -> list[np.ndarray]:
        return self._sums.get(root) or [graph.vectors[root] for graph in self._graphs]
