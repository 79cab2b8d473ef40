"""The queues of findings: what waits in each, in what order, and how much has been done."""

import pandas as pd

from wastebench.app.cards import Json
from wastebench.app.desk import Desk
from wastebench.datasets import decisions
from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.curation.findings import findings
from wastebench.datasets.items import counts, holds
from wastebench.datasets.store.derived import around, settled
from wastebench.datasets.store.views import is_beside_copies


def queues(desk: Desk) -> list[Json]:
    """Each kind of finding that any item has, or had until a person decided on it."""
    waiting, done = counts(desk.current["issues"].explode()), _settled_by_people(desk)
    return [
        {
            "kind": name,
            "title": kind.title,
            "needsReview": kind.needs_review,
            "waiting": waiting.get(name, 0),
            "done": done.get(name, 0),
            "questions": list(kind.questions(desk.current).items()),
        }
        for name, kind in findings().items()
        if name in waiting or name in done
    ]


def in_order(items: pd.DataFrame, kind: Finding) -> pd.Index:
    """A queue's items, worst first. A copy comes after the best of its group, for comparison."""
    column, descends = kind.queue
    is_waiting = is_shown = holds(items["issues"], kind.name)
    if is_beside_copies(kind):
        groups = items["copy_group"]
        is_shown = is_waiting | (groups.isin(groups[is_waiting].dropna()) & ~items["excluded"])
    rows = pd.DataFrame({"first": items[column], "waits": is_waiting})[is_shown]
    return rows.sort_values(["first", "waits"], ascending=[not descends, True], kind="stable").index


def _settled_by_people(desk: Desk) -> dict[str, int]:
    """By kind, the findings that would return if every decision were taken back."""
    items = desk.current
    now = around(items, items.index[items["log"].notna()])
    if now.empty:
        return {}
    undone = decisions.undo(now, decisions.history(now))
    then = settled(desk.store, undone, desk.store.state.split)
    gone = [
        kind
        for was, left in zip(then["issues"], now["issues"], strict=True)
        for kind in was
        if kind not in left
    ]
    return counts(pd.Series(gone, dtype=object))
