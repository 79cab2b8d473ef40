"""Putting the pixel-level findings together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.alignment import padding_share
from wastebench.datasets.curation.copies import find_copies
from wastebench.datasets.curation.neighbours import find_neighbours
from wastebench.datasets.curation.shots import group_shots
from wastebench.datasets.curation.traits import traits_of
from wastebench.datasets.pixels import ImageRef, Pixels


def find_groups(
    images: Sequence[ImageRef],
    embeddings: np.ndarray,
    classes: np.ndarray,
    photos: Sequence[str] | None = None,
    memory: Memory | None = None,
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
    unique, memory = [images[index] for index in first], memory or Memory()
    pairs = find_copies(
        graph,
        unique,
        traits_of(unique, memory).signatures,
        memory,
        classes=classes[first],
        photos=photo_number[first],
        is_box=photo[first] != hashes,
    )
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(hashes),) * 2)

    def named(groups: np.ndarray) -> pd.Series:
        _, least, number = np.unique(groups, return_index=True, return_inverse=True)
        return pd.Series(hashes[least][number][distinct]).str[:12].astype(object)

    copy_group = named(connected_components(links, directed=False)[1])
    padding, copies, pixels = np.zeros(len(hashes)), np.unique(pairs), Pixels()
    padding[copies] = memory.rows(
        "padding-v1",
        hashes[copies].tolist(),
        1,
        lambda new: [padding_share(pixels.load(unique[index])) for index in copies[new]],
    )[:, 0]
    return pd.DataFrame(
        {
            "copy_group": copy_group.where(copy_group.duplicated(keep=False), None),
            "padding": padding[distinct].round(2),
            "shot_group": named(group_shots(graph, pairs, same_photo)),
        }
    )
