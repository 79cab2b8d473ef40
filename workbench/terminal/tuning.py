"""How a tuning reads."""

from wastebench.datasets.errors import counted
from wastebench.evaluation.report.wording import duration, p_value, percent
from wastebench.evaluation.statistics import LEVEL
from wastebench.evaluation.tuning import Estimate, Tuned, Tuning, describe_point
from wastebench.terminal.printer import INDENT, Printer, describe


@describe.register
def _estimate(result: Estimate, out: Printer) -> None:
    out.say(
        "Estimate",
        f"{counted(result.trials, 'trial')} to go, at about {duration(result.trial_seconds)} each: "
        f"up to {duration(result.seconds)}. You can stop at any time, and go on later.",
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
    _tables(result, out)
    out.say("Report", tuning.html, wrap=False)
    out.say("Next", result.command, style="green", wrap=False)


def _tables(result: Tuned, out: Printer) -> None:
    if len(result.standings) > 1:
        beaten = [(duel.first, duel.second) for duel in result.duels if duel.corrected_p < LEVEL]
        header = ["Optimiser", "Runs", "Mean best fitness", "Clearly beats"]
        rows = [
            [
                one.optimizer,
                len(one.best),
                f"{one.mean:.2%}",
                ", ".join(loser for winner, loser in beaten if winner == one.optimizer) or "none",
            ]
            for one in result.standings
        ]
    elif result.effects:
        header = ["p for", "Shapiro–Wilk", "Levene", "Kruskal–Wallis"]
        rows = [[one.setting, *map(p_value, vars(one.tests).values())] for one in result.effects]
    else:
        return
    out.gap()
    out.table(header, rows, indent=INDENT)
    out.gap()
