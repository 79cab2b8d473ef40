from datetime import date, datetime

import pytest

from wastebench import WastebenchError
from wastebench.datasets.dates import read_days


def test_every_spelling_of_a_day_is_one_day():
    spellings = [
        *("2026-05-13", "2026/5/13", "2026:05:13 08:30:00", "2026-05-13T23:59:59+02:00"),
        *("2026年5月13日", "20260513", "20260513_083000", "13.05.2026", "13/5/26 8:30 AM"),
        *("13 May 2026", "May 13, 2026 08:30", "13-May-26", date(2026, 5, 13)),
        datetime(2026, 5, 13, 8),
    ]
    assert set(read_days(spellings)) == {"2026-05-13"}


def test_other_values_are_no_dates():
    others = ["Site A", "may", "Marsh 2", "1200", 3.5, None, "2026-13-45", "1.2.3", "12345678"]
    assert read_days(others) == [None] * len(others)


def test_the_column_says_whether_the_day_comes_first():
    assert read_days(["1/5/2026", "13/5/2026"])[0] == "2026-05-01"
    assert read_days(["1/5/2026", "5/13/2026"])[0] == "2026-01-05"
    assert read_days(["1.5.2026"]) == ["2026-05-01"]
    for unclear in (["1/5/2026"], ["13/5/2026", "5/13/2026"]):
        with pytest.raises(WastebenchError, match="year first"):
            read_days(unclear)
