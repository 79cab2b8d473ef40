"""Putting the pixel-level findings together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wastebench.datasets.curation.alignment import padding_share, signature
from wastebench.datasets.curation.copies import find_copies
from wastebench.datasets.curation.neighbours import find_neighbours
from wastebench.datasets.curation.shots import group_shots
from wastebench.datasets.pixels import ImageRef, Pixels


def find_groups(
    images: Sequence[ImageRef],
    embeddings: np.ndarray,
    classes: np.ndarray,
    photos: Sequence[str] | None = None,
) -> pd.DataFrame:
    """`copy_group`, `shot_group` and a copy's `padding`. `photos` hashes what each was cut from.

    A group is named after the least content hash in it, so names do not depend on the order.
    """
    contents = [image.content_hash for image in images]
    hashes, first, distinct = np.unique(contents, return_index=True, return_inverse=True)
    photo = np.array(contents if photos is None else photos)
    _, first_of_photo, photo_number = np.unique(photo, return_index=True, return_inverse=True)
    same_photo = np.column_stack([distinct, distinct[first_of_photo][photo_number]])

    graph = find_neighbours(embeddings[first], classes[first])
    pixels = Pixels()

    def pixels_of(index: int) -> np.ndarray:
        return pixels.load(images[first[index]])

    pairs = find_copies(
        graph,
        np.array([signature(pixels_of(index)) for index in range(len(hashes))]),
        pixels_of,
        classes=classes[first],
        photos=photo_number[first],
        is_box=photo[first] != hashes,
    )
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(hashes),) * 2)

    def named(groups: np.ndarray) -> pd.Series:
        _, least, number = np.unique(groups, return_index=True, return_inverse=True)
        return pd.Series(hashes[least][number][distinct]).str[:12].astype(object)

    copy_group = named(connected_components(links, directed=False)[1])
    padding = np.zeros(len(hashes))
    for index in np.unique(pairs):
        padding[index] = padding_share(pixels_of(index))
    return pd.DataFrame(
        {
            "copy_group": copy_group.where(copy_group.duplicated(keep=False), None),
            "padding": padding[distinct],
            "shot_group": named(group_shots(graph, pairs, same_photo)),
        }
    )
