"""When a fit to a dataset that has grown may be updated, and when it must be made afresh."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

LEAST_ITEMS = 4000
"""A smaller set is fitted afresh in a second or two."""
MOST_CHANGE = 0.05
_MOST_CLASS_GROWTH = 0.5


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    """A number for each row that follows from its values alone."""
    cells = table.astype(object).where(table.notna(), None)
    return np.asarray(pd.util.hash_pandas_object(cells, index=False, categorize=False))


class Change(NamedTuple):
    is_added: np.ndarray
    """For each of today's items."""
    is_gone: np.ndarray
    """For each of the earlier ones."""


def small_change(
    earlier: np.ndarray, now: np.ndarray, labels: ArrayLike, *, also_changed: int = 0
) -> Change | None:
    """What has changed since the last full fit, or None if that is too much for an update.

    Neither the set nor any class may have changed much. The limits count from that fit, so one
    update after another cannot drift past them.

    Args:
        earlier: The `row_hashes` of that fit's items, no two alike.
        now: Those of today's.
        labels: Today's.
        also_changed: How many old items have changed in a way that an update ignores.
    """
    is_added, is_gone = ~pd.Index(now).isin(earlier), ~pd.Index(earlier).isin(now)
    changed = is_added.sum() + is_gone.sum()
    if len(earlier) < LEAST_ITEMS or not 0 < changed <= MOST_CHANGE * len(earlier) - also_changed:
        return None
    classes = pd.factorize(pd.Series(labels), use_na_sentinel=False)[0]
    new, old = (np.bincount(classes, chosen) for chosen in (is_added, ~is_added))
    return Change(is_added, is_gone) if (new <= np.ceil(_MOST_CLASS_GROWTH * old)).all() else None
