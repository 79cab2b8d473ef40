"""People's decisions, as one ordered log.

Each item carries its own entries, so a decision and its record are written in one step, and go
wherever the item goes. An item's label and tags are what its last entry says. Where they are not,
somebody has edited them in FiftyOne, and `with_edits_logged` enters that as a decision too.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from wastebench.datasets.items import KEEP_TAG, RELABELLED_TAG, SET_ASIDE_TAG, plain

KEEP, SET_ASIDE, ACCEPT, RELABEL, FORGET = "keep", "set-aside", "accept", "relabel", "forget"
DECISIONS = (KEEP, SET_ASIDE, ACCEPT, RELABEL, FORGET)
IN_REVIEW, IN_FIFTYONE, BEFORE_THE_LOG = "review", "FiftyOne", "before the log"

_VERDICTS = (KEEP_TAG, SET_ASIDE_TAG)
_TAGS = (*_VERDICTS, RELABELLED_TAG)
# An audit works these out for the label that it finds, so they return with the label.
_DOUBT = ("label_score", "suggested_label", "suggestion_confidence")
_WRITTEN = ("label", "tags", "excluded", "log", *_DOUBT)
_READ = (*_WRITTEN, "original_label", "excluded_reason", "picture", "edited_at")


@dataclass(frozen=True)
class Standing:
    """What people have settled about an item."""

    tags: tuple[str, ...] = ()
    label: str | None = None
    is_chosen: bool = False
    """Whether a person chose the label. If not, it follows the source's."""
    typed: str | None = None
    """The chosen label before any renaming, to return to if a merger is taken back."""


@dataclass(frozen=True)
class Entry:
    """One decision on one item."""

    time: int
    """In milliseconds. The decisions of one command share it, and `row` orders them."""
    row: int
    decision: str
    made_in: str
    picture: str | None
    """The entry counts only while the item shows this picture."""
    before: Standing
    after: Standing
    doubt: dict[str, Any]
    """What the audit thought of the label before."""


class _Item:
    """A row of the item table, while its log is worked on."""

    def __init__(self, cells: dict[str, Any]) -> None:
        self.cells = cells
        self.entries = read_log(cells["log"])

    @property
    def live(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.picture == self.cells["picture"]]

    @property
    def standing(self) -> Standing:
        last = live[-1].after if (live := self.live) else Standing()
        return last if last.is_chosen else replace(last, label=self.cells["original_label"])

    def enter(self, decision: str, after: Standing, made_in: str, time: int, row: int = 0) -> None:
        if after != (before := self.standing):
            doubt = {column: self.cells[column] for column in _DOUBT}
            picture = self.cells["picture"]
            self.entries.append(Entry(time, row, decision, made_in, picture, before, after, doubt))

    def remove(self, entry: Entry) -> None:
        """Take an entry out, and make those after it again without it."""
        at = self.entries.index(entry)
        later = self.entries[at + 1 :]
        del self.entries[at:]
        standing = entry.before
        # The audit's doubt of the old label returns with that label, or passes to the next change.
        doubt = entry.doubt if entry.before.label != entry.after.label else None
        for one in later:
            if one.picture == entry.picture:
                one = replace(one, before=standing, after=_made_again(one, standing))
                standing = one.after
                if doubt and one.before.label != one.after.label:
                    one, doubt = replace(one, doubt=doubt), None
                if one.decision == FORGET and one.before == one.after:
                    continue
            self.entries.append(one)
        if doubt and entry.picture == self.cells["picture"]:
            self.cells |= doubt

    def show_standing(self) -> None:
        """Make the label and the tags those that the log gives."""
        standing, tags = self.standing, self.cells["tags"]
        kept = [tag for tag in tags if tag not in _TAGS or tag in standing.tags]
        self.cells["tags"] = kept + [tag for tag in standing.tags if tag not in kept]
        self.cells["label"] = standing.label


def read_log(cell: list[str] | None) -> list[Entry]:
    return list(map(_parsed, cell or ()))


def history(items: pd.DataFrame) -> list[tuple[str, Entry]]:
    """Every entry with its item's id, oldest first."""
    entries = [(item, one) for item, log in items["log"].dropna().items() for one in read_log(log)]
    return sorted(entries, key=lambda pair: (pair[1].time, pair[1].row))


def with_edits_logged(items: pd.DataFrame, made_in: str = IN_FIFTYONE) -> pd.DataFrame:
    """`items`, with an entry for each label, tag or tick that was changed outside the log."""

    def log_edits(_: str, item: _Item) -> None:
        cells, was = item.cells, item.standing
        time = max([cells["edited_at"] or 0, *(entry.time + 1 for entry in item.entries)])
        is_marked = RELABELLED_TAG in cells["tags"]
        if cells["label"] != was.label or is_marked != (RELABELLED_TAG in was.tags):
            is_chosen = is_marked or cells["label"] != cells["original_label"]
            after = _labelled(was, cells["label"], is_chosen=is_chosen, is_marked=is_marked)
            item.enter(RELABEL if is_chosen else FORGET, after, made_in, time)
        verdict = _verdict_shown(cells, was)
        item.enter(verdict or FORGET, _judged(item.standing, verdict), made_in, time, row=1)
        item.show_standing()

    labels, originals = (items[column].fillna("") for column in ("label", "original_label"))
    is_tagged = pd.Series(
        [any(tag in _TAGS for tag in tags) for tags in items["tags"]], items.index
    )
    is_ticked = items["excluded"] != items["excluded_reason"].notna()
    touched = items["log"].notna() | is_tagged | is_ticked | (labels != originals)
    return _revised(items, items.index[touched], log_edits)


def decide(
    items: pd.DataFrame, wanted: Iterable[tuple[str, str, str | None]], time: int
) -> pd.DataFrame:
    """`items` after some decisions. One that changes nothing is not entered.

    Args:
        items: The item table, with its edits logged.
        wanted: In order: an item's id, one of `DECISIONS`, and the label for a relabelling.
        time: When, in milliseconds.
    """
    by_item: dict[str, list[tuple[int, str, str | None]]] = {}
    for row, (key, decision, label) in enumerate(wanted):
        by_item.setdefault(key, []).append((row, decision, label))
    # A clock that is behind must not put these before earlier decisions.
    time = max([time, *(entry.time + 1 for _, entry in history(items)[-1:])])

    def apply(key: str, item: _Item) -> None:
        for row, decision, label in by_item[key]:
            was = item.standing
            if decision == FORGET:
                after = Standing(label=item.cells["original_label"])
            elif decision in _VERDICTS:
                after = _judged(was, decision)
            else:
                after = _labelled(was, label, is_chosen=True, is_marked=True)
            item.enter(decision, after, IN_REVIEW, time, row)
            if decision == FORGET and was.is_chosen:
                item.cells |= next(e for e in reversed(item.live) if not e.before.is_chosen).doubt
        _show_and_untick(item)

    return _revised(items, list(by_item), apply)


def undo(items: pd.DataFrame, entries: Iterable[tuple[str, Entry]]) -> pd.DataFrame:
    """`items` as if the `entries` had not been made. Later decisions on their items stand."""
    by_item: dict[str, list[Entry]] = {}
    for key, entry in entries:
        by_item.setdefault(key, []).append(entry)

    def take_back(key: str, item: _Item) -> None:
        for entry in reversed(by_item[key]):
            item.remove(entry)
        _show_and_untick(item)

    return _revised(items, list(by_item), take_back)


def as_logged(items: pd.DataFrame, renamed: Callable[[str, str | None], str]) -> pd.DataFrame:
    """`items` with the labels and tags that the log gives, after sources or classes have changed.

    Args:
        items: The item table, with today's `original_label` and `picture`.
        renamed: Gives a class's new name, from its name so far and the name that was typed.
    """

    def moved(standing: Standing) -> Standing:
        return replace(standing, label=standing.label and renamed(standing.label, standing.typed))

    def doubted(doubt: Mapping[str, Any]) -> dict[str, Any]:
        suggested = doubt["suggested_label"]
        return {**doubt, "suggested_label": suggested and renamed(suggested, None)}

    def follow(_: str, item: _Item) -> None:
        item.entries = [
            replace(one, before=moved(one.before), after=moved(one.after), doubt=doubted(one.doubt))
            for one in item.entries
        ]
        item.cells = doubted(item.cells)
        item.show_standing()

    touched = items["log"].notna() | items["suggested_label"].notna()
    return _revised(items.assign(label=items["original_label"]), items.index[touched], follow)


def _verdict_shown(cells: Mapping[str, Any], was: Standing) -> str | None:
    """Whether the sample says to keep the item or to set it aside. The newest sign counts."""
    if cells["excluded"] != (cells["excluded_reason"] is not None):
        return SET_ASIDE_TAG if cells["excluded"] else KEEP_TAG
    tagged = [tag for tag in (SET_ASIDE_TAG, KEEP_TAG) if tag in cells["tags"]]
    return min(tagged, key=lambda tag: tag in was.tags, default=None)


def _made_again(entry: Entry, was: Standing) -> Standing:
    """What `entry` makes of another standing than the one that it found."""
    if entry.decision in _VERDICTS:
        return _judged(was, entry.decision)
    if entry.decision == FORGET and entry.made_in == IN_REVIEW:
        return entry.after
    if entry.decision == FORGET and entry.after == _judged(entry.before, None):
        return _judged(was, None)  # Somebody took a tag off.
    return _judged(entry.after, next((tag for tag in was.tags if tag in _VERDICTS), None))


def _judged(was: Standing, verdict: str | None) -> Standing:
    tags = {tag for tag in (*was.tags, verdict) if tag and tag in (RELABELLED_TAG, verdict)}
    return replace(was, tags=tuple(sorted(tags)))


def _labelled(was: Standing, label: str | None, *, is_chosen: bool, is_marked: bool) -> Standing:
    tags = {*was.tags, RELABELLED_TAG} if is_marked else set(was.tags) - {RELABELLED_TAG}
    return Standing(tuple(sorted(tags)), label, is_chosen, label if is_chosen else None)


def _show_and_untick(item: _Item) -> None:
    item.show_standing()
    # An earlier tick is in the log by now, and must not be read as a new one.
    item.cells["excluded"] = item.cells["excluded_reason"] is not None


def _revised(
    items: pd.DataFrame, keys: Iterable[str], revise: Callable[[str, _Item], None]
) -> pd.DataFrame:
    rows = items.index.get_indexer(list(keys))
    old = {column: plain(items[column].iloc[rows]) for column in _READ}
    new = {column: items[column].to_numpy(object, copy=True) for column in _WRITTEN}
    for at, row in enumerate(rows):
        item = _Item({column: old[column][at] for column in _READ})
        read = list(item.entries)
        revise(items.index[row], item)
        if item.entries != read:
            item.cells["log"] = [json.dumps(asdict(entry)) for entry in item.entries] or None
        for column in _WRITTEN:
            new[column][row] = item.cells[column]
    columns = {name: pd.Series(values, items.index, object) for name, values in new.items()}
    return items.assign(**columns | {"excluded": columns["excluded"].astype(bool)})


@lru_cache(maxsize=1 << 17)
def _parsed(text: str) -> Entry:
    stored = json.loads(text)
    for side in ("before", "after"):
        stored[side] = Standing(**stored[side] | {"tags": tuple(stored[side]["tags"])})
    return Entry(**stored)
