"""Lines and tables on the terminal."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatch
from typing import TextIO

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wastebench.datasets.errors import listing
from wastebench.evaluation.report import document

INDENT = 10
MOST_NAMED = 5
# A file name could otherwise carry commands for the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], "\ufffd")


class Printer:
    def __init__(self, output: TextIO) -> None:
        self._console = Console(file=output, highlight=False, markup=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = 1000

    def say(self, stage: str, *lines: object, style: str = "", wrap: bool = True) -> None:
        """Print lines beside a stage's name. Paths and commands are not wrapped, so they paste."""
        for at, line in enumerate(filter(None, lines)):
            text = as_text(line, style)
            pieces = text.wrap(self._console, self._console.width - INDENT) if wrap else [text]
            for number, piece in enumerate(pieces):
                piece.rstrip()
                margin = (stage if at == number == 0 else "").ljust(INDENT)
                self._console.print(Text.assemble((margin, "bold cyan"), piece), soft_wrap=True)

    def table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        *,
        left: int = 1,
        indent: int = 0,
    ) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for at, title in enumerate(header):
            table.add_column(
                as_text(title), justify="left" if at < left else "right", overflow="fold"
            )
        for row in rows:
            table.add_row(*map(as_text, row))
        self._console.print(Padding(table, (0, 0, 0, indent), expand=False))

    def suggest(self, stage: str, *words: str) -> None:
        self.say(stage, shlex.join(["wastebench", *words]), style="green", wrap=False)

    def tables(self, tables: Iterable[document.Table]) -> None:
        for table in tables:
            self.gap()
            self.table(table.header, table.rows, left=table.left, indent=2)
            self.gap()

    def gap(self) -> None:
        self._console.print()


@singledispatch
def describe(result: object, out: Printer) -> None:
    raise TypeError(f"No description for {type(result).__name__}")


def as_text(value: object, style: str = "") -> Text:
    return Text(str(value).translate(_CONTROLS), style)


def tally(counts: Mapping[str, int]) -> str:
    return listing(f"{count:,} {name}" for name, count in counts.items() if count)


def first(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - MOST_NAMED
    return [*lines[:MOST_NAMED], *([f"And {rest:,} more; --json lists all."] if rest > 0 else [])]
