"""Writing a report's files, without replacing anyone's own."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.exporting.tables import TABLE_WRITERS
from wastebench.datasets.home import replacing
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
    """A folder with each table as Markdown, LaTeX and CSV, and each figure as SVG."""


class Summarised(ABC):
    """A result that has a report, and a few of that report's blocks to print."""

    report: Written

    @abstractmethod
    def summary(self) -> Sequence[Block]: ...


def file_names(stem: str) -> list[str]:
    return [f"{stem}.{ending}" for ending in ("html", "json", "md")]


def check_folder(folder: Path, files: Sequence[str]) -> None:
    """Refuse a folder where writing would replace something other than an earlier report."""
    if folder.exists() and not folder.is_dir():
        raise WastebenchError(f"{folder} is a file. Give a folder for the report.")
    for path in (folder / name for name in files):
        if path.exists() and MADE_BY.encode() not in path.read_bytes()[:400]:
            raise WastebenchError(
                f"{path} is not a wastebench report, and would be replaced. Choose another --out."
            )


def write_document(document: Document, figures: Any, folder: Path, stem: str) -> Written:
    """Write a report as HTML, JSON and Markdown, and each table and plot as files of its own.

    Args:
        document: What the HTML and the Markdown show.
        figures: A dataclass or a mapping, for the JSON.
        folder: Where to write.
        stem: The files' name, without an ending.

    Returns:
        The paths written.
    """
    plain = asdict(figures) if is_dataclass(figures) else figures  # type: ignore[arg-type]
    texts = (
        as_html(document),
        json.dumps({"made_by": MADE_BY, **plain}, indent=1, ensure_ascii=False, allow_nan=False),
        as_markdown(document, f"{stem}-files"),
    )
    return write_all(texts, list(document.blocks()), folder, stem)


def write_all(texts: Sequence[str], blocks: Sequence[Block], folder: Path, stem: str) -> Written:
    files, parts = folder / f"{stem}-files", {}
    for block in blocks:
        if isinstance(block, Figure):
            parts[f"{block.name}.svg"] = block.plot.svg
        elif isinstance(block, Table):
            parts[f"{block.name}.md"] = markdown_table(block)
            parts[f"{block.name}.tex"] = latex_table(block)
            with replacing(files / f"{block.name}.csv") as draft:
                TABLE_WRITERS["csv"](pd.DataFrame(block.rows, columns=block.header), draft)
    write_texts(files, parts)
    html, figures, markdown = write_texts(folder, dict(zip(file_names(stem), texts, strict=True)))
    return Written(html, figures, markdown, files)


def write_texts(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
    return [folder / name for name in texts]
