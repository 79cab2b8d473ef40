"""A split that was exported, put back on a dataset."""

import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.groups import joined
from wastebench.datasets.splits.plan import HELD_OUT_RANK, TRAIN
from wastebench.datasets.taxonomy.names import in_natural_order


def shares_of(parts: pd.Series, file: str) -> dict[str, float]:
    """The shares in which items that the file does not list are dealt."""
    sizes = parts.value_counts()
    # Beside folds, "train" holds the items that a model picked.
    named = set(sizes.index) - {TRAIN}
    folds = [f"fold{number}" for number in range(1, len(named) + 1)]
    if len(named) > 1 and named == set(folds):
        return dict.fromkeys(folds, 1 / len(folds))
    if len(sizes) > 1 and TRAIN in sizes and set(sizes.index) <= set(HELD_OUT_RANK):
        return {part: float(sizes[part] / sizes.sum()) for part in HELD_OUT_RANK if part in sizes}
    raise WastebenchError(
        f"{file} puts this dataset's items in {listing(in_natural_order(sizes.index)) or 'no part'}"
        ". A split needs train with val or test, or fold1, fold2 and so on."
    )


def with_places(items: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """`items` in the `part` that `listed` gives by item, and in its `group` if it gives groups.

    The file's groups stand in for our repeated shots, so that the split comes back exactly. Copies,
    boxes of one photo and groups that a source states are certain, and are still joined.
    """
    listed = listed.reindex(items.index)
    parts = listed["part"].astype(object).where(listed["part"].notna(), None)
    items = items.assign(split=None, last_split=parts)
    if listed["group"].isna().all():
        return items
    ours, theirs = items["shot_group"], listed["group"].where(parts.notna())
    # Our own names for the file's groups, which cannot clash with those of later photos.
    named = items["content_hash"].str[:12].groupby(theirs).transform("min").reindex(items.index)
    beside_listed = named.groupby(ours).transform("first").reindex(items.index)
    groups = named.fillna(beside_listed).fillna(ours).where(ours.notna())
    certain = (items[column] for column in ("copy_group", "photo_hash", "given_group"))
    shots = joined(groups, *certain)
    return items.assign(shot_group=shots, split_group=shots)
