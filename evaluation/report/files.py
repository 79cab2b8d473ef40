"""Writing a report's files, without replacing anyone's own."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.exporting.tables import csv_text
from wastebench.datasets.outputs import Guard, is_ours
from wastebench.evaluation.report.document import Block, Document, Figure, Table
from wastebench.evaluation.report.markup import (
    MADE_BY,
    as_html,
    as_markdown,
    latex_table,
    markdown_table,
)


@dataclass(frozen=True)
class Written:
    html: Path
    json: Path
    markdown: Path
    files: Path
    """A folder with each table as Markdown, LaTeX and CSV, and each figure as SVG. The
    confusion matrix is also there as PDF."""


class Summarised(ABC):
    """A result that has a report, and a few of that report's blocks to print."""

    report: Written

    @abstractmethod
    def summary(self) -> Sequence[Block]: ...


@dataclass(frozen=True)
class Destination:
    """Where a report goes: STEM.html, STEM.json, STEM.md and the folder STEM-files."""

    folder: Path
    stem: str
    guard: Guard = field(default_factory=Guard)

    @property
    def pages(self) -> list[Path]:
        return [self.folder / f"{self.stem}.{ending}" for ending in ("html", "json", "md")]

    @property
    def files(self) -> Path:
        return self.folder / f"{self.stem}-files"

    def check(self) -> None:
        """Refuse early what the writing would refuse."""
        for folder in (self.folder, self.files):
            if folder.exists() and not folder.is_dir():
                raise WastebenchError(f"{folder} is a file. Give a folder for the report.")
        for page in self.pages:
            self.guard.check(page, _is_marked)


def write_document(document: Document, figures: Any, place: Destination) -> Written:
    """Write a report as HTML, JSON and Markdown, and each table and plot as files of its own.

    Args:
        document: What the HTML and the Markdown show.
        figures: A dataclass or a mapping, for the JSON.
        place: Where to write. What an earlier report left there and this one lacks is removed.

    Returns:
        The paths written.
    """
    plain = asdict(figures) if is_dataclass(figures) else figures  # type: ignore[arg-type]
    texts = (
        as_html(document),
        json.dumps({"made_by": MADE_BY, **plain}, indent=1, ensure_ascii=False, allow_nan=False),
        as_markdown(document, place.files.name),
    )
    parts = {place.files / name: text for name, text in _parts(document.blocks())}
    everything = parts | dict(zip(place.pages, texts, strict=True))
    for path in everything:
        place.guard.check(path, _is_marked)
    stale = [path for path in place.files.glob("*.*") if path not in parts and path.is_file()]
    for path in [path for path in stale if is_ours(path, _is_marked)]:
        path.unlink()
    for path, content in everything.items():
        with place.guard.writing(path, _is_marked) as draft:
            if isinstance(content, bytes):
                draft.write_bytes(content)
            else:
                draft.write_text(content.rstrip("\n") + "\n", encoding="utf-8", newline="")
    html, numbers, markdown = place.pages
    return Written(html, numbers, markdown, place.files)


def _parts(blocks: Iterable[Block]) -> Iterator[tuple[str, str | bytes]]:
    for block in blocks:
        if isinstance(block, Figure):
            yield f"{block.name}.svg", block.plot.svg
            if block.plot.pdf:
                yield f"{block.name}.pdf", block.plot.pdf
        elif isinstance(block, Table):
            # The LaTeX comes first, since its mark speaks for the other two.
            yield f"{block.name}.tex", latex_table(block)
            yield f"{block.name}.md", markdown_table(block)
            rows = [[*row[: block.left], *map(_as_figure, row[block.left :])] for row in block.rows]
            yield f"{block.name}.csv", csv_text(pd.DataFrame(rows, columns=block.header))


def _as_figure(cell: object) -> object:
    """A signed figure in a form that a spreadsheet takes for neither a formula nor guarded text."""
    if not (isinstance(cell, str) and re.match(r"[+-]\d", cell)):
        return cell
    if re.fullmatch(r"[+-][\d,]+(\.\d+)?", cell):
        return Decimal(cell.replace(",", ""))
    return re.sub(r"^-", "\N{MINUS SIGN}", cell.removeprefix("+"))


def _is_marked(path: Path) -> bool:
    """Whether a file says that wastebench made it. A table's LaTeX says so for all its forms, and
    a figure's SVG for its PDF."""
    speaker = {".md": ".tex", ".csv": ".tex", ".pdf": ".svg"}.get(path.suffix)
    marked = path.with_suffix(speaker) if speaker and path.parent.name.endswith("-files") else path
    if not marked.is_file():
        return False
    with marked.open("rb") as file:
        return bool(
            re.search(rf'(?i)(made.by\W+|content="|<dc:title>){MADE_BY}'.encode(), file.read(1200))
        )
