"""Joining items into groups by what they share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def pairs_sharing(values: Iterable[object]) -> np.ndarray:
    """Pairs of positions that tie each value to its first occurrence. Missing ones tie nothing."""
    codes = pd.factorize(pd.Series(values, dtype=object))[0]
    filled = np.flatnonzero(codes >= 0)
    first = filled[np.unique(codes[filled], return_index=True)[1]]
    pairs = np.column_stack([first[codes[filled]], filled])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` positions, shared by those that `pairs` connect."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def joined(groups: pd.Series, *ties: pd.Series) -> pd.Series:
    """`groups`, merged where their items share a value in one of `ties`.

    A merged group takes the least of its names. An item with no group stays without one.
    """
    known = groups.dropna().sort_values()
    pairs = [pairs_sharing(one[known.index]) for one in (groups, *ties)]
    merged = known.groupby(components(len(known), np.vstack(pairs))).transform("first")
    return merged.reindex(groups.index).astype(object).where(groups.notna(), None)
