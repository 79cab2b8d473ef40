"""The last table read, kept in memory, so that only the samples changed since are read again.

FiftyOne stamps every edit in `last_modified_at`. The mirror is trusted only while the count and
the sum of its stamps are those of the database, so a deletion or a slow clock cannot fool it.
"""

from collections.abc import Mapping

import fiftyone as fo
import pandas as pd

from wastebench.datasets.store import mongo

_STAMP = "edited_at"
_latest: dict[str, pd.DataFrame] = {}


def read(dataset: fo.Dataset, paths: Mapping[str, str]) -> pd.DataFrame:
    """As `mongo.read`, with the times `added_at` and `edited_at`, in milliseconds."""
    key = repr((mongo.key_of(dataset), paths))
    wanted = {**paths, _STAMP: mongo.STAMP_MILLISECONDS, "added_at": mongo.CREATION_MILLISECONDS}
    table = _latest.pop(key, None)
    _latest.clear()
    if table is not None and not _is_current(dataset, table):
        since = int(max(table[_STAMP], default=0))
        if 2 * mongo.count_changed(dataset, since) > len(table):
            table = None
        else:
            changed = mongo.read(dataset, wanted, since)
            table = pd.concat([table.drop(changed.index, errors="ignore"), changed]).sort_index()
            table = table if _is_current(dataset, table) else None
    if table is None:
        table = mongo.read(dataset, wanted)
    _latest[key] = table
    return table


def _is_current(dataset: fo.Dataset, table: pd.DataFrame) -> bool:
    return mongo.stamp_totals(dataset) == (len(table), sum(table[_STAMP]))
