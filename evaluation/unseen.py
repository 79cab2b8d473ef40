"""Which items of another dataset a run has learnt from, as copies or as other shots."""

from dataclasses import dataclass

import pandas as pd

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.groups import joined
from wastebench.datasets.items import images_of, photos_of, readable
from wastebench.datasets.pixels import image_refs, rescued
from wastebench.datasets.records import learnt_from
from wastebench.evaluation.changes import Reconciled
from wastebench.models.embedding import Embedder

_GROUPS = ["shot_group", "copy_group"]


@dataclass(frozen=True)
class Overlap:
    is_learnt: pd.Series
    """By item of the other dataset."""
    groups: pd.Series
    """Those that its items form among themselves."""
    unchecked: int
    """Training photos that are gone, so that only their exact copies can be known."""


def find_overlap(
    found: Reconciled, own: pd.DataFrame, items: pd.DataFrame, memory: Memory
) -> Overlap:
    """Compare another dataset's `items` with all that the run learnt from.

    That is what its record lists, even where the run's `own` dataset no longer has it.
    """
    rows, own = found.rows[learnt_from(found.run, found.rows)], readable(own)
    is_learnt = own.index.isin(rows["today"])
    here = own[is_learnt | own["shot_group"].isin(own["shot_group"][is_learnt].dropna())]
    gone = rows[~rows["today"].isin(own.index)]
    pictures = list(map(rescued, image_refs(gone["path"], gone["content_hash"])))
    gone = gone.loc[[picture is not None for picture in pictures]]
    kept = list(filter(None, pictures))

    # The run's side has its groups, so only pairs with one of the other's items are compared.
    known = pd.concat([here[_GROUPS], gone[["group"]].rename(columns={"group": "shot_group"})])
    images = [*images_of(here), *kept, *images_of(items)]
    labels = pd.concat([here["source_label"], gone["label"], items["source_label"]])
    groups = find_groups(
        images,
        Embedder.identity(Embedder().embed(images)),
        labels.fillna("").to_numpy(str),
        [*photos_of(here), *kept, *photos_of(items)],
        memory,
        given=[None] * len(known) + items["given_group"].tolist(),
        earlier=known.reset_index(drop=True).reindex(range(len(images))).astype(object),
    )["shot_group"]
    theirs = groups[len(known) :].set_axis(items.index)
    return Overlap(
        is_learnt=theirs.isin(groups[: len(known)])
        | items["content_hash"].isin(rows["content_hash"]),
        groups=joined(theirs, items["split_group"]),
        unchecked=pictures.count(None),
    )
