"""The photos behind each cell of the confusion matrix, small enough to go inside the page."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import pandas as pd
from PIL import Image

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import in_threads

# About 6 kB each, so a report stays small enough to send by email.
_MOST_PHOTOS = 1200
_MOST_MISTAKES_IN_CELL = 60
_MOST_CORRECT_IN_CELL = 12
_WORST_CELLS, _ROW = 12, 6
_LONG_SIDE = 220


@dataclass(frozen=True)
class Thumbnail:
    name: str
    confidence: float | None
    source: str | None
    """A data URI, or None if the file has gone."""


def galleries(tested: pd.DataFrame, classes: list[str]) -> dict[str, list[Thumbnail]]:
    """Photos by "row-column": the surest mistakes, and the least sure of the right answers."""
    index = pd.Index(classes)
    right = tested["truth"] == tested["predicted"]
    confidence = tested["confidence"].astype(float)
    ordered = tested.assign(
        row=index.get_indexer(tested["truth"]),
        column=index.get_indexer(tested["predicted"]),
        right=right,
        order=confidence.where(right, -confidence),
    ).sort_values(["order", "name"])
    turn = ordered.groupby(["row", "column"]).cumcount()
    most = ordered["right"].map({True: _MOST_CORRECT_IN_CELL, False: _MOST_MISTAKES_IN_CELL})
    # Cells take turns, so that each has photos however many there are, after the worst have a row.
    size = ordered.groupby(["row", "column"])["name"].transform("size").where(~ordered["right"], 0)
    is_worst = size >= size[turn == 0].nlargest(_WORST_CELLS).min().clip(2)
    shown = ordered.assign(turn=turn.mask(is_worst & (turn < _ROW), -1))[turn < most].sort_values(
        "turn", kind="stable"
    )
    shown = shown.head(_MOST_PHOTOS)

    cells: dict[str, list[Thumbnail]] = {}
    for row, column, thumbnail in zip(
        shown["row"], shown["column"], thumbnails(shown), strict=True
    ):
        cells.setdefault(f"{row}-{column}", []).append(thumbnail)
    return cells


def thumbnails(items: pd.DataFrame) -> list[Thumbnail]:
    return list(in_threads(_thumbnail, items.assign(image=images_of(items)).to_dict("records")))


def _thumbnail(item: dict[str, Any]) -> Thumbnail:
    try:
        pixels = Pixels().load(item["image"])
    except WastebenchError:
        source = None
    else:
        scale = _LONG_SIDE / max(item["width"], item["height"])
        size = max(1, round(item["width"] * scale)), max(1, round(item["height"] * scale))
        source = data_uri(Image.fromarray(pixels).resize(size))
    return Thumbnail(item["name"], item["confidence"], source)


def data_uri(picture: Image.Image, format: str = "JPEG") -> str:
    encoded = io.BytesIO()
    picture.save(encoded, format, quality=78, optimize=True)
    return f"data:image/{format.lower()};base64,{base64.b64encode(encoded.getvalue()).decode()}"
