"""When two values of a field are the same day, number or name."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from wastebench.datasets.dates import read_days
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import plain
from wastebench.datasets.taxonomy.names import fold


def normalised(values: Sequence[object] | pd.Series) -> list[str | None]:
    """One text for each value, which all its spellings share. A blank has none.

    A date is its day, whatever the time. In a name, case and the marks between words do not count.
    """
    cells = plain(values)
    distinct = [value for value in set(cells) if value is not None]
    days = _days(distinct)
    keys = {value: day or _key(value) for value, day in zip(distinct, days, strict=True)}
    return [keys.get(value) for value in cells]


def _days(values: list[object]) -> list[str | None]:
    """Whether the day or the month comes first matters only if it changes which dates are one."""
    try:
        return read_days(values)
    except WastebenchError:
        one, other = (read_days(values, day_first) for day_first in (True, False))
        if not len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True))):
            raise
        return one


def _key(value: object) -> str | None:
    text = fold(str(value))
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) and math.isfinite(number := float(text)):
        return repr(number)
    return re.sub(r"[\s_-]+", " ", text).strip() or None
