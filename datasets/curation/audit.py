"""Groups of copies and of repeated shots, which stay as they are when photos are added."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.alignment import padding_share
from wastebench.datasets.curation.copies import find_copies, find_twins
from wastebench.datasets.curation.neighbours import find_neighbours, pair_distances
from wastebench.datasets.curation.searches import Searches
from wastebench.datasets.curation.shots import are_chained, group_shots, with_colours
from wastebench.datasets.curation.traits import MIN_SHARPNESS, PALETTE_LENGTH, palette, traits_of
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.groups import components, pairs_sharing
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map

_MAX_SCENE_DISTANCE = 0.15
# A watermark counts as this much padding, so that a clean copy of about its size is preferred.
_MARK_SHARE = 0.25


def find_groups(
    images: Sequence[ImageRef],
    embeddings: np.ndarray,
    classes: np.ndarray,
    photos: Sequence[ImageRef] | None = None,
    memory: Memory | None = None,
    *,
    given: Sequence[str | None] = (),
    kept_together: Sequence[str | None] = (),
    earlier: pd.DataFrame | None = None,
    recheck_copies: bool = False,
) -> pd.DataFrame:
    """Group the images.

    Args:
        images: One for each item.
        embeddings: A row for each item.
        classes: Each item's class, which sets the scale of distances.
        photos: The photo that each item is cut from.
        memory: What an earlier audit measured.
        given: Items with one value here share a group, because their source says so.
        kept_together: Items with one value here will share a part of the split.
        earlier: Each item's `shot_group` and `copy_group` so far. Both are missing for a new item.
            These groups are never split, and only a new item joins two of them.
        recheck_copies: Look again for copies among the earlier items, as after a change of method.

    Returns:
        Each item's `copy_group`, `shot_group` and, for a copy, its `padding`. A group keeps its
        name, and a new one is named after its least content hash, whatever the items' order.
    """
    contents = [image.content_hash for image in images]
    hashes, first, distinct = np.unique(contents, return_index=True, return_inverse=True)
    photos = images if photos is None else photos
    photo = np.array([whole.content_hash for whole in photos])
    if earlier is None:
        earlier = pd.DataFrame(None, range(len(images)), ["shot_group", "copy_group"], object)
    earlier = earlier.reset_index(drop=True)
    if recheck_copies:
        earlier = earlier.assign(copy_group=None)
    is_new = np.ones(len(hashes), bool)
    is_new[distinct[earlier["shot_group"].notna()]] = False

    unique, memory = [images[index] for index in first], memory or Memory()
    searches = Searches(memory, hashes, is_new | recheck_copies)
    graph = find_neighbours(embeddings[first], classes[first], searches.among("subjects"))
    traits, is_box = traits_of(unique, memory), photo[first] != hashes
    looks = with_colours(graph, traits.palettes, classes[first], searches.among("looks"))
    found, marked = find_copies(
        graph,
        looks,
        unique,
        find_twins(traits.signatures, searches.among("signatures")),
        memory,
        classes=classes[first],
        photos=pd.factorize(photo)[0][first],
        is_box=is_box,
        is_asked=is_new | recheck_copies,
    )
    copies = np.vstack([distinct[pairs_sharing(earlier["copy_group"])], found])
    group = partial(
        group_shots,
        looks,
        graph,
        copies=copies,
        tied=distinct[np.vstack([pairs_sharing(photo), pairs_sharing(given)])],
        earlier=distinct[pairs_sharing(earlier["shot_group"])],
        is_new=is_new,
        is_soft=traits.measures[:, 0] < MIN_SHARPNESS,
        may_link=partial(_in_one_scene, [photos[index] for index in first], is_box, memory),
    )
    shots, kept = group(), distinct[pairs_sharing(kept_together)]
    # A doubtful link is the safer choice, unless such links leave hardly anything to split.
    if len(kept) and are_chained(shots, kept):
        shots = group(kept_together=kept)

    def named(groups: np.ndarray, column: str) -> pd.Series:
        names = earlier[column].fillna(pd.Series(contents).str[:12]).astype(object)
        order = pd.DataFrame({"new": earlier[column].isna(), "name": names})
        ranked = order.assign(group=groups[distinct]).sort_values(["new", "name"])
        return ranked.groupby("group")["name"].transform("first").sort_index().astype(object)

    copy_group = named(components(len(hashes), copies), "copy_group")
    padding, padded, pixels = np.zeros(len(hashes)), np.unique(copies), Pixels()
    padding[padded] = memory.rows(
        "padding",
        hashes[padded].tolist(),
        1,
        lambda new: [padding_share(pixels.load(unique[index])) for index in padded[new]],
    )[:, 0]
    padding[marked] += _MARK_SHARE
    return pd.DataFrame(
        {
            "copy_group": copy_group.where(copy_group.duplicated(keep=False), None),
            "padding": padding[distinct].clip(max=1).round(2),
            "shot_group": named(shots, "shot_group"),
        }
    )


def _in_one_scene(
    photos: Sequence[ImageRef], is_box: np.ndarray, memory: Memory, pairs: np.ndarray
) -> np.ndarray:
    """Which pairs may show one object. Two bins of one make differ only in what is around them."""
    of_boxes = is_box[pairs].all(axis=1)
    asked, places = np.unique(pairs[of_boxes], return_inverse=True)
    pixels = Pixels()

    def colours(row: int) -> np.ndarray:
        try:
            return palette(pixels.load(photos[asked[row]]))
        except WastebenchError:  # A box's crop outlives its photo.
            return np.full(PALETTE_LENGTH, np.nan)

    palettes = memory.rows(
        "scenes",
        [photos[index].content_hash for index in asked],
        PALETTE_LENGTH,
        lambda new: tracked_map(colours, new, "Comparing scenes"),
    )
    differ = np.zeros(len(pairs), bool)
    differ[of_boxes] = pair_distances(palettes, places.reshape(-1, 2)) > _MAX_SCENE_DISTANCE
    return ~differ
