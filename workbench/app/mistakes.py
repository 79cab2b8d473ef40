"""A run's confusion matrix and its comparison with another, with the counts of `evaluate`."""

from dataclasses import asdict

import pandas as pd

from wastebench.app.cards import Json
from wastebench.app.desk import Desk
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import TESTED
from wastebench.datasets.taxonomy.bins import in_bin_order
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.comparison import compare_runs
from wastebench.runs.results import scored

FIRST, SECOND, NEITHER = "first", "second", "neither"
_WORST = 8


def matrix(desk: Desk, run: str | None) -> Json:
    """The run's test figures, with its classes grouped by bin. Its other answers stand apart."""
    found = desk.run(run)
    evaluation = scored(desk.store, found).evaluation
    bins = desk.store.bins(pd.Series(found.classes))
    if found.run.level != "class":
        bins = dict.fromkeys(bins)
    order = [*in_bin_order(filter(None, bins.values())), None]
    answers = counted_answers(found)
    others = answers[answers["shown_as"] != TESTED].groupby(["truth", "predicted"]).size()
    return {
        "run": found.run.name,
        "accuracy": evaluation.accuracy,
        "interval": evaluation.accuracy_interval,
        "count": evaluation.count,
        "baseline": evaluation.baseline,
        "notes": evaluation.notes,
        "classes": [
            {"name": name, "bin": bins[name]}
            for name in sorted(found.classes, key=lambda name: order.index(bins[name]))
        ],
        "tested": [
            [truth, predicted, count]
            for truth, row in zip(evaluation.classes, evaluation.confusion, strict=True)
            for predicted, count in zip(evaluation.classes, row, strict=True)
            if count
        ],
        "others": [[*pair, int(count)] for pair, count in others.items()],
        "worst": [asdict(pair) for pair in evaluation.worst_confusions[:_WORST]],
    }


def comparison(desk: Desk, run: str, rival: str) -> Json:
    """Where two runs disagree and who is right, on the items that both were tested on."""
    paired = side_by_side(desk.run(run), desk.run(rival))
    tested = paired[paired["shown_as"] == TESTED]
    try:
        both = [scored(desk.store, desk.run(name)) for name in (run, rival)]
        verdicts = [one.verdict for one in compare_runs(desk.store.name, both).differences]
    except WastebenchError as error:  # They can be looked at without a verdict.
        verdicts = [str(error)]
    agreed = tested[tested["winner"].isna()]
    return {
        "verdict": " ".join(verdicts),
        "count": len(tested),
        "bothRight": int((agreed["truth"] == agreed["predicted"]).sum()),
        "bothWrong": int((agreed["truth"] != agreed["predicted"]).sum()),
        "tested": _tally(tested),
        "others": _tally(paired.drop(tested.index)),
        "byClass": [
            {"name": name, **_tally(rows)}
            for name, rows in tested.dropna(subset="winner").groupby("truth")
        ],
    }


def counted_answers(found: Reconciled) -> pd.DataFrame:
    """The answers that still count, surest first."""
    rows = found.items[["truth", "predicted", "confidence", "shown_as"]].dropna(subset="shown_as")
    return rows.astype({"confidence": float}).sort_values(
        "confidence", ascending=False, kind="stable"
    )


def side_by_side(first: Reconciled, second: Reconciled) -> pd.DataFrame:
    """`counted_answers` of the first run that the second has too, with the `winner` of each.

    There is none where they agree. An item is shown as tested only if both were tested on it.
    """
    if first.run.level != second.run.level:
        raise WastebenchError("Runs at different levels disagree on every item.")
    ours, theirs = counted_answers(first), counted_answers(second)
    rows = ours[ours.index.isin(theirs.index)]
    theirs = theirs.loc[rows.index]
    winner = (
        pd.Series(NEITHER, rows.index, object)
        .mask(rows["predicted"] == rows["truth"], FIRST)
        .mask(theirs["predicted"] == rows["truth"], SECOND)
        .mask(rows["predicted"] == theirs["predicted"], None)
    )
    shown_as = rows["shown_as"].mask(rows["shown_as"] == TESTED, theirs["shown_as"])
    return rows.assign(winner=winner, shown_as=shown_as)


def _tally(rows: pd.DataFrame) -> dict[str, int]:
    return {side: int((rows["winner"] == side).sum()) for side in (FIRST, SECOND, NEITHER)}
