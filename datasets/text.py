"""Text files and tables as people save them."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES, read_workbook

MAX_TEXT_BYTES = 1 << 30
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30

Row = list[str]


class UnreadableText(WastebenchError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be read: {reason}. Repair the file, or move it away.")
        self.reason = reason


@dataclass(frozen=True)
class Sheet:
    """A table's filled rows, from its header on."""

    rows: list[Row]
    name: str = ""
    """Its name within a workbook."""
    delimiter: str = ""


def decode_text(content: bytes) -> str:
    """Text in the encoding that its byte-order mark names, or else the first of these that fits."""
    from bs4 import UnicodeDammit

    # Statistical detectors misread a short class name amid markup. GB2312 is the everyday part of
    # GBK, and unlike the whole of it does not accept the bytes of "métal".
    encodings = ["utf-8", "gb2312", "cp1252", "gb18030"]
    return str(UnicodeDammit(content, user_encodings=encodings).unicode_markup) if content else ""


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
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableText(path, f"it is not valid JSON ({error})") from error


def read_rows(path: Path, is_start: Callable[[Row], bool]) -> list[Row]:
    """The rows of the first table that `read_sheets` finds; none if it finds none."""
    return next((sheet.rows for sheet in read_sheets(path, is_start)), [])


def read_sheets(path: Path, is_start: Callable[[Row], bool]) -> list[Sheet]:
    """The tables in a delimited file or a workbook, from the first row that `is_start` accepts.

    Whichever delimiter finds that row first is the file's, so title lines do no harm.
    """

    def start(rows: Iterable[Row]) -> tuple[int, int] | None:
        top = enumerate(islice(rows, _TITLE_ROWS))
        return next(((at, -len(row)) for at, row in top if is_start(row)), None)

    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        try:
            sheets = {name: list(filter(any, rows)) for name, rows in read_workbook(path).items()}
        except ValueError as error:
            raise UnreadableText(path, "it is not a whole workbook, or has a password") from error
        return [Sheet(rows[at[0] :], name) for name, rows in sheets.items() if (at := start(rows))]

    text = read_text(path)
    starts = [
        (at, mark) for mark in _DELIMITERS if (at := start(_split(path, text[:65_536], mark)))
    ]
    if not starts:
        return []
    (first, _), mark = min(starts)
    return [Sheet(list(_split(path, text, mark, strict=True))[first:], delimiter=mark)]


def _split(path: Path, text: str, delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    parsed = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        yield from filter(any, ([cell.strip() for cell in row] for row in parsed))
    except csv.Error as error:
        raise UnreadableText(path, f"a quote is misplaced by line {parsed.line_num}") from error
