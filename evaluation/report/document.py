"""A report as plain parts, which render as HTML and Markdown and export one by one."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from wastebench.datasets.exporting.tables import TABLE_WRITERS
from wastebench.datasets.home import replacing
from wastebench.evaluation.report.plots import Plot
from wastebench.evaluation.report.rendering import MADE_BY, render, write_texts

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "→": r"$\rightarrow$",
    "–": "--",
} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    name: str
    """Of its files."""
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    left: int = 1
    """How many columns hold words, and not figures."""
    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Figure:
    name: str
    plot: Plot
    note: str = ""
    kind: ClassVar[str] = "figure"


@dataclass(frozen=True)
class Picture:
    source: str | None
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Strips:
    """Rows of photos. They go into the HTML only, so that Markdown can be published."""

    title: str
    note: str
    rows: Sequence[Sequence[Picture]]
    kind: ClassVar[str] = "strips"


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""
    """Or "note" for a warning, or "code"."""
    kind: ClassVar[str] = "text"


Block = Table | Figure | Strips | Text


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    kicker: str
    title: str
    lead: Sequence[Block]
    sections: Sequence[Section]
    headline: Sequence[tuple[str, str, str]] = field(default_factory=tuple)
    """A figure, what it is, and a line below."""

    def blocks(self) -> Iterator[Block]:
        yield from self.lead
        for section in self.sections:
            yield from section.blocks


@dataclass(frozen=True)
class Written:
    html: Path
    json: Path
    markdown: Path
    files: Path
    """A folder with each table as Markdown, LaTeX and CSV, and each figure as SVG."""


class Summarised(ABC):
    """A result that has a report, and a few of that report's blocks to print."""

    report: Written

    @abstractmethod
    def summary(self) -> Sequence[Block]: ...


def file_names(stem: str) -> list[str]:
    return [f"{stem}.{ending}" for ending in ("html", "json", "md")]


def write_document(document: Document, figures: Any, folder: Path, stem: str) -> Written:
    """`figures`, a dataclass or a mapping, goes into the JSON file."""
    plain = asdict(figures) if is_dataclass(figures) else figures  # type: ignore[arg-type]
    texts = (
        render("document.html.j2", document=document),
        json.dumps({"made_by": MADE_BY, **plain}, indent=1, ensure_ascii=False, allow_nan=False),
        render("document.md.j2", document=document, stem=stem),
    )
    return write_all(texts, list(document.blocks()), folder, stem)


def write_all(texts: Sequence[str], blocks: Sequence[Block], folder: Path, stem: str) -> Written:
    files, parts = folder / f"{stem}-files", {}
    for block in blocks:
        if isinstance(block, Figure):
            parts[f"{block.name}.svg"] = block.plot.svg
        elif isinstance(block, Table):
            parts[f"{block.name}.md"] = render("table.md.j2", table=block)
            parts[f"{block.name}.tex"] = as_latex(block)
            with replacing(files / f"{block.name}.csv") as draft:
                TABLE_WRITERS["csv"](pd.DataFrame(block.rows, columns=block.header), draft)
    write_texts(files, parts)
    html, figures, markdown = write_texts(folder, dict(zip(file_names(stem), texts, strict=True)))
    return Written(html, figures, markdown, files)


def as_latex(table: Table) -> str:
    def text(value: object) -> str:
        return " ".join(str(value).split()).translate(str.maketrans(_LATEX))

    def line(cells: Sequence[object]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    columns = "l" * table.left + "r" * (len(table.header) - table.left)
    return "\n".join(
        [
            rf"% Made by {MADE_BY}. It needs \usepackage{{booktabs}}.",
            r"\begin{table}\centering",
            rf"\caption{{{text(table.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            line(table.header) + r" \midrule",
            *map(line, table.rows),
            r"\bottomrule\end{tabular}\end{table}",
        ]
    )


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text, flags=re.ASCII).strip("-").lower()[:60]
