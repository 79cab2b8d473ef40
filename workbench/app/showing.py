"""What the grid can be asked to show. `browse` and the panel both ask here.

Each view lists its items by id. A decision then takes none out from under the reviewer, and the
grid keeps its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import fiftyone as fo
import pandas as pd
from sklearn.metrics import confusion_matrix

from wastebench.app import queues
from wastebench.app.desk import Desk
from wastebench.app.mistakes import FIRST, NEITHER, SECOND, counted_answers, side_by_side
from wastebench.datasets.curation.findings import find_finding
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.items import counts, with_issue
from wastebench.datasets.runs import OUT_OF_FOLD, TESTED, VALIDATED
from wastebench.datasets.store import views
from wastebench.datasets.store.views import Subject
from wastebench.evaluation.metrics import worst_confusions

Pair = Sequence[str]
"""A true class, and a predicted one."""


@dataclass(frozen=True)
class Shown:
    view: fo.DatasetView
    says: str
    roles: dict[str, int] = field(default_factory=dict)
    """Of a run's answers, by how they came about."""


def queue(desk: Desk, kind: str, part: str | None = None) -> Shown:
    """A finding's queue, or the `part` of it that one of its questions is about."""
    finding, items, question = find_finding(kind), desk.current, None
    if part is not None:
        items = items[items[finding.queue[0]] == part]
        question = finding.questions(items).get(part)
    view = views.listed(desk.store, queues.in_order(items, finding))
    says = f"{counted(len(with_issue(items, kind)), 'item')} for review: {finding.title}."
    return Shown(views.of_queue(view, finding, question), says)


def cells(
    desk: Desk, run: str | None, pairs: Sequence[Pair], *, everything: bool, why: str = ""
) -> Shown:
    """Some cells of a run's matrix, surest first.

    Args:
        desk: The dataset.
        run: The run, or None for the latest.
        pairs: One cell, or one and its mirror image, or none for every mistake.
        everything: Whether to show validation and out-of-fold answers beside the test items.
        why: A sentence to begin with.
    """
    found = desk.run(run)
    rows = _in_cells(counted_answers(found), pairs)
    rows = rows if everything else rows[rows["shown_as"] == TESTED]
    if len(pairs) == 1:
        ((truth, predicted),) = pairs
        answer = "rightly named" if truth == predicted else f"taken for {predicted}"
        what = f"{_count(rows, 'item', everything)} of {truth} {answer}"
    else:
        between = f" between {' and '.join(pairs[0])}" if pairs else ""
        what = _count(rows, "mistake", everything) + between
    says = f"{why}{what}, surest first{_roles(rows, everything)}."
    subject = Subject(
        says,
        views.run_fields(found.run),
        run=found.run.name,
        pairs=[list(pair) for pair in pairs],
        everything=everything,
    )
    view = views.about(views.listed(desk.store, rows.index), subject)
    return Shown(view, says, counts(rows["shown_as"]))


def confusion(desk: Desk, run: str | None, first: str, second: str) -> Shown:
    """The mistakes between two classes, or if there are none, all mistakes and the reason why."""
    found, pairs = desk.run(run), [(first, second), (second, first)]
    wrong = _in_cells(counted_answers(found), [])
    if not _in_cells(wrong, pairs).empty:
        return cells(desk, run, pairs, everything=True)
    if wrong.empty:
        why = f"Run '{found.run.name}' made no mistakes, so there are none to show. "
        return cells(desk, run, [], everything=True, why=why)
    tested = wrong[wrong["shown_as"] == TESTED]
    basis, where = (wrong, "") if tested.empty else (tested, " on test items")
    table = confusion_matrix(basis["truth"], basis["predicted"], labels=found.classes)
    largest = (
        f"{pair.first}:{pair.second} ({pair.count})"
        for pair in worst_confusions(table, found.classes)[:3]
    )
    why = (
        f"Run '{found.run.name}' never confused {first} with {second}. Its largest confusions"
        f"{where} are {listing(largest)}. Showing all its mistakes instead. "
    )
    return cells(desk, run, [], everything=True, why=why)


def disagreements(
    desk: Desk,
    run: str,
    rival: str,
    *,
    everything: bool,
    winner: str | None = None,
    truth: str | None = None,
) -> Shown:
    """The items that two runs answered differently: all, or those of one `winner` or class."""
    first, second = desk.run(run), desk.run(rival)
    rows = side_by_side(first, second).dropna(subset="winner")
    for column, wanted in {"winner": winner, "truth": truth}.items():
        rows = rows if wanted is None else rows[rows[column] == wanted]
    rows = rows if everything else rows[rows["shown_as"] == TESTED]
    right = {FIRST: run, SECOND: rival, NEITHER: "neither"}
    which = _count(rows, "item", everything) + (f" of {truth}" if truth else "")
    outcome = f", and {right[winner]} is right" if winner else ""
    says = f"{which} on which {run} and {rival} disagree{outcome}{_roles(rows, everything)}."
    subject = Subject(
        says,
        views.run_fields(first.run, second.run),
        run=run,
        rival=rival,
        winner=winner,
        truth=truth,
        everything=everything,
    )
    view = views.about(views.listed(desk.store, rows.index), subject)
    return Shown(view, says, counts(rows["shown_as"]))


def chosen(desk: Desk, ids: Sequence[str], says: str) -> Shown:
    """Any items, in the order given."""
    subject = Subject(says, views.LABEL_FIELDS)
    return Shown(views.about(views.listed(desk.store, ids), subject), says)


def _in_cells(answers: pd.DataFrame, pairs: Sequence[Pair]) -> pd.DataFrame:
    if not pairs:
        return answers[answers["truth"] != answers["predicted"]]
    wanted = list(map(tuple, pairs))
    return answers[pd.MultiIndex.from_frame(answers[["truth", "predicted"]]).isin(wanted)]


def _count(rows: pd.DataFrame, noun: str, everything: bool) -> str:
    return counted(len(rows), noun if everything else f"test {noun}")


def _roles(rows: pd.DataFrame, everything: bool) -> str:
    """Where other answers are shown too, the test items are counted apart."""
    if not everything:
        return ""
    found = counts(rows["shown_as"])
    others = [f"{found[role]:,} {role}" for role in (VALIDATED, OUT_OF_FOLD) if role in found]
    rest = f", and {' and '.join(others)} (marked so, and not in the figures)" if others else ""
    return f": {found.get(TESTED, 0):,} on test items{rest}"
