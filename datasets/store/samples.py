"""Bulk reads and writes of sample documents.

They go to the collection itself: `set_values` writes one field at a time, so a kill could leave
an item half changed, and `add_samples` builds an object for every field of every sample.
"""

import random
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
import pandas as pd
from bson import ObjectId
from pymongo import InsertOne, UpdateOne


def read(dataset: fo.Dataset, paths: Mapping[str, str], where: Mapping[str, Any]) -> pd.DataFrame:
    """A column for each of `paths`, indexed by sample id, with None where a value is absent."""
    projection = {column: f"${path}" for column, path in paths.items()}
    pipeline = [{"$match": where}, {"$project": projection}]
    documents = list(dataset._sample_collection.aggregate(pipeline))
    ids = pd.Index([str(document["_id"]) for document in documents], dtype=object)
    return pd.DataFrame(
        {
            column: pd.Series([document.get(column) for document in documents], ids, dtype=object)
            for column in paths
        }
    )


def insert(dataset: fo.Dataset, rows: Iterable[Mapping[str, Any]]) -> None:
    now = datetime.now(UTC)
    operations = []
    for row in rows:
        document = {
            "tags": [],
            "metadata": {"_cls": "ImageMetadata", "num_channels": 3},
            "created_at": now,
            "last_modified_at": now,
            "_media_type": "image",
            "_dataset_id": dataset._doc.id,
            # FiftyOne's `take` and `shuffle` expect a number in this range.
            "_rand": 0.999 + 0.001 * random.random(),
        }
        for path, value in row.items():
            parent, _, leaf = path.rpartition(".")
            (document[parent] if parent else document)[leaf] = value
        operations.append(InsertOne(document))
    if operations:
        dataset._bulk_write(operations, ids=[])


def update(dataset: fo.Dataset, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Set the given paths of each sample, by id and in one step for each."""
    stamp = {"last_modified_at": datetime.now(UTC)}
    operations = [
        UpdateOne({"_id": ObjectId(sample)}, {"$set": {**paths, **stamp}})
        for sample, paths in changes.items()
    ]
    if operations:
        dataset._bulk_write(operations, ids=list(changes))
