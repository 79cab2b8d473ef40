"""A source's extra columns, as fields of the dataset."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd

from wastebench.datasets.dates import read_days
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.listing import Entry, Listing

SHARED = ("camera", "day")
"""Columns that fill in a field which every dataset has."""

# Anything else, such as "007", stays the text that it was.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_WITH_POINT = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([, '\xa0\u202f][0-9]{3})+)(\.[0-9]+)?")
_WITH_COMMA = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([. '\xa0\u202f][0-9]{3})+)(,[0-9]+)?")
_TIME_OF_DAY = re.compile(r"(?<![0-9:])[0-9]{1,2}:[0-9]{2}(?![0-9]).*")


def plain_numbers(cells: list[str], *, decimal_comma: bool) -> list[str]:
    """A column of numbers such as 1200,5 or 1,200.5, as 1200.5. Any other column is unchanged.

    Where every cell is like 1,234, it is a number only if the file is of the `decimal_comma` kind.
    """
    filled = set(cells) - {""}
    if all(map(_PLAIN_NUMBER.fullmatch, filled)):
        return cells
    point, comma = (all(map(form.fullmatch, filled)) for form in (_WITH_POINT, _WITH_COMMA))
    if comma and (decimal_comma or not point):
        return [re.sub(r"[^-0-9,]", "", cell).replace(",", ".") for cell in cells]
    return [re.sub(r"[^-0-9.]", "", cell) for cell in cells] if point and not comma else cells


def respell_dates(listing: Listing) -> None:
    """Write each column of dates, however they are spelt, as 2026-05-01 and any time of day."""
    columns: dict[str, set] = {}
    for entry in listing.entries:
        for title, value in entry.fields.items():
            columns.setdefault(title, set()).add(str(value))
    for title, values in columns.items():
        # A number such as 20260501 may be an id, unless its column says otherwise.
        is_titled = re.search("da(y|te|tum)|日期", fold(title))
        if not is_titled and any(re.fullmatch("[0-9_-]{11,}|[0-9]+", it) for it in values):
            continue
        try:
            dates = _iso_dates(sorted(values), with_time=fold(title) != "day")
        except WastebenchError as error:
            listing.notes.append(f"The column '{title}' stays text. {error}")
            continue
        for entry in listing.entries if dates else ():
            if title in entry.fields:
                entry.fields[title] = dates.get(str(entry.fields[title]), entry.fields[title])


def _iso_dates(texts: list[str], *, with_time: bool) -> dict[str, str]:
    """Each text as an ISO date, or nothing unless all are dates."""
    # One value rules out most columns. If it reads both ways, the others may settle it.
    with suppress(WastebenchError):
        if not read_days(texts[:1])[0]:
            return {}
    dates = {}
    for text, day in zip(texts, read_days(texts), strict=True):
        if day is None:
            return {}
        time = _TIME_OF_DAY.search(text, 6) if with_time else None
        dates[text] = f"{day} {time[0]}" if time and time[0].strip("0:") else day
    return dates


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
