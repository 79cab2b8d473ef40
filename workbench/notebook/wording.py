"""A result's words and tables: the terminal's, as a report's blocks."""

import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import singledispatch

from wastebench.commands.browse import Browsing
from wastebench.commands.list import DatasetSummary
from wastebench.commands.models import ModelSummary
from wastebench.commands.report import Report
from wastebench.commands.run import Job
from wastebench.datasets.errors import counted
from wastebench.evaluation.formats import interval, percent
from wastebench.evaluation.report.document import Block, Table, Text
from wastebench.runs.predictor import Prediction
from wastebench.terminal import describe
from wastebench.terminal.printer import Printer

_MOST_ROWS = 30
_STYLES = {"yellow": "note", "bold red": "note", "dim": "hint"}


class BlockPrinter(Printer):
    """Keeps what it is given to print."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def say(self, stage: str, *lines: object, style: str = "", wrap: bool = True) -> None:
        for line in filter(None, lines):
            look = "code" if style == "green" and not wrap else _STYLES.get(style, "")
            text = f"{stage}: {line}" if stage and look != "code" else str(line)
            self.blocks.append(Text(text, look))  # type: ignore[arg-type]
            stage = ""

    def table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        *,
        left: int = 1,
        indent: int = 0,
    ) -> None:
        rows = list(rows)
        note = f"The first {_MOST_ROWS} of {len(rows):,} rows. to_frame() gives all."
        shown = rows[:_MOST_ROWS]
        self.blocks.append(Table("", "", header, shown, note * (shown != rows), left))

    def suggest(self, stage: str, *words: str) -> None:
        self.blocks.append(Text(f"{stage or 'Next'}: wastebench {shlex.join(words)}", "hint"))

    def gap(self) -> None:
        pass


@singledispatch
def tell(result: object, out: BlockPrinter) -> bool:
    """Describe `result`, and say whether there is a description of it."""
    if is_known := describe.dispatch(type(result)) is not describe.dispatch(object):
        describe(result, out)
    return is_known


@tell.register
def _rows(rows: list, out: BlockPrinter) -> bool:
    # Commands that the terminal lacks give lists of other things, such as sample ids.
    is_known = bool(rows) and isinstance(rows[0], Prediction | DatasetSummary | ModelSummary)
    if is_known:
        describe(rows, out)
    return is_known


@tell.register
def _job(job: Job, out: BlockPrinter) -> bool:
    """The terminal has printed these stages as they ended."""
    for stage in (job.ingest, job.clean, job.split, job.evaluation, job.report):
        describe(stage, out)
    return True


@tell.register
def _report(report: Report, out: BlockPrinter) -> bool:
    # The file may be gone, and a comparison's has no figure of its own.
    with suppress(OSError, ValueError, KeyError):
        found = json.loads(report.json.read_bytes())
        out.say(
            "",
            f"Run '{report.run}' has accuracy {percent(found['accuracy'])} (95% interval "
            f"{interval(found['accuracy_interval'])}) on {counted(found['count'], 'test item')}. "
            f"Always guessing the largest class would score {percent(found['baseline'])}.",
        )
        out.say("", *found["notes"], style="yellow")
    describe(report, out)
    return True


@tell.register
def _browsing(result: Browsing, out: BlockPrinter) -> bool:
    out.say("", result.showing, f"The App is at {result.url} until you call close() on this.")
    return True
