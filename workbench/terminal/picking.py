"""How the items to label read."""

from collections import Counter

from wastebench.commands.pick import Picked
from wastebench.datasets.errors import counted
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.terminal.printer import Printer, describe, first


@describe.register
def _picked(result: Picked, out: Printer) -> None:
    parts, count = Counter(result.parts), len(result.paths)
    purpose = (
        "to train on"
        if parts[TRAIN]
        else f"drawn at random: {parts[TEST]:,} for testing and {parts[VAL]:,} for validation"
    )
    earlier = count - result.added
    out.say(
        "Pick",
        count and f"Label {counted(count, 'item')} of {result.unlabelled:,}, {purpose}.",
        earlier and f"Picked before, and still without a label: {earlier:,}.",
    )
    out.say("", *first(list(dict.fromkeys(result.paths))), wrap=False)
    out.say("" if count else "Pick", *result.notes, style="yellow")
    if result.sheet:
        out.say("", f"Fill in the label column of {result.sheet}.", wrap=False)
        out.suggest("Next", "review", result.dataset, str(result.sheet))
    elif count:
        out.suggest("Next", "browse", result.dataset, "--issue", "picked")
