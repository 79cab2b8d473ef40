"""Which runs differ by more than chance, in words and in tables."""

from collections.abc import Sequence

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.comparison import Comparison, Difference, Spread
from wastebench.evaluation.formats import (
    p_value,
    points,
    points_interval,
)
from wastebench.evaluation.report.document import (
    Block,
    Table,
    Text,
)
from wastebench.evaluation.statistics import LEVEL

ABSENT = "–"


def conclusion(comparison: Comparison) -> str:
    best = comparison.runs[0].run
    highest = comparison.runs[0].evaluation.accuracy
    top = [one.run for one in comparison.runs if one.evaluation.accuracy == highest]
    own = [one for one in comparison.differences if one.first == best]
    beaten = [one.second for one in own if one.corrected_p < LEVEL and one.difference > 0]
    level = [one.second for one in own if one.corrected_p >= LEVEL]
    sentences = [
        f"{listing(top)} {'share' if top[1:] else 'has'} the highest accuracy.",
        beaten and f"{best if top[1:] else 'It'} beats {listing(beaten)}.",
        level and f"The data cannot tell {best if top[1:] else 'it'} from {listing(level)}.",
        _on_macro_f1(comparison),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _on_macro_f1(comparison: Comparison) -> str:
    best = max(comparison.runs, key=lambda one: one.evaluation.macro_f1 or 0).run
    own = [one for one in comparison.differences if best in (one.first, one.second)]
    duels = [_winner_first(one, one.macro_f1.difference) for one in own if one.macro_f1.is_real]
    if beaten := [loser for winner, loser in duels if winner == best]:
        return f"In macro F1, {best} beats {listing(beaten)}."
    return f"In macro F1, {best} is highest, but not by more than chance." if own else ""


def _winner_first(pair: Difference, lead: float) -> tuple[str, str]:
    return (pair.first, pair.second) if lead > 0 else (pair.second, pair.first)


def difference_tables(comparison: Comparison) -> list[Block]:
    """The tests of accuracy, of macro F1 and of each class's recall."""
    found = comparison.differences
    return [_in_accuracy(found), _in_macro_f1(found), _in_recall(found)] if found else []


def _in_accuracy(found: Sequence[Difference]) -> Table:
    columns = {
        "Verdict": [one.verdict for one in found],
        "Lead, points": [f"{100 * one.difference:.1f}" for one in found],
        "Interval": [" to ".join(f"{100 * end:.1f}" for end in one.interval) for one in found],
        "Right alone": [f"{one.first_only} and {one.second_only}" for one in found],
        "Corrected p": [p_value(one.corrected_p) for one in found],
        "Over folds": [spread_cell(one.over_folds) for one in found],
    }
    note = (
        "Each pair is compared item by item, with a split group as one piece of evidence. The "
        f"p-values and the 95% intervals are corrected for {counted(len(found), 'comparison')}. "
        "They cover the luck of the test items; for the luck of training, compare runs with "
        "several seeds."
    )
    return of_columns("pairs", "Differences in accuracy", columns, note)


def _in_macro_f1(found: Sequence[Difference]) -> Table:
    rows = []
    for one in found:
        lead = one.macro_f1
        figures = points(lead.difference), points_interval(lead.interval), p_value(lead.corrected_p)
        rows.append([one.macro_f1_verdict, *figures])
    header = ["Verdict", "Lead, points", "Interval", "Corrected p"]
    note = "The lead is that of the more accurate run. It is tested and corrected as accuracy is."
    return Table("pairs-macro-f1", "Differences in macro F1", header, rows, note)


def _in_recall(found: Sequence[Difference]) -> Block:
    rows = []
    for one in found:
        for name, lead in one.recall.items():
            if lead.is_real:
                low, high = lead.interval
                bounds = (low, high) if lead.difference > 0 else (-high, -low)
                figures = points(abs(lead.difference)), points_interval(bounds)
                runs = _winner_first(one, lead.difference)
                rows.append([name, *runs, *figures, p_value(lead.corrected_p)])
    tests = counted(sum(len(one.recall) for one in found), "comparison")
    if not rows:
        return Text(f"No class's recall differs by more than chance, allowing for {tests}.")
    header = ["Class", "Higher", "Lower", "Lead, points", "Interval", "Corrected p"]
    note = f"Only the differences that are more than chance, allowing for {tests}."
    return Table("pairs-recall", "Differences in recall", header, rows, note, left=3)


def of_columns(name: str, title: str, columns: dict[str, list[str]], note: str = "") -> Table:
    """Without the columns that no run has a figure for."""
    filled = {key: cells for key, cells in columns.items() if set(cells) != {ABSENT}}
    return Table(name, title, list(filled), list(zip(*filled.values(), strict=True)), note)


def spread_cell(spread: Spread | None) -> str:
    return f"{100 * spread.mean:.1f} ± {100 * spread.deviation:.1f}" if spread else ABSENT
