"""The last table read, kept in memory, so that only the samples changed since are read again.

FiftyOne stamps every edit in `last_modified_at`. The mirror is trusted only while the count and
the sum of its stamps are those of the database, so a deletion or a slow clock cannot fool it.
"""

from collections.abc import Mapping
from typing import Any

import fiftyone as fo
import pandas as pd
from bson.datetime_ms import DatetimeMS

from wastebench.datasets.store import samples

_STAMP = "last_modified_at"
_MILLISECONDS = {"$ifNull": [{"$toLong": f"${_STAMP}"}, 0]}
_latest: dict[str, pd.DataFrame] = {}


def read(dataset: fo.Dataset, paths: Mapping[str, str]) -> pd.DataFrame:
    """As `samples.read`, for every sample."""
    key = repr((dataset._sample_collection_name, paths))
    wanted: dict[str, Any] = {**paths, _STAMP: _MILLISECONDS}
    table = _latest.pop(key, None)
    _latest.clear()
    if table is not None and not _is_current(dataset, table):
        since = {_STAMP: {"$gt": DatetimeMS(int(max(table[_STAMP], default=0)))}}
        if 2 * dataset._sample_collection.count_documents(since) > len(table):
            table = None
        else:
            changed = samples.read(dataset, wanted, since)
            table = pd.concat([table.drop(changed.index, errors="ignore"), changed]).sort_index()
            table = table if _is_current(dataset, table) else None
    if table is None:
        table = samples.read(dataset, wanted, {})
    _latest[key] = table
    return table.drop(columns=_STAMP)


def _is_current(dataset: fo.Dataset, table: pd.DataFrame) -> bool:
    totals = {"_id": None, "count": {"$sum": 1}, "sum": {"$sum": _MILLISECONDS}}
    # The sort lets the index answer, where FiftyOne's is still there.
    pipeline = [{"$project": {_STAMP: 1, "_id": 0}}, {"$sort": {_STAMP: 1}}, {"$group": totals}]
    found = next(dataset._sample_collection.aggregate(pipeline), {"count": 0, "sum": 0})
    return bool(found["count"] == len(table) and found["sum"] == sum(table[_STAMP]))
