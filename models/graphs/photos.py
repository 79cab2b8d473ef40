"""Resizing and flipping a photo inside a graph. A photo is H × W × 3 floats up to 255."""

import numpy as np

from wastebench.datasets.resizing import WHOLE, weights
from wastebench.models.graphs.builder import Value


def squeezed(photo: Value, side: int) -> Value:
    """The very pixels that training saw: one grey level can move a confidence by points."""
    for _ in ("down", "across"):
        length = photo.then("Shape").then("Gather", 0)
        old, new = photo.graph.node("Range", 0, length, 1), np.arange(side)[:, None]
        matrix = weights(new, old, length, side).cast(np.float32)
        # The sums are whole numbers that a float holds exactly.
        rows = ((matrix @ photo.reshape(0, -1) + WHOLE / 2) / float(WHOLE)).then("Floor")
        photo = rows.reshape(side, -1, 3).transpose(1, 0, 2)
    return photo


def flipped(photo: Value, axes: tuple[int, ...]) -> Value:
    count = len(axes)
    return photo.then("Slice", [-1] * count, [-(2**62)] * count, axes, [-1] * count)
