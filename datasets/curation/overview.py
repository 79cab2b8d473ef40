"""Trouble with a dataset as a whole."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wastebench.datasets.errors import counted, listing
from wastebench.datasets.items import counts
from wastebench.datasets.taxonomy.names import in_natural_order

_IMBALANCE = 4
_TINY_CLASS_GROUPS = 10
_OVERLAP_SHARE = 0.1
_MIN_OVERLAP_ITEMS = 5

Overlap = tuple[str, str, float]


def overlapping_classes(
    labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]
) -> list[Overlap]:
    """Pairs of classes that a model often mistakes for each other, with the share, worst first."""
    matrix = np.zeros((len(classes),) * 2)
    np.add.at(matrix, (labels, predicted), 1)
    mistakes, sizes = np.triu(matrix + matrix.T, k=1), matrix.sum(axis=1)
    share = mistakes / np.add.outer(sizes, sizes)
    # A class too small to learn is mistaken for another without overlapping it.
    found = (
        (share >= _OVERLAP_SHARE)
        & (mistakes >= _MIN_OVERLAP_ITEMS)
        & (np.minimum.outer(sizes, sizes) >= _TINY_CLASS_GROUPS)
    )
    pairs = [(classes[a], classes[b], round(float(share[a, b]), 3)) for a, b in np.argwhere(found)]
    return sorted(pairs, key=lambda pair: -pair[2])


def dataset_warnings(items: pd.DataFrame, overlaps: Sequence[Overlap]) -> list[str]:
    used = items[~items["excluded"]]
    sizes = counts(used["label"])
    warnings = []
    if sizes and max(sizes.values()) >= _IMBALANCE * min(sizes.values()):
        (most, largest), *_, (least, smallest) = sizes.items()
        warnings.append(
            f"The classes are imbalanced: {most} has {counted(largest, 'item')} and {least} has "
            f"{smallest:,}, so read the macro F1 beside the accuracy."
        )
    objects = used.dropna(subset="shot_group").groupby("label")["shot_group"].nunique()
    if tiny := in_natural_order(objects.index[objects < _TINY_CLASS_GROUPS]):
        warnings.append(
            f"Fewer than {_TINY_CLASS_GROUPS} distinct objects, too few to learn and test, "
            f"in {listing(tiny)}."
        )
    warnings += [
        f"{first} and {second} overlap: a model mistakes {share:.0%} of their items for the other."
        for first, second, share in overlaps
        if first in sizes and second in sizes
    ]
    return warnings
