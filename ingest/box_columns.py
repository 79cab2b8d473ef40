"""The boxes in a table's columns, however they are measured."""

import math
import re
from collections.abc import Sequence
from itertools import islice

from wastebench.datasets.text import Row, to_number
from wastebench.ingest.columns import plain_numbers
from wastebench.ingest.listing import Box

_CORNERS = (
    ("xmin", "x1", "left"),
    ("ymin", "y1", "top"),
    ("xmax", "x2", "right"),
    ("ymax", "y2", "bottom"),
)
_SIZE = (
    ("bboxwidth", "bboxw", "boxwidth", "w", "width"),
    ("bboxheight", "bboxh", "boxheight", "h", "height"),
)
_CORNER_AND_SIZE = (("bboxx", "x", *_CORNERS[0]), ("bboxy", "y", *_CORNERS[1]), *_SIZE)
_CENTRE_AND_SIZE = (("xcenter", "centerx", "cx", "xc"), ("ycenter", "centery", "cy", "yc"), *_SIZE)
_FRAME = (("imagewidth", "imgwidth", "width"), ("imageheight", "imgheight", "height"))
_NUMBER = re.compile(r"-?\d*\.?\d+(?:e-?\d+)?")
_ENOUGH_TO_TELL = 20

Numbers = list[float]


def read_boxes(
    titles: list[str], body: Sequence[Row], mark: str
) -> tuple[list[Box | None], list[int]]:
    """Each row's box, if it has one, and the columns that the boxes came from."""

    def columns(wanted: Sequence[Sequence[str]], taken: Sequence[int] = ()) -> list[int]:
        free = {title: at for at, title in enumerate(titles) if at not in taken}
        found = [next((free[name] for name in names if name in free), None) for names in wanted]
        return [at for at in found if at is not None] if None not in found else []

    def numbers(places: list[int]) -> list[Numbers]:
        if not places:
            return [[]] * len(body)
        cells = [row[at] for row in body for at in places]
        found = map(to_number, plain_numbers(cells, mark))
        rows = ((row, list(islice(found, len(places)))) for row in body)
        return [some if any(row[at] for at in places) else [] for row, some in rows]

    if used := columns(_CORNERS):
        corners = numbers(used)
    elif used := columns(_CORNER_AND_SIZE):
        corners = [it and _from_size(it) for it in numbers(used)]
    elif used := columns(_CENTRE_AND_SIZE):
        corners = [it and _from_size(it, from_centre=True) for it in numbers(used)]
    elif used := columns([("bbox",)]):
        areas = [it[0] if it else math.nan for it in numbers(columns([("area",)]))]
        corners = _from_lists([row[used[0]] for row in body], areas)
    else:
        return [None] * len(body), []

    filled = [number for box in corners for number in box if math.isfinite(number)]
    are_shares = bool(filled) and max(filled) < 1.5
    frames = numbers([] if are_shares else columns(_FRAME, used))
    if _are_own_sizes(frames, corners):
        frames = numbers([])
    boxes = [
        Box.around(
            [(box[0], box[1]), (box[2], box[3])],
            (frame[0], frame[1]) if frame else None,
            relative=are_shares,
        )
        if box
        else None
        for box, frame in zip(corners, frames, strict=True)
    ]
    return boxes, used


def _from_size(box: Numbers, *, from_centre: bool = False) -> Numbers:
    x, y, width, height = box
    left, top = (x - width / 2, y - height / 2) if from_centre else (x, y)
    return [left, top, left + width, top + height]


def _from_lists(cells: list[str], areas: Numbers) -> list[Numbers]:
    """Cells such as "[10, 5, 20, 20]" follow COCO, unless the numbers show them to be corners."""
    found = [list(map(float, _NUMBER.findall(cell))) for cell in cells]
    boxes = [box if len(box) in (0, 4) else [math.nan] * 4 for box in found]
    filled = [(box, area) for box, area in zip(boxes, areas, strict=True) if box]

    def spans(box: Numbers, area: float) -> bool:
        width, height = box[2] - box[0], box[3] - box[1]
        if math.isnan(area):
            return min(width, height) > 0 and len(filled) >= _ENOUGH_TO_TELL
        return math.isclose(width * height, area, rel_tol=0.02)

    are_corners = all(spans(*pair) for pair in filled)
    return boxes if are_corners else [box and _from_size(box) for box in boxes]


def _are_own_sizes(frames: list[Numbers], corners: list[Numbers]) -> bool:
    """Whether the width and height beside the corners measure the box, and not the photo."""
    return all(
        abs(abs(box[2] - box[0]) - frame[0]) <= 1
        for frame, box in zip(frames, corners, strict=True)
        if frame and box
    )
