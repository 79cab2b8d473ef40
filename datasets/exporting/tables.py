"""Writing a table for other programs."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wastebench.datasets.curation.findings import (
    finding_fields,
)
from wastebench.datasets.items import plain

_COLUMNS = [
    *("path", "box", "label", "major", "issues", "copy_group", "split_group", "label_score"),
    *("excluded", "split", "excluded_reason", "unreadable", "suggested_label", "original_label"),
    *("reasons", "suggestion_confidence", "off_topic_score", "quality_score", "unfamiliarity"),
    *("tags", "source_label", "source", "folder", "day", "camera", "content_hash"),
]
_COLUMNS += [
    name for name, kind in finding_fields().items() if kind is not list and name not in _COLUMNS
]
_SCORES = [name for name, kind in finding_fields().items() if kind is float]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Stated types keep a column's type the same when it happens to be empty.
    lists = {"box": pa.list_(pa.int32())} | dict.fromkeys(
        ("issues", "reasons", "tags"), pa.list_(pa.string())
    )
    columns = {}
    for name, column in table.items():
        if name in lists or column.dtype.kind in "bif":
            kind = lists.get(name) or pa.from_numpy_dtype(column.dtype)
        else:
            kind = pa.string() if column.isna().all() else None
        columns[name] = pa.array(plain(column), kind)
    pq.write_table(pa.table(columns), path)


def csv_text(table: pd.DataFrame) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        # An apostrophe stops a spreadsheet from running the text as a formula.
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
        )

    # Without the byte-order mark, Excel garbles Chinese.
    return "\ufeff" + str(table.astype(object).map(cell).to_csv(index=False))


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(table), encoding="utf-8", newline="")


def item_table(items: pd.DataFrame, extra_fields: Sequence[str]) -> pd.DataFrame:
    """The columns that an export has of every item."""
    return items[[*_COLUMNS, *extra_fields]].astype(dict.fromkeys(_SCORES, float))


def is_item_table(path: Path, extra_fields: Sequence[str]) -> bool:
    """Whether a file has an export's columns, and none that somebody added."""
    import pyarrow.parquet as pq

    try:
        titles = pq.read_schema(path).names
    except (OSError, ValueError):
        with path.open("rb") as file:
            titles = file.readline(1 << 16).decode("utf-8-sig", "replace").strip().split(",")
    others = [title for title in titles if title not in (*_COLUMNS, *extra_fields)]
    of_runs = all(
        title.strip('"').startswith(("pred_", "confidence_", "role_")) for title in others
    )
    return titles[:10] == _COLUMNS[:10] and of_runs


TABLE_WRITERS = {"parquet": _write_parquet, "csv": _write_csv}
