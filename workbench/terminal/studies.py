"""How comparisons, robustness, impact and reproductions read."""

from collections.abc import Iterable

from wastebench.commands.compare import Compared
from wastebench.evaluation.report.comparison import summary_table
from wastebench.evaluation.report.differences import conclusion, difference_tables
from wastebench.evaluation.report.document import Block, Table, Text
from wastebench.evaluation.report.files import Summarised
from wastebench.terminal.printer import Printer, describe

_MOST_PAIRS = 10
_STYLES = {"note": "yellow", "code": "green"}


@describe.register
def _compared(result: Compared, out: Printer) -> None:
    out.say("Compare", conclusion(result), style="bold")
    out.tables([summary_table(result).without("Its interval", "Log loss")])
    if len(result.differences) <= _MOST_PAIRS:
        _blocks(difference_tables(result), out)
    out.say("", *result.notes, style="yellow")
    out.say("Report", result.report.html, wrap=False)


@describe.register
def _summarised(result: Summarised, out: Printer) -> None:
    _blocks(result.summary(), out)
    out.say("Report", result.report.html, wrap=False)


def _blocks(blocks: Iterable[Block], out: Printer) -> None:
    for block in blocks:
        if isinstance(block, Table):
            out.gap()
            out.say("", block.title, style="bold")
            out.tables([block])
            out.say("", block.note, style="dim")
        elif isinstance(block, Text):
            out.say("", block.text, style=_STYLES.get(block.style, ""), wrap=block.style != "code")
