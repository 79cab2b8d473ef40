"""Items' photos, small enough to go inside a page."""

import base64
import io
from dataclasses import replace

import pandas as pd
from PIL import Image

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import in_threads
from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.document import Picture

# About 6 kB each, so a report stays small enough to send by email.
_MOST_PHOTOS = 1200
_MOST_MISTAKES_IN_CELL = 60
_MOST_CORRECT_IN_CELL = 12
_WORST_CELLS, _ROW = 12, 6
_LONG_SIDE = 220


def thumbnails(items: pd.DataFrame) -> list[Picture]:
    """Show some items.

    Args:
        items: Rows of the item table.

    Returns:
        Each one's photo, with its name as the caption. One that cannot be read has no source.
    """
    jobs = list(zip(images_of(items), items["width"], items["height"], strict=True))
    sources = in_threads(lambda job: _shrunk(*job), jobs)
    return [Picture(one, caption=name) for one, name in zip(sources, items["name"], strict=True)]


def answers(predicted: pd.DataFrame) -> list[Picture]:
    """`thumbnails`, each with its true class, the run's answer, and how sure that was."""
    return [
        replace(
            picture,
            title=f"{item.truth}, rightly named"
            if item.truth == item.predicted
            else f"{item.truth} → {item.predicted}",
            detail="" if pd.isna(item.confidence) else f"{percent(item.confidence)} sure",
        )
        for item, picture in zip(predicted.itertuples(), thumbnails(predicted), strict=True)
    ]


def galleries(tested: pd.DataFrame, classes: list[str]) -> dict[str, list[Picture]]:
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

    cells: dict[str, list[Picture]] = {}
    for row, column, picture in zip(shown["row"], shown["column"], answers(shown), strict=True):
        cells.setdefault(f"{row}-{column}", []).append(picture)
    return cells


def _shrunk(image: ImageRef, width: int, height: int) -> str | None:
    try:
        pixels = Pixels().load(image)
    except WastebenchError:
        return None
    scale = _LONG_SIDE / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return data_uri(Image.fromarray(pixels).resize(size))


def data_uri(picture: Image.Image, format: str = "JPEG") -> str:
    encoded = io.BytesIO()
    picture.save(encoded, format, quality=78, optimize=True)
    return f"data:image/{format.lower()};base64,{base64.b64encode(encoded.getvalue()).decode()}"
