"""From what a reviewer asks for to entries of the log, and from those back to words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from wastebench.datasets.curation.findings import (
    find_finding,
)
from wastebench.datasets.decisions import ACCEPT, DECISIONS, KEEP, RELABEL, Entry, Standing, history
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import KEEP_TAG, RELABELLED_TAG, holds, with_issue
from wastebench.datasets.taxonomy.names import fold

Wanted = tuple[str, str, str | None]
"""An item's id, a decision, and a label."""


@dataclass(frozen=True)
class Decision:
    number: int
    """Its place in the log, from 1."""
    time: str
    item: str
    name: str
    path: str
    box: list[int] | None
    decision: str
    label: str | None
    """The item's label after it."""
    replaced: str
    """The item's label before it, and what had been decided until then."""
    made_in: str
    lapsed: bool
    """True while the item's file shows another picture."""


def check_decision(decision: str | None) -> None:
    if decision not in DECISIONS:
        what = f"There is no decision '{decision}'" if decision else "Give a decision and its items"
        raise WastebenchError(f"{what}; choose from {listing(DECISIONS)}.")


def find_items(table: pd.DataFrame, wanted: Sequence[str]) -> pd.Index:
    """The ids of the items with these ids, paths or names."""
    if not wanted:
        raise WastebenchError("Give at least one item.")
    is_named = table["path"].isin(wanted) | table["name"].isin(wanted)
    found = table[table.index.isin(wanted) | is_named]
    if unknown := set(wanted) - {*found.index, *found["path"], *found["name"]}:
        raise WastebenchError(f"The dataset has no such item: {listing(sorted(unknown), 3)}.")
    return found.index


def with_finding(items: pd.DataFrame, kind: str, above: float | None) -> pd.Index:
    """The ids of the items in a queue whose finding is at least that strong, strongest first."""
    finding = find_finding(kind)
    if not 0 <= (above or 0) <= 1:
        raise WastebenchError(f"--above is a finding's strength, from 0 to 1, not {above}.")
    found = finding.strength(with_issue(items, kind)).sort_values(ascending=False, kind="stable")
    return found.index[found >= (above or 0)]


def with_labels(table: pd.DataFrame, asked: Sequence[Wanted]) -> list[Wanted]:
    """Each relabelling gets its class's own spelling, and each acceptance its item's suggestion.

    An acceptance of an item that has no suggestion is left out.
    """

    def key(label: str) -> str:
        return " ".join(fold(label).split())

    known = pd.concat([table[column] for column in ("suggested_label", "original_label", "label")])
    spelling = {key(label): label for label in known.dropna().drop_duplicates(keep="last")}
    suggested = table["suggested_label"].dropna().to_dict()
    wanted: list[Wanted] = []
    for item, decision, label in asked:
        if decision == RELABEL:
            if not (label and label.strip()) or re.search(r"[\x00-\x1f]", label.strip()):
                raise WastebenchError(
                    f"Give the class to relabel {table.at[item, 'name']} as, in plain text."
                )
            wanted.append((item, decision, spelling.setdefault(key(label), label.strip())))
        elif decision != ACCEPT or item in suggested:
            wanted.append((item, decision, suggested.get(item)))
    return wanted


def check_conflicts(after: pd.DataFrame, wanted: Sequence[Wanted]) -> None:
    """Refuse to keep one picture under two labels."""
    groups = after["copy_group"][
        [item for item, decision, _ in wanted if decision == KEEP]
    ].dropna()
    kept = after[after["copy_group"].isin(groups) & holds(after["tags"], KEEP_TAG)]
    for _, copies in kept.groupby("copy_group"):
        if copies["label"].nunique() > 1:
            raise WastebenchError(
                f"{listing(copies['name'])} show one picture under different labels, so they "
                "cannot all be kept. Keep one, or relabel the others first."
            )


def last_entries(table: pd.DataFrame, count: bool | int) -> list[tuple[str, Entry]]:
    """The last `count` decisions that still hold, or with True those of the last command."""
    live = [(item, one) for item, one in history(table) if one.picture == table.at[item, "picture"]]
    if not 0 < count <= len(live):
        there = counted(len(live), "decision") if live else "no decision"
        raise WastebenchError(f"The log has {there} to take back.")
    if count is True:
        return [pair for pair in live if pair[1].time == live[-1][1].time]
    return live[-count:]


def described(
    table: pd.DataFrame, only: Sequence[tuple[str, Entry]] | None = None
) -> list[Decision]:
    """The log, or `only` some of its entries, as users see it."""
    entries = history(table)
    chosen = {(item, one.time, one.row) for item, one in (entries if only is None else only)}
    rows = table.loc[list({item for item, _, _ in chosen}), ["name", "path", "box", "picture"]]
    facts = rows.to_dict("index")
    return [
        Decision(
            number=number,
            time=datetime.fromtimestamp(one.time / 1000, UTC).isoformat(timespec="seconds"),
            item=item,
            name=facts[item]["name"],
            path=facts[item]["path"],
            box=facts[item]["box"],
            decision=one.decision,
            label=one.after.label,
            replaced=_in_words(one.before),
            made_in=one.made_in,
            lapsed=one.picture != facts[item]["picture"],
        )
        for number, (item, one) in enumerate(entries, start=1)
        if (item, one.time, one.row) in chosen
    ]


def _in_words(standing: Standing) -> str:
    tags = {*standing.tags, *([RELABELLED_TAG] if standing.is_chosen else [])}
    return listing([standing.label or "no label", *sorted(tags)])
