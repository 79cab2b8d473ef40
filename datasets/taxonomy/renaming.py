"""Telling a renamed or merged class from a few relabelled items."""

from collections import Counter
from collections.abc import Iterable

_MOST = 0.75


def destinations(old: Iterable[object], new: Iterable[object]) -> dict[str, Counter[str]]:
    """For each of the `old` labels, how many of its items have each of the `new` ones."""
    found: dict[str, Counter[str]] = {}
    for (was, now), count in Counter(zip(old, new, strict=True)).items():
        if isinstance(was, str) and isinstance(now, str):
            found.setdefault(was, Counter())[now] = count
    return found


def renamings(moves: dict[str, Counter[str]], *, least_merged: int = 1) -> dict[str, str]:
    """The new name of each class that sent most of its items to one other, and gave its name up.

    It gave the name up if it kept no item under it, or if another class has taken it.

    Args:
        moves: What `destinations` gives.
        least_merged: A class of fewer items that joins another counts as relabelled items.
    """
    names = {}
    for was, went in moves.items():
        ((now, count),) = went.most_common(1)
        is_merger = now in moves.get(now, ())
        if now != was and count >= max(_MOST * went.total(), least_merged * is_merger):
            names[was] = now
    return {
        was: now for was, now in names.items() if was not in moves[was] or was in names.values()
    }
