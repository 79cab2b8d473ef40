"""The page's decisions and undos, taken in order, and the history of all decisions."""

import time
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from wastebench.app.cards import Json, photo_of
from wastebench.app.desk import Desk
from wastebench.app.offers import offered
from wastebench.datasets import decisions, review_requests
from wastebench.datasets.decisions import KEEP, Entry
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import with_issue
from wastebench.datasets.store.derived import store_decisions

_BATCHES, _ENTRIES = 30, 4
# The page sends a step again if its answer was lost. By key, the results of the latest stored ones.
_taken: dict[str, Json] = {}
_REMEMBERED = 1000


def take_steps(desk: Desk, steps: Sequence[Mapping[str, Any]]) -> Json:
    """Store what a reviewer did. A step that is refused does not hold up the others.

    Args:
        desk: The dataset.
        steps: In order. A decision has `decision`, `items` and, to relabel, `label`; with `queue`
            it passes over the items that no longer wait there. An undo has `undo`, which is the
            time of a decision, and may name some of its `items`. One `key` counts once.

    Returns:
        In `results`, each step's `count` of items and its `time`, or its `error`. In `changed`,
        the items whose samples may look different now.
    """
    table, touched = desk.items, set[str]()
    results: list[Json] = []
    for step in steps:
        if step.get("key") in _taken:
            touched |= set(step.get("items") or ()) & set(table.index)
            results.append(_taken[step["key"]])
            continue
        try:
            table, entries = (_undo if "undo" in step else _decide)(table, step)
        except WastebenchError as error:
            results.append({"error": str(error)})
        else:
            touched |= {item for item, _ in entries}
            results.append({"count": len(dict(entries)), "time": entries[0][1].time})
    changed = _store(desk, table, touched)
    _taken.update(
        (step["key"], result) for step, result in zip(steps, results, strict=True) if "key" in step
    )
    # The steps just taken all stay, however many they are.
    for key in list(_taken)[: -(_REMEMBERED + len(steps))]:
        del _taken[key]
    return {"results": results, "changed": changed}


def store_edits(desk: Desk) -> list[str]:
    """Act on tags and labels that were edited in FiftyOne. It returns the items that change."""
    return _store(desk, desk.items, set())


def history(desk: Desk, batches: int = _BATCHES, opened: Mapping[str, int] | None = None) -> Json:
    """The latest decisions, newest first. Those that were made in one go form a batch.

    Args:
        desk: The dataset.
        batches: How many to give.
        opened: By a batch's time, how many of its entries to give, if more than a few.
    """
    log = decisions.history(desk.items)
    found = [(when, list(some)) for when, some in groupby(log, lambda pair: pair[1].time)][::-1]
    shown = {
        when: entries[: (opened or {}).get(str(when), _ENTRIES)]
        for when, entries in found[:batches]
    }
    rows = desk.rows([item for entries in shown.values() for item, _ in entries])
    by_id = {row.Index: row for row in rows.itertuples()}
    return {
        "count": len(log),
        "hasMore": len(found) > batches,
        "batches": [
            {
                "time": when,
                "count": len(entries),
                "madeIn": entries[0][1].made_in,
                "entries": [_described(by_id[item], entry) for item, entry in shown[when]],
            }
            for when, entries in found[:batches]
        ],
    }


def _decide(
    table: pd.DataFrame, step: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[tuple[str, Entry]]]:
    decision = step["decision"]
    review_requests.check_decision(decision)
    rows = table.loc[pd.Index(step["items"], object).intersection(table.index, sort=False)]
    rows = with_issue(rows, step["queue"]) if step.get("queue") else rows
    asked = [
        (item, decision, step.get("label")) for item in rows.index[offered(rows, table)[decision]]
    ]
    wanted = review_requests.with_labels(table, asked)
    after = decisions.decide(table, wanted, time.time_ns() // 10**6)
    review_requests.check_conflicts(after, wanted)
    made = decisions.history(after)[len(decisions.history(table)) :]
    if not made:
        these = rows["name"].iloc[0] if len(rows) == 1 else "these items"
        raise WastebenchError(f"That decision would change nothing for {these}, so it was left.")
    return after, made


def _undo(
    table: pd.DataFrame, step: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[tuple[str, Entry]]]:
    only = set(step.get("items") or ())
    entries = [
        (item, entry)
        for item, entry in decisions.history(table)
        if entry.time == step["undo"] and (not only or item in only)
    ]
    if not entries:
        raise WastebenchError("That decision has been taken back already.")
    after = decisions.undo(table, entries)
    review_requests.check_conflicts(after, [(item, KEEP, None) for item, _ in entries])
    return after, entries


def _store(desk: Desk, after: pd.DataFrame, touched: set[str]) -> list[str]:
    written = store_decisions(desk.store, desk.stored, after, list(touched))
    groups = after["copy_group"]
    return list(after.index[after.index.isin(written) | groups.isin(groups[written].dropna())])


def _described(item: Any, entry: Entry) -> Json:
    return {
        **photo_of(item),
        "decision": entry.decision,
        "from": entry.before.label,
        "to": entry.after.label,
        "lapsed": entry.picture != item.picture,
    }
