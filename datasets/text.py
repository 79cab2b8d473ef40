"""Text files as people save them."""

import csv
import io
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import charset_normalizer

from wastebench.datasets.errors import WastebenchError

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
MAX_TEXT_BYTES = 1 << 30
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30

Row = list[str]


class UnreadableText(WastebenchError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be read: {reason}. Repair the file, or move it away.")
        self.reason = reason


def decode_text(content: bytes) -> str:
    # The library's own ranking takes one UTF-8 Huawei file in fifteen for Western European.
    def doubt(reading: charset_normalizer.CharsetMatch) -> tuple[bool, int]:
        is_garbled = reading.encoding != "utf_8" and reading.chaos >= 0.2
        return is_garbled, _ENCODINGS.index(reading.encoding)

    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    return str(min(readings, key=doubt, default="")).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UnreadableText(path, f"it is larger than the limit of {MAX_TEXT_BYTES >> 30} GiB")
        return decode_text(path.read_bytes())
    except OSError as error:
        raise UnreadableText(path, str(error.strerror).lower()) from error


def to_number(text: str | None) -> float:
    """A pixel coordinate, with either decimal mark; NaN if it is no number."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan


def to_share(text: str) -> float:
    """A number or a percentage; NaN if it is neither."""
    return to_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UnreadableText(path, f"it is not valid JSON ({error})") from error


def read_rows(path: Path, is_start: Callable[[Row], bool]) -> list[Row]:
    """A delimited file's filled rows, from the first that `is_start` accepts; none if none does.

    Whichever delimiter finds that row first is the file's, so title lines do no harm.
    """
    text = read_text(path)

    def rows(delimiter: str, source: str, strict: bool = False) -> list[Row]:
        parsed = csv.reader(
            io.StringIO(source, newline=""),
            delimiter=delimiter,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            cells = ([cell.strip() for cell in row] for row in parsed)
            return [row for row in cells if any(row)]
        except csv.Error as error:
            raise UnreadableText(path, f"a quote is misplaced by line {parsed.line_num}") from error

    starts = [
        (at, -len(row), delimiter)
        for delimiter in _DELIMITERS
        for at, row in enumerate(rows(delimiter, text[:65_536])[:_TITLE_ROWS])
        if is_start(row)
    ]
    if not starts:
        return []
    at, _, delimiter = min(starts)
    return rows(delimiter, text, strict=True)[at:]
