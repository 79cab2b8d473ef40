"""Results as DataFrames. A result's tables are found from its fields, so none needs code here."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing

_SUMMARY = "summary"


def to_frame(result: object, table: str | None = None) -> pd.DataFrame:
    """Give a result's table as a DataFrame, with its figures as numbers.

    Every result has this as a method too: `api.evaluate("mine").to_frame("confusion")`.

    Args:
        result: What a function of the API returned.
        table: The field that holds the table, such as "per_class", "confusion" or
            "split.classes", or "summary" for one row of the single figures. Default: the main one.

    Returns:
        A row for each entry. An interval becomes two columns, whose names end in _low and _high.
    """
    if isinstance(result, list) and table is None:
        return pd.DataFrame([_row(one) if is_dataclass(one) else {"item": one} for one in result])
    summary = {name: value for name, value in _row(result).items() if not isinstance(value, list)}
    tables = dict(_tables(result)) | {_SUMMARY: pd.DataFrame([summary])}

    def rank(name: str) -> tuple[object, ...]:
        """A tally comes late, and a part's tables after the result's own."""
        is_tally, is_by_class = tables[name].shape[1] == 1, name.endswith("per_class")
        return name == _SUMMARY, is_tally, name.count("."), not is_by_class

    table = min(tables, key=rank) if table is None else table
    if table not in tables:
        raise WastebenchError(f"There is no table '{table}'; choose from {listing(tables, 50)}.")
    return tables[table]


def _fields(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {one.name: getattr(value, one.name) for one in fields(value) if one.repr}
    return dict(value) if isinstance(value, Mapping) else {}


def _is_record(value: object) -> bool:
    return is_dataclass(value) or isinstance(value, Mapping)


def _tables(result: object, prefix: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    own = _fields(result)
    if own.get("paths"):  # Then the lists of that length are the columns of one table.
        size = len(own["paths"])
        columns = {name: it for name, it in own.items() if isinstance(it, list) and len(it) == size}
        yield f"{prefix}paths", pd.DataFrame(columns).drop(columns="notes", errors="ignore")
    for name, value in own.items():
        if isinstance(value, list) and value and all(map(_is_record, value)):
            yield prefix + name, pd.DataFrame(map(_row, value))
        elif isinstance(value, Mapping) and value:
            rows = [_row(one) if _is_record(one) else {name: one} for one in value.values()]
            yield prefix + name, pd.DataFrame(rows, index=list(value))
        elif isinstance(value, list) and value and name.endswith("confusion"):
            names = own.get("bins" if name.startswith("bin") else "classes")
            matrix = pd.DataFrame(value, names, names)
            yield prefix + name, matrix.rename_axis(index="true", columns="predicted")
        elif is_dataclass(value):
            yield from _tables(value, f"{prefix}{name}.")


def _row(record: object, prefix: str = "") -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in _fields(record).items():
        title = f"{prefix}{name}"
        if _is_record(value):
            row |= _row(value, f"{title}.")
        elif title.endswith("interval") and is_dataclass(record):
            row[f"{title}_low"], row[f"{title}_high"] = value or (None, None)
        elif not (isinstance(value, list) and any(map(_is_record, value))):  # That is a table.
            row[title] = str(value) if isinstance(value, Path) else value
    return row
