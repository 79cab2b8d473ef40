"""When two values of a field are the same day, number or name."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from wastebench.datasets.dates import read_days
from wastebench.datasets.items import plain
from wastebench.datasets.taxonomy.names import fold


def normalised(values: Sequence[object] | pd.Series) -> list[str | None]:
    """One text for each value, which all its spellings share. A blank has none.

    A date is its day, whatever the time. In a name, case and the marks between words do not count.
    """
    cells = plain(values)
    distinct = [value for value in set(cells) if value is not None]
    days = read_days(distinct)
    keys = {value: day or _key(value) for value, day in zip(distinct, days, strict=True)}
    return [keys.get(value) for value in cells]


def _key(value: object) -> str | None:
    text = fold(str(value))
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) and math.isfinite(number := float(text)):
        return repr(number)
    return re.sub(r"[\s_-]+", " ", text).strip() or None
