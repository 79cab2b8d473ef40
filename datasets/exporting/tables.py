"""Writing a table for other programs."""

import json
from pathlib import Path

import pandas as pd

from wastebench.datasets.items import plain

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


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    def cell(value: object) -> object:
        if isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        # An apostrophe stops a spreadsheet from running the text as a formula.
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
        )

    # Without the byte-order mark, Excel garbles Chinese.
    table.map(cell).to_csv(path, index=False, encoding="utf-8-sig")


TABLE_WRITERS = {"parquet": _write_parquet, "csv": _write_csv}
