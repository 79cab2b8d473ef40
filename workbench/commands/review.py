"""review: make, list and take back people's decisions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets import decisions, review_requests
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.review_requests import Decision, Wanted
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, store_decisions
from wastebench.ingest.item_tables import read_decisions
from wastebench.options import ReviewOptions, as_list


@dataclass(frozen=True)
class Reviewed:
    dataset: str
    decision: str
    """The decision, or "mixed" for a file of several kinds, or "undo" or "list"."""
    decided: int
    skipped: int
    """Items that had no suggested label to accept."""
    decisions: list[Decision]
    """Those that were made, taken back or listed, oldest first."""


@command
def review(
    name: str,
    items: Sequence[str] | str | Path | None = None,
    decision: str | None = None,
    **options: Unpack[ReviewOptions],
) -> Reviewed:
    """Decide on items, list the decisions, or take the last ones back.

    Args:
        name: The dataset.
        items: Sample ids, paths or names within the source. With no `decision`, a CSV file with
            the columns path and decision, and box and label where they are needed.
        decision: "keep", "set-aside", "accept" (the suggested label), "relabel" (as `label`), or
            "forget", which ends every decision on an item and restores the source's label.

    Returns:
        The decisions that were made, taken back or listed.
    """
    _check(items, decision, options)
    store = Store.open(name)
    # A decision takes no turn, so one that is made during a long command is stored at once.
    stored = store.items()
    table = decisions.with_edits_logged(stored)
    if options["list"]:
        return Reviewed(name, "list", 0, 0, review_requests.described(table))
    if options["undo"]:
        last = review_requests.last_entries(table, options["undo"])
        undone = review_requests.described(table, last)
        store_decisions(store, stored, decisions.undo(table, last), [item for item, _ in last])
        return Reviewed(name, "undo", len(last), 0, undone)

    asked = _wanted(store, table, items, decision, options)
    wanted = review_requests.with_labels(table, asked)
    after = decisions.decide(table, wanted, time.time_ns() // 10**6)
    review_requests.check_conflicts(after, wanted)
    store_decisions(store, stored, after, [item for item, _, _ in wanted])
    made = decisions.history(after)[len(decisions.history(table)) :]
    kinds = {kind for _, kind, _ in asked}
    kind = decision or (kinds.pop() if len(kinds) == 1 else "mixed")
    skipped = len(asked) - len(wanted)
    return Reviewed(name, kind, len(wanted), skipped, review_requests.described(after, made))


def _check(items: object, decision: str | None, options: ReviewOptions) -> None:
    ways = [items is not None, options["issue"] is not None, bool(options["undo"]), options["list"]]
    if sum(ways) != 1:
        raise WastebenchError(
            "Give one of these: a CSV file, a decision with its items, --issue with a decision, "
            "--undo or --list."
        )
    if options["above"] is not None and options["issue"] is None:
        raise WastebenchError("--above goes with --issue.")
    if options["label"] is not None and decision != decisions.RELABEL:
        raise WastebenchError("A label goes only with the decision 'relabel'.")
    is_file = isinstance(items, str | Path) and str(items) not in decisions.DECISIONS
    if decision is not None or not (is_file or options["undo"] or options["list"]):
        review_requests.check_decision(decision)
        if options["undo"] or options["list"]:
            raise WastebenchError("--undo and --list take no decision.")


def _wanted(
    store: Store,
    table: pd.DataFrame,
    items: Sequence[str] | str | Path | None,
    decision: str | None,
    options: ReviewOptions,
) -> list[Wanted]:
    if decision is None:
        return read_decisions(Path(str(items)).expanduser().absolute(), table)
    if options["issue"] is None:
        chosen = review_requests.find_items(table, list(map(str, as_list(items))))
    else:
        chosen = review_requests.with_finding(
            current_items(store), options["issue"], options["above"]
        )
    return [(item, decision, options["label"]) for item in chosen]
