"""Bulk reads and writes of sample documents.

They go to the collection itself: `set_values` writes one field at a time, so a kill could leave
an item half changed, and `add_samples` builds an object for every field of every sample.
"""

import random
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
import numpy as np
import pandas as pd
from bson import ObjectId
from fiftyone.core.utils import iter_batches
from pymongo import UpdateOne

_BATCH = 5000


def read(
    dataset: fo.Dataset,
    paths: Mapping[str, Any],
    where: Mapping[str, Any],
    *,
    numbers: str | None = None,
) -> pd.DataFrame:
    """A column for each of `paths` or expressions, by sample id, with None for an absent value.

    The lists in the column `numbers` become arrays, which take a quarter of the memory.
    """
    # As arrays, the rows carry no field names to decode and keep.
    cells = [f"${path}" if isinstance(path, str) else path for path in paths.values()]
    pipeline = [{"$match": where}, {"$project": {"_id": {"$toString": "$_id"}, "row": cells}}]
    ids, rows, at = [], [], numbers and list(paths).index(numbers)
    for document in dataset._sample_collection.aggregate(pipeline, batchSize=_BATCH):
        ids.append(document["_id"])
        rows.append(row := document["row"])
        if numbers and row[at] is not None:
            row[at] = np.array(row[at])
    return pd.DataFrame(rows, pd.Index(ids, object), list(paths), dtype=object).sort_index()


def insert(dataset: fo.Dataset, rows: Iterable[Mapping[str, Any]]) -> None:
    now, owner = datetime.now(UTC), dataset._doc.id

    def document(row: Mapping[str, Any]) -> dict[str, Any]:
        made: dict[str, Any] = {
            "tags": [],
            "metadata": {"_cls": "ImageMetadata", "num_channels": 3},
            "created_at": now,
            "last_modified_at": now,
            "_media_type": "image",
            "_dataset_id": owner,
            # FiftyOne's `take` and `shuffle` expect a number in this range.
            "_rand": 0.999 + 0.001 * random.random(),
        }
        for path, value in row.items():
            parent, _, leaf = path.rpartition(".")
            (made[parent] if parent else made)[leaf] = value
        return made

    for batch in iter_batches(map(document, rows), _BATCH):
        dataset._sample_collection.insert_many(batch)


def update(
    dataset: fo.Dataset,
    changes: Iterable[tuple[str, Mapping[str, Any]]],
    expected: Mapping[str, Mapping[str, Any]] | None = None,
) -> int:
    """Set the given paths of each sample, by id and in one step for each.

    A sample whose paths are not as `expected` is left alone. It returns how many were.
    """
    skipped = 0
    for batch in iter_batches(changes, _BATCH):
        stamp = {"last_modified_at": datetime.now(UTC)}
        operations = [
            UpdateOne(
                {"_id": ObjectId(sample), **(expected or {}).get(sample, {})},
                {"$set": {**paths, **stamp}},
            )
            for sample, paths in batch
        ]
        skipped += len(batch) - dataset._sample_collection.bulk_write(operations).matched_count
        fo.Sample._reload_docs(dataset._sample_collection_name, [sample for sample, _ in batch])
    return skipped
