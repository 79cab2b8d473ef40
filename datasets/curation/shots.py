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


def group_shots(graph: Neighbours, copy_pairs: np.ndarray) -> np.ndarray:
    """A group number for each image. Copies always share one."""
    count = len(graph.vectors)
    groups = DisjointSet(range(count))
    # The product of two groups' sums gives their mean similarity without visiting the members.
    sums = graph.vectors.copy()

    def join(first: int, second: int) -> None:
        if not groups.connected(first, second):
            total = sums[groups[first]] + sums[groups[second]]
            groups.merge(first, second)
            sums[groups[first]] = total

    for first, second in copy_pairs.tolist():
        join(first, second)

    linked = (graph.distance <= _VERY_CLOSE) | (
        (graph.distance <= _FAIRLY_CLOSE) & (graph.contrast <= _STANDS_OUT)
    )
    for link in np.flatnonzero(linked):
        first, second = graph.pairs[link].tolist()
        sizes = groups.subset_size(first), groups.subset_size(second)
        similarity = float(sums[groups[first]] @ sums[groups[second]]) / (sizes[0] * sizes[1])
        allowed = (
            _TIGHT
            if sum(sizes) > _LARGE_GROUP
            else _AVERAGE_SLACK * max(graph.distance[link], _VERY_CLOSE)
        )
        if graph.contrast[link] <= _UNMISTAKABLE or (1 - similarity) / graph.spread <= allowed:
            join(first, second)
    return np.array([groups[image] for image in range(count)], dtype=np.int64)
