"""What a full audit worked out from all the items, against which a few added ones are scored."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wastebench.datasets.cache import Arrays
from wastebench.datasets.growth import row_hashes, small_change

_GROUP = "shot_group"


class Baseline:
    """Lets one piece of code score all the items, or only those added since it last did.

    In a full audit each method notes its value under `name`. In an update it draws on that note.

    Args:
        notes: Those of the last full audit. With none, this is a full audit.
    """

    def __init__(self, notes: Arrays | None = None) -> None:
        self.is_update = notes is not None
        self.notes = dict(notes or {})

    def fixed(self, name: str, compute: Callable[[], Sequence[ArrayLike]]) -> list[np.ndarray]:
        """Some arrays that `compute` gives in a full audit, and that then stay as they are."""
        if not self.is_update:
            self.notes |= {f"{name} {at}": np.asarray(one) for at, one in enumerate(compute())}
        count = sum(key.rpartition(" ")[0] == name for key in self.notes)
        return [self.notes[f"{name} {at}"] for at in range(count)]

    def total(self, name: str, part: np.ndarray) -> np.ndarray:
        """A sum over the whole dataset, given its `part` from the items being scored."""
        [noted] = self.fixed(name, lambda: [part])
        return noted + part if self.is_update else part

    def joined(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Some `rows` of the items being scored, and after them those of the earlier items."""
        [noted] = self.fixed(name, lambda: [rows])
        return np.concatenate([rows, noted]) if self.is_update else rows

    def note_items(self, items: pd.DataFrame, inputs: Sequence[str]) -> None:
        self.fixed("items", lambda: _identities(items, inputs))

    def added(self, items: pd.DataFrame, inputs: Sequence[str]) -> np.ndarray | None:
        """A mask of the items to score in an update, or None if a full audit is due."""
        earlier, earlier_groups = self.fixed("items", list)
        now, groups = _identities(items, inputs)
        # An added photo may join two old groups, which counts as a change to their members.
        regrouped = len(earlier) - int(pd.Index(earlier_groups).isin(groups).sum())
        change = small_change(earlier, now, items["label"], also_changed=regrouped)
        return None if change is None or change.is_gone.any() else change.is_added


def _identities(items: pd.DataFrame, inputs: Sequence[str]) -> list[np.ndarray]:
    rest = [column for column in inputs if column != _GROUP]
    return [row_hashes(items[columns].reset_index()) for columns in (rest, [_GROUP])]
