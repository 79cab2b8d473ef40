"""A source's extra columns, as fields of the dataset."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING

from wastebench.datasets.dates import read_days
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.taxonomy.names import fold, words_of
from wastebench.datasets.text import Sheet
from wastebench.ingest.listing import Entry, Listing

if TYPE_CHECKING:
    import pandas as pd

SHARED = ("camera", "day")
"""Columns that fill in a field which every dataset has."""

# Anything else, such as "007", stays the text that it was.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_EXPONENT = "(e[-+][0-9]{1,2})?"
_WITH_POINT = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([, '][0-9]{3})+)(\.[0-9]+)?" + _EXPONENT)
_WITH_COMMA = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([. '][0-9]{3})+)(,[0-9]+)?" + _EXPONENT)
_NO_NUMBER = ("", "nan", "n/a", "#n/a", "#div/0!", "#value!")
_ROWS_TO_TELL = 500
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_MAY_BE_CODE = re.compile(r"[0-9_-]{11,}|[0-9]+|[0-9]{1,2}([.-][0-9]{1,2}){2}")
_TIME_OF_DAY = re.compile(r"(?<![0-9:])[0-9]{1,2}:[0-9]{2}(?![0-9]).*")


def decimal_mark(sheet: Sheet) -> str:
    """The decimal mark that a table's numbers show it to have; none if they do not."""
    cells = {cell for row in sheet.rows[:_ROWS_TO_TELL] for cell in row}
    points, commas = (set(filter(form.fullmatch, cells)) for form in (_WITH_POINT, _WITH_COMMA))
    if points - commas:
        return "" if commas - points else "."
    is_usual = sheet.delimiter == ";" and any("," in cell for cell in commas)
    return "," if commas - points or is_usual else ""


def plain_numbers(cells: list[str], mark: str) -> list[str]:
    """A column of numbers such as 1200,5 or 1,200.5, as 1200.5. Any other column is unchanged.

    The table's decimal `mark` settles a column in which every cell is like 1,234 or 1.234.
    """
    if not any(re.match(r"-?\d", cell) for cell in islice(filter(None, cells), _ROWS_TO_TELL)):
        return cells
    filled = {cell: text for cell in set(cells) if (text := fold(cell)) not in _NO_NUMBER}
    point, comma = (
        all(map(form.fullmatch, filled.values())) for form in (_WITH_POINT, _WITH_COMMA)
    )
    is_unclear = point and comma and not mark and any("," in text for text in filled.values())
    if is_unclear or not (point or comma):
        return cells
    marks = {",": ".", ".": ""} if comma and (not point or mark == ",") else {",": ""}
    table = str.maketrans(marks | {" ": "", "'": ""})
    plain = {cell: text.translate(table) for cell, text in filled.items()}
    plain |= {cell: f"{Decimal(text):f}" for cell, text in plain.items() if "e" in text}
    return [plain.get(cell, "") for cell in cells]


def respell_dates(listing: Listing) -> None:
    """Write each column of dates, however they are spelt, as 2026-05-01 and any time of day."""
    columns: dict[str, set] = {}
    for entry in listing.entries:
        for title, value in entry.fields.items():
            columns.setdefault(title, set()).add(str(value))
    for title, values in columns.items():
        # 20260501 may be an id and 15.01.02 a waste code, unless the column's title says otherwise.
        is_titled = {"day", "date", "datum", "日期"} & set(words_of(title))
        if not is_titled and any(map(_MAY_BE_CODE.fullmatch, values)):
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
    if all(re.fullmatch("[45][0-9]{4}", text) for text in texts):
        return {text: str(_SPREADSHEET_EPOCH + timedelta(int(text))) for text in texts}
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


def extra_columns(entries: Sequence[Entry], is_taken: Callable[[str], bool]) -> "pd.DataFrame":
    """A column for each field that any entry has, under a name that FiftyOne accepts."""
    import pandas as pd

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
