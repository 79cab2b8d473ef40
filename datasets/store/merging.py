"""What a command changes in the item table, and what gives way to a person's edit meanwhile."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wastebench.datasets.items import plain
from wastebench.datasets.store.schema import EDITABLE

Cells = dict[str, Any]


def differences(
    before: pd.DataFrame, after: pd.DataFrame, columns: Iterable[str]
) -> tuple[dict[str, Cells], dict[str, Cells]]:
    """By item: the cells that differ, and the old values of those that people may edit."""
    changes: dict[str, Cells] = {}
    expected: dict[str, Cells] = {}
    rows, ids = before.index.get_indexer(after.index), after.index.to_numpy(object)
    for column in columns:
        old, new = (table[column].to_numpy(object) for table in (before, after))
        differing = np.flatnonzero(old[rows] != new)
        if not len(differing):
            continue
        pairs = zip(plain(old[rows[differing]]), plain(new[differing]), strict=True)
        for item, (was, now) in zip(ids[differing], pairs, strict=True):
            if was == now:  # Two of pandas' ways to say "missing".
                continue
            changes.setdefault(item, {})[column] = now
            if column in EDITABLE:
                expected.setdefault(item, {})[column] = was
    return changes, expected


def merged(ours: Cells, expected: Cells, stored: Cells) -> Cells:
    """What is still to be written of `ours`. A person's edit stands, and tags add up."""
    cells = dict(ours)
    for column, was in expected.items():
        if stored[column] == was:
            continue
        wanted = cells.pop(column)
        if column == "tags":
            left = [tag for tag in stored[column] if tag in wanted or tag not in was]
            cells[column] = left + [tag for tag in wanted if tag not in (*was, *left)]
        elif column == "excluded":
            # Our reason would pass the person's decision off as ours.
            cells.pop("excluded_reason", None)
    return {column: value for column, value in cells.items() if stored[column] != value}
