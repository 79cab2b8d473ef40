"""The parts that every report is made of. All strings are plain text, escaped when rendered."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from wastebench.evaluation.report.plots import Plot


@dataclass(frozen=True)
class Text:
    """A paragraph.

    Args:
        text: What it says.
        style: "note" for a warning, "code" for a command, or "hint" for small print that only the
            HTML shows.
    """

    text: str
    style: Literal["", "note", "hint", "code"] = ""
    kind: ClassVar[str] = "text"


@dataclass(frozen=True)
class Facts:
    """A list of names with their values.

    Args:
        values: The value of each name, in order.
    """

    values: Mapping[str, str]
    kind: ClassVar[str] = "facts"


@dataclass(frozen=True)
class Table:
    """A table, which is also exported as Markdown, LaTeX and CSV.

    Args:
        name: Its id in the page, and the stem of its files.
        title: Its heading, shown unless it repeats the section's.
        header: The columns' titles.
        rows: The cells, shown as `str` gives them.
        note: Small print below it.
        left: How many of the first columns hold words, and not figures.
        totals: How many of the last rows sum up the others.
    """

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    left: int = 1
    totals: int = 0
    kind: ClassVar[str] = "table"

    def without(self, *titles: str) -> "Table":
        """A narrower table.

        Args:
            titles: The columns to leave out, if it has them.

        Returns:
            The table with its other columns.
        """
        kept = [at for at, title in enumerate(self.header) if title not in titles]
        header, *rows = ([row[at] for at in kept] for row in (self.header, *self.rows))
        left = sum(at < self.left for at in kept)
        return replace(self, header=list(map(str, header)), rows=rows, left=left)


@dataclass(frozen=True)
class Bars(Table):
    """A table of a name and two counts in each row, which the page draws as pairs of bars."""

    kind: ClassVar[str] = "bars"


@dataclass(frozen=True)
class Picture:
    """A photo, for `Photos`, `Strips` or `Matrix`.

    Args:
        source: A data URI, or None if there is nothing to show.
        title: A bold line below it.
        caption: A last line in small print, such as its file's name.
        detail: A plain line between those.
    """

    source: str | None
    title: str = ""
    caption: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Matrix(Table):
    """A confusion matrix whose cells show their photos on a click. A page can hold one.

    Args:
        photos: The pictures of each cell, by "row-column", counting from 0.
        bins: Each class's bin, to mark neighbours that share one; or empty.
    """

    photos: Mapping[str, Sequence[Picture]] = field(default_factory=dict)
    bins: Sequence[str] = ()
    kind: ClassVar[str] = "matrix"

    @property
    def bin_spans(self) -> dict[int, int]:
        """How many classes each bin has, by the position of its first."""
        return {self.bins.index(name): self.bins.count(name) for name in self.bins}


@dataclass(frozen=True)
class Figure:
    """A plot, which is also exported as SVG, and as PDF if it is drawn for print.

    Args:
        name: The stem of its file.
        plot: What `plots.plotting` drew.
        note: Small print below it.
        in_html: False for one that only the Markdown and the files have.
    """

    name: str
    plot: Plot
    note: str = ""
    in_html: bool = True
    kind: ClassVar[str] = "figure"


@dataclass(frozen=True)
class RocCurves:
    """A small ROC curve for each class, in the HTML only.

    Args:
        curves: Each class's name, its caption, and its false and true positive rates.
    """

    curves: Sequence[tuple[str, str, Sequence[tuple[float, float]]]]
    kind: ClassVar[str] = "roc"


@dataclass(frozen=True)
class Photos:
    """A grid of photos. Markdown keeps only the title and note, so that it can be published.

    Args:
        title: Its heading.
        note: A few words beside the heading.
        pictures: The photos.
    """

    title: str
    note: str
    pictures: Sequence[Picture]
    kind: ClassVar[str] = "photos"


@dataclass(frozen=True)
class Strips:
    """Rows of photos that are each read from left to right, in the HTML only.

    Args:
        title: Its heading.
        note: How to read a row.
        rows: The photos of each row.
    """

    title: str
    note: str
    rows: Sequence[Sequence[Picture]]
    kind: ClassVar[str] = "strips"


Block = Text | Facts | Table | Figure | RocCurves | Photos | Strips


@dataclass(frozen=True)
class Section:
    """A heading and its blocks.

    Args:
        name: Its id in the page.
        title: The heading.
        blocks: What it holds. With none, the section is left out.
    """

    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Headline:
    """A figure in large type at the top of a report.

    Args:
        value: The figure, formatted.
        label: What it is.
        detail: A line below.
        name: Its id in the page, if it needs one.
    """

    value: str
    label: str
    detail: str
    name: str = ""


@dataclass(frozen=True)
class Document:
    """A whole report.

    Args:
        kicker: What kind of report it is, above the title.
        title: Its heading.
        lead: The blocks before the first section.
        sections: The sections, in order.
        headlines: Its main figures.
        metadata: For programs, as the YAML front matter of the Markdown.
    """

    kicker: str
    title: str
    lead: Sequence[Block]
    sections: Sequence[Section]
    headlines: Sequence[Headline] = ()
    metadata: Mapping[str, object] = field(default_factory=dict)

    def blocks(self) -> Iterator[Block]:
        yield from self.lead
        for section in self.sections:
            yield from section.blocks


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text, flags=re.ASCII).strip("-").lower()[:60]
