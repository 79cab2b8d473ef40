"""Placing an annotated box on its upright photo."""

import math

from wastebench.datasets.images import UnreadableImage
from wastebench.ingest.listing import Box

_ASPECT_TOLERANCE = 0.02
_SWAPS_SIDES = (5, 6, 7, 8)


def place_box(box: Box, size: tuple[int, int], orientation: int) -> tuple[list[int], bool]:
    """The box in whole pixels of the upright photo, and whether it had to be clipped."""
    if not all(map(math.isfinite, box.corners)):
        raise UnreadableImage("the box's corners are not all numbers")
    width, height = size
    frame = (1, 1) if box.relative else box.frame or size
    x1, y1, x2, y2 = box.corners
    points = [(x / frame[0], y / frame[1]) for x, y in ((x1, y1), (x2, y2))]
    if not box.relative and not _same_shape(frame, size):
        # Many tools ignore EXIF, and then the size that they record is that of the stored picture.
        if orientation not in _SWAPS_SIDES or not _same_shape(frame, (height, width)):
            raise UnreadableImage(
                f"the box was drawn on a {frame[0]:g}×{frame[1]:g} picture, and the photo is "
                f"{width}×{height}"
            )
        points = [_upright(x, y, orientation) for x, y in points]

    xs, ys = (sorted(round(point[axis] * size[axis]) for point in points) for axis in (0, 1))
    whole = [xs[0], ys[0], xs[1], ys[1]]
    inside = [min(max(edge, 0), limit) for edge, limit in zip(whole, size * 2, strict=True)]
    if inside[0] == inside[2] or inside[1] == inside[3]:
        raise UnreadableImage(
            "the box has no area" + (" inside the photo" if inside != whole else "")
        )
    return inside, inside != whole


def _same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Photos are often shrunk after they were annotated, which keeps their shape."""
    return math.isclose(first[0] / first[1], second[0] / second[1], rel_tol=_ASPECT_TOLERANCE)


def _upright(x: float, y: float, orientation: int) -> tuple[float, float]:
    return {5: (y, x), 6: (1 - y, x), 7: (1 - y, 1 - x), 8: (y, 1 - x)}[orientation]
