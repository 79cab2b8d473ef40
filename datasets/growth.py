"""When a fit to a dataset that has grown may be updated, and when it must be made afresh."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

LEAST_ITEMS = 4000
"""A smaller set is fitted afresh in a second or two."""
MOST_CHANGE = 0.05
_MOST_CLASS_GROWTH = 0.25


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    """A number for each row that follows from its values alone."""
    cells = table.astype(object).where(table.notna(), None)
    return np.asarray(pd.util.hash_pandas_object(cells, index=False, categorize=False))


def added_since(
    earlier: np.ndarray, now: np.ndarray, labels: ArrayLike, *, also_changed: int = 0
) -> np.ndarray | None:
    """A mask of the items that were added since the last full fit, if an update will do.

    It will if that fit's items are all still there, and neither the set nor any class has grown
    much. The limits count from that fit, so one update after another cannot drift past them.

    Args:
        earlier: The `row_hashes` of that fit's items.
        now: Those of today's.
        labels: Today's.
        also_changed: How many old items have changed in a way that an update ignores.
    """
    is_added = ~pd.Index(now).isin(earlier)
    added = int(is_added.sum())
    if len(now) - added != len(earlier) or not pd.Index(earlier).isin(now).all():
        return None
    if len(earlier) < LEAST_ITEMS or not added or added + also_changed > MOST_CHANGE * len(earlier):
        return None
    classes = pd.factorize(pd.Series(labels), use_na_sentinel=False)[0]
    new, old = (np.bincount(classes, chosen) for chosen in (is_added, ~is_added))
    return is_added if (new <= np.ceil(_MOST_CLASS_GROWTH * old)).all() else None
