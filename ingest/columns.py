"""A source's extra columns, as fields of the dataset."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.listing import Entry

SHARED = ("camera", "day")
"""Columns that fill in a field which every dataset has."""

# Anything else, such as "007" or "1,234", stays the text that it was.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def extra_columns(entries: Sequence[Entry], is_taken: Callable[[str], bool]) -> pd.DataFrame:
    """A column for each field that any entry has, under a name that FiftyOne accepts."""
    columns: dict[str, pd.Series] = {}
    for title in dict.fromkeys(title for entry in entries for title in entry.fields):
        name = re.sub(r"\W+", "_", fold(title)).strip("_") or "column"
        while name in columns or (name not in SHARED and is_taken(name)):
            name = f"given_{name}"
        values = [entry.fields.get(title) for entry in entries]
        columns[name] = pd.Series(values if name in SHARED else _typed(values), dtype=object)
    return pd.DataFrame(columns, index=range(len(entries)))


def _typed(values: list) -> list:
    filled = [value for value in values if value is not None]
    if not all(isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value) for value in filled):
        return values
    kind = float if any("." in value for value in filled) else int
    return [None if value is None else kind(value) for value in values]
