"""How a tuning reads."""

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.formats import describe_point, duration, percent
from wastebench.evaluation.report.tuning import test_tables
from wastebench.evaluation.statistics import LEVEL
from wastebench.evaluation.tuning import Estimate, Tuning
from wastebench.terminal.printer import Printer, describe


@describe.register
def _estimate(result: Estimate, out: Printer) -> None:
    out.say(
        "Estimate",
        f"{counted(result.trials, 'trial')} to go, at about {duration(result.trial_seconds)} each: "
        f"roughly {duration(result.seconds)}. You can stop at any time, and go on later.",
    )


@describe.register
def _tuning(tuning: Tuning, out: Printer) -> None:
    if tuning.result is None:
        _estimate(tuning.estimate, out)
        return
    result, best = tuning.result, tuning.result.best
    trained = sum(not one.repeated for one in result.trials)
    out.say("Tune", f"Best: {describe_point(best.point)}.", style="bold")
    out.say(
        "",
        f"Fitness {percent(best.fitness)} (sensitivity {percent(best.sensitivity)}, specificity "
        f"{percent(best.specificity)}) on {counted(result.validation_count, 'validation item')}.",
        f"{counted(len(result.trials), 'trial')}, {trained:,} of them trained, in "
        f"{duration(result.seconds)}.",
    )
    out.say("", *result.notes, style="yellow")
    out.tables(table for table in test_tables(result) if table.name != "wilcoxon")
    clear = [f"{one.first} beats {one.second}" for one in result.duels if one.corrected_p < LEVEL]
    out.say("", result.duels and f"Beyond chance: {listing(clear) or 'no difference'}.")
    out.say("Report", tuning.html, wrap=False)
    out.say("Next", result.command, style="green", wrap=False)
