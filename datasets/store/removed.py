"""The samples of sources that were removed. They wait, with their decisions, for their photos.

A removal keeps its samples in one record. An index over all of them says which photo each is of.
"""

import uuid
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bson
import pandas as pd

from wastebench.datasets.decisions import as_logged
from wastebench.datasets.items import plain
from wastebench.datasets.records import pair_rows, renamed_classes
from wastebench.datasets.store import mongo, schema
from wastebench.datasets.store.base import BaseStore
from wastebench.datasets.store.merging import differences
from wastebench.datasets.store.predictions import evaluation_key, fields_of
from wastebench.datasets.store.state import REMOVING
from wastebench.datasets.taxonomy.renaming import destinations, renamings

REMOVED = "removed"
"""The index's name, with which the records' names begin too."""
_INDEXED = ["path", "annotated_box", "photo_hash", "shot_group"]
_LABELS = ["label", "original_label"]

Sample = dict[str, Any]


def finish_removal(store: BaseStore) -> None:
    """Put away the samples of the source that the state has just let go. It can be repeated."""
    if (name := store.state.done.get(REMOVING)) is None:
        return
    items = store.items()
    leaving, others = items[items["source"] == name], items[items["source"] != name]
    if len(leaving):
        record = f"{REMOVED}-{uuid.uuid4().hex}"
        of_runs = {field for run in store.state.runs for field in fields_of(run)}
        of_runs |= set(map(evaluation_key, store.state.runs))
        content = {
            "samples": [
                {field: value for field, value in sample.items() if field not in of_runs}
                for sample in mongo.documents(store.dataset, {"source": name})
            ],
            "deal": store.state.deal,
            # What becomes of these labels shows how classes are renamed while the source is away.
            "others": {"item": plain(others.index), **{one: plain(others[one]) for one in _LABELS}},
        }
        store.blobs.put(record, zlib.compress(bson.encode(content), 1))
        index = pd.concat([_index(store), leaving[_INDEXED].assign(record=record)])
        _save_index(store, index[~index.index.duplicated(keep="last")])
        store.dataset.delete_samples(leaving.index.tolist())
    del store.state.done[REMOVING]
    store.save_state()


def removed_groups(store: BaseStore) -> pd.Series:
    """By sample id, the group that each removed item was last in."""
    return _index(store)["shot_group"]


@dataclass(frozen=True)
class Returning:
    """Removed items whose photos a source has again."""

    samples: dict[str, Sample]
    as_removed: pd.DataFrame
    items: pd.DataFrame
    """Their rows for today's item table."""


def find_returning(
    store: BaseStore, items: pd.DataFrame, known: pd.DataFrame, found: pd.DataFrame
) -> Returning:
    """The removed items among the `found` rows of a source that has the `known` ones of `items`."""
    samples: dict[str, Sample] = {}
    as_removed, today = [items[:0]], [items[:0]]
    waiting = _waiting(_index(store).drop(items.index, errors="ignore"), known, found)
    for record, ids in waiting.groupby("record").groups.items():
        content = bson.decode(zlib.decompress(store.blobs.get(str(record)) or b""))
        samples |= {item: one for one in content["samples"] if (item := str(one["_id"])) in ids}
        as_removed.append(rows := _as_table([samples[item] for item in ids], items.columns))
        rows = _under_todays_names(rows, pd.DataFrame(content["others"], dtype=object), items)
        # They were compared with none of the photos that came since, so they are grouped anew.
        rows = rows.assign(split=None, split_group=None, shot_group=None, copy_group=None)
        rows.loc[rows["label"].isna(), ["suggested_label", "suggestion_confidence"]] = None
        today.append(rows if content["deal"] == store.state.deal else rows.assign(last_split=None))
    return Returning(samples, pd.concat(as_removed), pd.concat(today))


def put_back(store: BaseStore, returning: Returning, items: pd.DataFrame) -> None:
    """Add the `returning` samples as `items` has them, with any fields of the user's own."""
    fields = {"_id", "_media_type", "_rand", *store.dataset.get_field_schema()}
    columns = [*schema.ALL_COLUMNS, *store.state.extra_fields]
    changes, _ = differences(returning.as_removed, items.loc[returning.items.index], columns)
    rows = (
        {field: value for field, value in sample.items() if field in fields}
        | schema.to_updates(changes.get(item, {}))
        for item, sample in returning.samples.items()
    )
    mongo.insert(store.dataset, rows)
    index = _index(store)
    if index.index.isin(items.index).any():
        _save_index(store, index.drop(items.index, errors="ignore"))


def _waiting(index: pd.DataFrame, known: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """An item waits for the file at its old place, or for its photo if that has left the place."""
    if index.empty:
        return index
    same_place, same_photo = ["path", "annotated_box"], ["photo_hash", "annotated_box"]
    found = found.drop(list(pair_rows(known, found, [same_place, same_photo]).values()))
    pairs = pair_rows(index, found, [same_place])
    alike = index[index["photo_hash"].isin(found["photo_hash"].dropna())].drop(
        list(pairs), errors="ignore"
    )
    moved = alike.loc[[not Path(path).exists() for path in alike["path"]]]
    pairs |= pair_rows(moved, found.drop(list(pairs.values())), [same_photo])
    return index.loc[list(pairs)]


def _under_todays_names(
    returning: pd.DataFrame, others: pd.DataFrame, items: pd.DataFrame
) -> pd.DataFrame:
    now = items.reindex(others["item"]).set_axis(others.index)
    then = others.rename(columns={"original_label": "given"})
    in_source = renamings(destinations(then["given"], now["original_label"]))
    names = renamed_classes(then, now["label"], now["original_label"])
    given = [in_source.get(label, label) for label in returning["original_label"]]
    renamed = returning.assign(original_label=pd.Series(given, returning.index, object))
    return as_logged(renamed, lambda label, _: names.get(label, label))


def _as_table(samples: list[Sample], columns: Iterable[str]) -> pd.DataFrame:
    def cell(sample: Sample, column: str) -> Any:
        parent, _, leaf = schema.read_path(column).rpartition(".")
        return ((sample.get(parent) or {}) if parent else sample).get(leaf)

    cells = {column: [cell(one, column) for one in samples] for column in columns}
    return pd.DataFrame(cells, pd.Index([str(one["_id"]) for one in samples], object), dtype=object)


def _index(store: BaseStore) -> pd.DataFrame:
    table = store.blobs.get_table(REMOVED)
    if table is None:
        return pd.DataFrame(columns=[*_INDEXED, "record"], dtype=object)
    return table.set_index("item").rename_axis(None)


def _save_index(store: BaseStore, index: pd.DataFrame) -> None:
    if index.empty:
        store.blobs.put(REMOVED, None)
    else:
        store.blobs.put_table(REMOVED, index.reset_index(names="item"))
    for name in set(store.blobs.names()) - set(index["record"]):
        if name.startswith(f"{REMOVED}-"):
            store.blobs.put(name, None)
