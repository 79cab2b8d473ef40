"""review: record what a person decides, and find items like a chosen one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import KEEP_TAG, RELABELLED_TAG, SET_ASIDE_TAG, images_of, readable
from wastebench.datasets.store.dataset import Busy, Store
from wastebench.datasets.store.derived import settle_around
from wastebench.datasets.taxonomy.names import fold

# Each decision's tags to remove, and its tag to add.
_TAGS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "keep": ((KEEP_TAG, SET_ASIDE_TAG), KEEP_TAG),
    "set-aside": ((KEEP_TAG, SET_ASIDE_TAG), SET_ASIDE_TAG),
    "accept": ((RELABELLED_TAG,), RELABELLED_TAG),
    "relabel": ((RELABELLED_TAG,), RELABELLED_TAG),
    "forget": ((KEEP_TAG, SET_ASIDE_TAG, RELABELLED_TAG), None),
}


@dataclass(frozen=True)
class Reviewed:
    dataset: str
    decision: str
    decided: int
    skipped: int
    """Items that had no suggested label to accept."""


def review(name: str, items: Sequence[str], decision: str, *, label: str | None = None) -> Reviewed:
    """Decide on `items`, given by sample id, path or name within the source.

    `decision` is "keep", "set-aside", "accept" (the suggested label), "relabel" (as `label`), or
    "forget", which takes back every decision and restores the original label.
    """
    if decision not in _TAGS:
        raise WastebenchError(f"There is no decision '{decision}'; choose from {listing(_TAGS)}.")
    if decision == "relabel" and not (label and label.strip()):
        raise WastebenchError("Give the class to relabel them as.")
    if decision != "relabel" and label is not None:
        raise WastebenchError("A label goes only with the decision 'relabel'.")
    store = Store.open(name)
    # A decision takes no turn, so one that is made during a long command is stored at once.
    table = store.items()
    asked = _find(table, items)
    chosen = asked.dropna(subset="suggested_label") if decision == "accept" else asked
    spelling = {fold(known): known for known in table["label"].dropna().unique()}
    labels = {
        "accept": chosen["suggested_label"],
        "relabel": label and spelling.get(fold(label), label.strip()),
        "forget": chosen["original_label"],
    }.get(decision, chosen["label"])
    removed, added = _TAGS[decision]
    tags = chosen["tags"].map(
        lambda old: [t for t in old if t not in removed] + [added] * bool(added)
    )
    # The decision takes the place of an earlier tick of `excluded`.
    excluded = chosen["excluded_reason"].notna() if KEEP_TAG in removed else chosen["excluded"]
    store.write(chosen, chosen.assign(label=labels, tags=tags, excluded=excluded))
    with suppress(Busy), store.editing(wait=False):
        settle_around(store, chosen.index)
    return Reviewed(name, decision, len(chosen), len(asked) - len(chosen))


def similar(name: str, items: Sequence[str], *, count: int = 200) -> list[str]:
    """The ids of the `count` items that look most like any of `items`, most alike first."""
    from wastebench.models.embedding import Embedder

    table = readable(Store.open(name).items())
    chosen = table.index.isin(_find(table, items).index)
    vectors = unit_rows(Embedder.identity(Embedder().embed(images_of(table))))
    likeness = (vectors @ vectors[chosen].T).max(axis=1) + chosen
    return table.index[np.argsort(-likeness, kind="stable")[:count]].tolist()


def _find(table: pd.DataFrame, items: Sequence[str]) -> pd.DataFrame:
    wanted = {items} if isinstance(items, str) else set(map(str, items))
    found = table[
        table.index.isin(wanted) | table["path"].isin(wanted) | table["name"].isin(wanted)
    ]
    if unknown := wanted - {*found.index, *found["path"], *found["name"]}:
        raise WastebenchError(f"The dataset has no such item: {listing(sorted(unknown), 3)}.")
    if not wanted:
        raise WastebenchError("Give at least one item.")
    return found
