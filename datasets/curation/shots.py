"""Grouping repeated shots of one object, without chaining lookalikes."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from wastebench.datasets.curation.neighbours import Neighbours

# A pair is linked if it is very close, or fairly close and much closer than its surroundings.
_VERY_CLOSE = 0.24
_FAIRLY_CLOSE = 0.53
_STANDS_OUT = 0.6
_UNMISTAKABLE = 0.4
# A link joins two groups only if their members are alike on average; large groups must be tight.
_AVERAGE_SLACK = 1.5
_LARGE_GROUP = 24
_TIGHT = 0.15
_NO_PAIRS = np.empty((0, 2), int)


def group_shots(
    graph: Neighbours,
    copy_pairs: np.ndarray,
    same_photo: np.ndarray,
    earlier_pairs: np.ndarray = _NO_PAIRS,
    is_new: np.ndarray | None = None,
) -> np.ndarray:
    """A group number for each image. Copies, and boxes of one photo, always share one.

    `earlier_pairs` hold the earlier groups together, and only an image that `is_new` makes a link.
    """
    count = len(graph.vectors)
    # Likeness is judged between objects, and size between the groups that photos tie them into.
    objects, groups = DisjointSet(range(count)), DisjointSet(range(count))
    # The product of two objects' sums gives their mean similarity without visiting the members.
    sums = graph.vectors.copy()

    def join(first: int, second: int) -> None:
        if not objects.connected(first, second):
            total = sums[objects[first]] + sums[objects[second]]
            objects.merge(first, second)
            groups.merge(first, second)
            sums[objects[first]] = total

    for first, second in same_photo.tolist():
        groups.merge(first, second)
    for first, second in (*earlier_pairs.tolist(), *copy_pairs.tolist()):
        join(first, second)

    linked = (graph.distance <= _VERY_CLOSE) | (
        (graph.distance <= _FAIRLY_CLOSE) & (graph.contrast <= _STANDS_OUT)
    )
    if is_new is not None:
        linked &= is_new[graph.pairs].any(axis=1)
    for link in np.flatnonzero(linked):
        first, second = graph.pairs[link].tolist()
        pair_count = objects.subset_size(first) * objects.subset_size(second)
        similarity = float(sums[objects[first]] @ sums[objects[second]]) / pair_count
        allowed = (
            _TIGHT
            if groups.subset_size(first) + groups.subset_size(second) > _LARGE_GROUP
            else _AVERAGE_SLACK * max(graph.distance[link], _VERY_CLOSE)
        )
        if graph.contrast[link] <= _UNMISTAKABLE or (1 - similarity) / graph.spread <= allowed:
            join(first, second)
    return np.array([groups[image] for image in range(count)], dtype=np.int64)
