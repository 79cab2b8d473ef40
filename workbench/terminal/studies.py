"""How comparisons, robustness, impact and reproductions read."""

from wastebench.commands.compare import Compared
from wastebench.evaluation.report.comparison import conclusion, difference_table, summary_table
from wastebench.evaluation.report.document import Table, Text
from wastebench.evaluation.report.files import Summarised
from wastebench.terminal.printer import Printer, describe

_MOST_PAIRS = 10


@describe.register
def _compared(result: Compared, out: Printer) -> None:
    out.say("Compare", conclusion(result), style="bold")
    is_short = len(result.differences) <= _MOST_PAIRS
    out.tables(
        [
            summary_table(result),
            *[difference_table(result)] * (is_short and bool(result.differences)),
        ]
    )
    out.say("", *result.notes, style="yellow")
    out.say("Report", result.report.html, wrap=False)


@describe.register
def _summarised(result: Summarised, out: Printer) -> None:
    for block in result.summary():
        if isinstance(block, Table):
            out.say("", block.title, style="bold")
            out.tables([block])
            out.say("", block.note, style="dim")
        elif isinstance(block, Text):
            out.say("", block.text, style="yellow" if block.style == "note" else "")
    out.say("Report", result.report.html, wrap=False)
