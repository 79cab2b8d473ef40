"""Dates as people and cameras write them."""

import re
from collections.abc import Sequence
from datetime import date

from dateutil import parser

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.taxonomy.names import fold

_TIME = r"(?:[\st_,]+\d{1,2}[:.h-]?\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}}) ?[-/.:_年] ?(\d\d?) ?[-/._:月] ?(\d\d?)日?{_TIME}")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[ t_-]?\d{6}.*)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_MONTH_NAME = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


def read_days(values: Sequence[object], day_first: bool | None = None) -> list[str | None]:
    """The day of each value that is a date, with or without a time, as 2026-05-01; else None.

    Whether 01/05/2026 has the day first is decided over all the values together, unless
    `day_first` says so.

    Raises:
        WastebenchError: If a date can be read both ways and no other value shows which.
    """
    texts = {value: fold(str(value)) for value in set(values)}
    if day_first is None:
        day_first = _is_day_first(set(texts.values()))
    days = {value: _day(text, day_first) for value, text in texts.items()}
    return [days[value] for value in values]


def _is_day_first(texts: set[str]) -> bool:
    found = [match for match in map(_YEAR_LAST.fullmatch, sorted(texts)) if match]
    orders = {int(one[1]) > 12 for one in found if (int(one[1]) > 12) != (int(one[3]) > 12)}
    # Nobody writes the month first with dots.
    unclear = [one[0] for one in found if one[2] != "." and int(one[1]) != int(one[3])]
    if len(orders) > 1 or (unclear and not orders):
        raise WastebenchError(
            f"It cannot be told whether the date '{(unclear or [found[0][0]])[0]}' has the day or "
            "the month first. Write the dates with the year first, as in 2026-05-01."
        )
    return orders != {False}


def _day(text: str, day_first: bool) -> str | None:
    try:
        if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
            return date(*map(int, found.groups())).isoformat()
        if found := _YEAR_LAST.fullmatch(text):
            return parser.parse(text[: found.end(4)], dayfirst=day_first).date().isoformat()
        if _MONTH_NAME.search(text) and len(re.findall(r"\d+", text)) > 1:
            return parser.parse(text, ignoretz=True).date().isoformat()
    except (ValueError, OverflowError):
        pass
    return None
