"""Everything that goes to MongoDB past FiftyOne's API. tests/test_mongo.py holds it to that API.

FiftyOne's own ways are too slow here, or not safe against a kill: `set_values` writes one field at
a time, `add_samples` builds an object for every field of every sample, and `save_view` reloads
every other view.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
import gridfs
import pandas as pd
from bson import ObjectId, json_util
from bson.datetime_ms import DatetimeMS
from fiftyone.core import odm
from fiftyone.core.utils import iter_batches, to_slug
from pymongo import UpdateOne, WriteConcern

from wastebench.datasets.progress import in_threads

_BATCH = 1000
# The server works on one batch while the next is made ready.
_WRITERS = 2
_STAMP = "last_modified_at"
STAMP_MILLISECONDS = {"$ifNull": [{"$toLong": f"${_STAMP}"}, 0]}
CREATION_MILLISECONDS = {"$toLong": "$created_at"}


def key_of(dataset: fo.Dataset) -> str:
    """An id that outlasts a renaming, and that no other dataset ever has."""
    return str(dataset._doc.id)


def exists(key: str) -> bool:
    return bool(odm.get_db_conn().datasets.count_documents({"_id": ObjectId(key)}))


def find_datasets(query: Mapping[str, Any], *fields: str) -> list[dict[str, Any]]:
    """The `_id`, `name` and other `fields` of datasets, without loading any."""
    return list(odm.get_db_conn().datasets.find(query, ["name", *fields]))


def name_and_keep(dataset: fo.Dataset, name: str) -> None:
    """Rename a dataset and make it persistent, in one step."""
    dataset._doc.persistent = True
    dataset.name = name


def declare(dataset: fo.Dataset, fields: Mapping[str, fo.Field]) -> None:
    """As `add_sample_field` for each, which would reload the whole schema each time."""
    dataset._sample_doc_cls.merge_field_schema(dict(fields))
    dataset.reload()


def read(dataset: fo.Dataset, paths: Mapping[str, Any], since: int | None = None) -> pd.DataFrame:
    """A column for each of `paths` or expressions, by sample id, with None for an absent value.

    `since`, in milliseconds, leaves out the samples that have not been changed after it.
    """
    # As arrays, the rows carry no field names to decode and keep.
    cells = [f"${path}" if isinstance(path, str) else path for path in paths.values()]
    shape = {"$project": {"_id": {"$toString": "$_id"}, "row": cells}}
    ids, rows = [], []
    pipeline = [{"$match": _changed(since)}, shape]
    for document in dataset._sample_collection.aggregate(pipeline, batchSize=5 * _BATCH):
        ids.append(document["_id"])
        rows.append(document["row"])
    return pd.DataFrame(rows, pd.Index(ids, object), list(paths), dtype=object).sort_index()


def documents(dataset: fo.Dataset, query: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Whole samples, as `insert` takes them back."""
    return list(dataset._sample_collection.find(query, {_STAMP: 0, "_dataset_id": 0}))


def count_changed(dataset: fo.Dataset, since: int) -> int:
    return int(dataset._sample_collection.count_documents(_changed(since)))


def stamp_totals(dataset: fo.Dataset) -> tuple[int, int]:
    """The number of samples, and the sum of the times at which they were last changed."""
    totals = {"_id": None, "count": {"$sum": 1}, "sum": {"$sum": STAMP_MILLISECONDS}}
    # The sort lets the index answer, where FiftyOne's is still there.
    pipeline = [{"$project": {_STAMP: 1, "_id": 0}}, {"$sort": {_STAMP: 1}}, {"$group": totals}]
    found = next(dataset._sample_collection.aggregate(pipeline), {"count": 0, "sum": 0})
    return found["count"], found["sum"]


def _changed(since: int | None) -> dict[str, Any]:
    return {} if since is None else {_STAMP: {"$gt": DatetimeMS(since)}}


def insert(dataset: fo.Dataset, rows: Iterable[Mapping[str, Any]]) -> None:
    """Add an image sample for each row of paths and values."""
    now, owner, lots = datetime.now(UTC), dataset._doc.id, random.Random()

    def document(row: Mapping[str, Any]) -> dict[str, Any]:
        made: dict[str, Any] = {
            "tags": [],
            "metadata": {"_cls": "ImageMetadata", "num_channels": 3},
            "created_at": now,
            _STAMP: now,
            "_media_type": "image",
            "_dataset_id": owner,
            # FiftyOne's `take` and `shuffle` expect a number in this range.
            "_rand": 0.999 + 0.001 * lots.random(),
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
    *,
    stamped: bool = True,
) -> int:
    """Set the given paths of each sample, by id and in one step for each.

    A sample whose paths do not hold the `expected` values is left alone. It returns how many were.
    A change that is not `stamped` does not count as an edit, so the item table is not read again.
    """

    def operation(sample: str, paths: Mapping[str, Any]) -> UpdateOne:
        wanted = {path: {"$eq": was} for path, was in (expected or {}).get(sample, {}).items()}
        return UpdateOne({"_id": ObjectId(sample), **wanted}, {"$set": paths})

    def write(batch: Sequence[tuple[str, Mapping[str, Any]]]) -> tuple[list[str], int]:
        stamp = {_STAMP: datetime.now(UTC)} if stamped else {}
        operations = [operation(sample, {**paths, **stamp}) for sample, paths in batch]
        return [sample for sample, _ in batch], samples.bulk_write(operations).matched_count

    skipped, samples = 0, dataset._sample_collection
    for ids, matched in in_threads(write, iter_batches(changes, _BATCH), threads=_WRITERS):
        skipped += len(ids) - matched
        fo.Sample._reload_docs(dataset._sample_collection_name, ids)
    return skipped


def classification(**attributes: Any) -> dict[str, Any]:
    """A `fiftyone.Classification`, as it is stored."""
    return {"_id": ObjectId(), "_cls": "Classification", "tags": [], **attributes}


def replace_views(dataset: fo.Dataset, description: str, views: Mapping[str, Any]) -> None:
    """Save `views` by name, in place of all that have this `description`, in one step."""
    database, owner, now = odm.get_db_conn(), dataset._doc.id, datetime.now(UTC)
    old = database.views.distinct("_id", {"_dataset_id": owner, "description": description})
    new = []
    for name, view in views.items():
        document = odm.SavedViewDocument(
            dataset_id=owner,
            name=name,
            slug=to_slug(name),
            description=description,
            view_stages=list(map(json_util.dumps, view._serialize(include_uuids=False))),
            created_at=now,
            last_modified_at=now,
        )
        new.append(database.views.insert_one(document.to_mongo()).inserted_id)
    others = {"$filter": {"input": "$saved_views", "cond": {"$not": {"$in": ["$$this", old]}}}}
    listed = {"$concatArrays": [{"$ifNull": [others, []]}, new]}
    database.datasets.update_one({"_id": owner}, [{"$set": {"saved_views": listed}}])
    database.views.delete_many({"_id": {"$in": old}})
    dataset._doc.reload("saved_views")


def other_view_slugs(dataset: fo.Dataset, description: str) -> set[str]:
    query = {"_dataset_id": dataset._doc.id, "description": {"$ne": description}}
    return set(odm.get_db_conn().views.distinct("slug", query))


def blob_names(owner: str) -> list[str]:
    return sorted({file.filename for file in _blobs().find({"owner": owner})})


def read_blob(owner: str, name: str) -> bytes | None:
    versions = _blobs().find({"owner": owner, "filename": name}).sort("uploadDate", -1)
    return next((file.read() for file in versions), None)


def write_blob(owner: str, name: str, content: bytes | None) -> None:
    """None deletes it. A kill leaves the old content or the new."""
    files = _blobs()
    old = list(files.find({"owner": owner, "filename": name}))
    if content is not None:
        files.put(content, filename=name, owner=owner)
    for file in old:
        files.delete(file._id)


def _blobs() -> gridfs.GridFS:
    return gridfs.GridFS(odm.get_db_conn(), "wastebench.blobs")


def hold_lease(key: str, holder: str, seconds: float, *, if_free: bool = False) -> bool:
    """Renew a lease that is the `holder`'s, or with `if_free` also take one that has lapsed."""
    # Times are the server's, so the machines' clocks need not agree.
    claims: list[dict[str, Any]] = [{"holder": holder}]
    if if_free:
        _leases().update_one({"_id": key}, {"$setOnInsert": {"holder": None}}, upsert=True)
        claims.append({"$expr": {"$lt": ["$until", "$$NOW"]}})
    change = {"holder": {"$literal": holder}, "until": {"$add": ["$$NOW", 1000 * seconds]}}
    return bool(_leases().update_one({"_id": key, "$or": claims}, [{"$set": change}]).matched_count)


def end_lease(key: str, holder: str) -> None:
    # Waiting for the journal here puts all that the command wrote on disk.
    durably = _leases().with_options(write_concern=WriteConcern(j=True))
    durably.delete_one({"_id": key, "holder": holder})


def _leases() -> Any:
    return odm.get_db_conn()["wastebench.leases"]
