"""Images that do not belong: graphics among photos, and photos of something else."""

from collections.abc import Callable
from random import Random

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.images import encode
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import on_cores

GRAPHIC, UNLIKE = "graphic", "unlike"

_MIN_ITEMS = 20
_MOST_REFERENCES = 8000
_NEIGHBOURS = 15
_BLOCK_ROWS = 512
_STRANGE_DEVIATIONS = 4
_UNFAMILIAR_DEVIATIONS = 3
_MIN_GRAPHIC_LIKENESS = 0.5
_GRAPHIC_EXCESS = 0.18


def score_off_topic(
    embeddings: np.ndarray,
    graphics: np.ndarray,
    *,
    classes: np.ndarray,
    groups: np.ndarray,
    trusted: np.ndarray,
) -> pd.DataFrame:
    """`off_topic_score` from 0 to 1, and the `off_topic_kind` of those above one half.

    `graphics` embeds `example_graphics`. Only `trusted` items, whose label a model could predict,
    count as neighbours: strays come in herds, and would vouch for each other.
    """
    graphic = unit_rows(graphics).mean(axis=0)
    likeness = pd.Series(
        _by_blocks(lambda rows: unit_rows(embeddings[rows]) @ graphic, len(groups))
    )
    # A page of print is at home in a class of newspapers. A tiny class says too little of itself.
    by_class = likeness.groupby(classes)
    usual = by_class.transform("median").where(by_class.transform("size") >= 5, likeness.median())
    floor = np.maximum(usual, _MIN_GRAPHIC_LIKENESS - _GRAPHIC_EXCESS)
    signs = pd.DataFrame(
        {
            GRAPHIC: (likeness - floor) / _GRAPHIC_EXCESS,
            UNLIKE: _strangeness(embeddings, groups, trusted),
        }
    )
    strength = signs.max(axis=1)
    kind = signs.idxmax(axis=1).where(signs[GRAPHIC] <= 1, GRAPHIC).astype(object)
    return pd.DataFrame(
        {
            "off_topic_score": (1 / (1 + np.exp(3 * (1 - strength)))).round(5).astype(float),
            "off_topic_kind": kind.where(strength > 1, None),
        }
    )


def unfamiliarity(new: np.ndarray, known: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How far each new embedding lies from the known ones. Above 1, hardly any of those does."""
    is_known = np.arange(len(known) + len(new)) < len(known)
    joined = np.concatenate([groups, np.full(len(new), "")])
    distance = _distances(np.concatenate([known, new]), joined, is_known)
    return _beyond_usual(distance[~is_known], distance[is_known], _UNFAMILIAR_DEVIATIONS).round(4)


def _strangeness(embeddings: np.ndarray, groups: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    distance = _distances(
        embeddings, groups, trusted if trusted.mean() > 0.3 else np.ones_like(trusted)
    )
    return _beyond_usual(distance, distance, _STRANGE_DEVIATIONS)


def _beyond_usual(distance: np.ndarray, usual: np.ndarray, deviations: float) -> np.ndarray:
    """Scaled so that 0 is the median of `usual`, and 1 is that many `deviations` above it."""
    middle, upper = np.quantile(usual, [0.5, 0.841])
    return np.asarray((distance - middle) / (deviations * max(upper - middle, 0.02)))


def _distances(embeddings: np.ndarray, groups: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest trusted items of other groups; zero if there are few."""
    group = np.unique(groups, return_inverse=True)[1]
    references = np.flatnonzero(trusted)
    references = references[np.unique(group[references], return_index=True)[1]]
    references = references[:: len(references) // _MOST_REFERENCES + 1]
    if len(references) < _MIN_ITEMS:
        return np.zeros(len(groups))
    wanted, known = min(_NEIGHBOURS, len(references) // 8), unit_rows(embeddings[references])
    own_column = np.full(group.max() + 1, -1)
    own_column[group[references]] = np.arange(len(references))

    def mean_distance(rows: slice) -> np.ndarray:
        block, own = unit_rows(embeddings[rows]) @ known.T, own_column[group[rows]]
        block[own >= 0, own[own >= 0]] = -np.inf
        block.partition(-wanted, axis=1)
        return 1 - block[:, -wanted:].mean(axis=1, dtype=float)

    return _by_blocks(mean_distance, len(groups))


def _by_blocks(work: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    """So that no full-precision copy of all the embeddings is ever made."""
    blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS))
    return np.concatenate(list(on_cores(work, blocks)))


def example_graphics() -> list[ImageRef]:
    """Drawn posters, charts and pages, for the network to compare images with.

    There are no logos among them: to the network, a product on white looks much like one.
    """
    examples = []
    for seed in range(15):
        path, content = cache_folder("graphics-v2", f"{seed}.jpg"), encode(_graphic(seed))
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as draft:
                draft.write_bytes(content)
        examples.append(Pixels().admit(path))
    return examples


def _graphic(seed: int) -> Image.Image:
    rng = Random(seed)

    def colour() -> str:
        return f"hsl({rng.randrange(360)},{rng.randint(50, 90)}%,{rng.randint(30, 60)}%)"

    def write(x: int, y: int, count: int, size: int, ink: str = "black") -> None:
        words = rng.choices(
            ["Waste", "guide", "recycling", "2025", "total", "how to", "sort"], k=count
        )
        pen.text((x, y), " ".join(words), ink, font_size=size)

    image = Image.new("RGB", (480, 400), "white" if seed < 12 else "#e4e8ec")
    pen = ImageDraw.Draw(image)
    if seed % 3 == 0:  # A poster of columns.
        pen.rectangle((0, 0, 480, 60), colour())
        write(20, 12, 3, 32, "white")
        for left in range(15, 400, 115):
            pen.rounded_rectangle((left, 80, left + 100, 200), 12, colour())
            for top in range(215, 380, 20):
                write(left, top, 2, 12)
    elif seed % 3 == 1:  # A bar chart.
        pen.line((50, 50, 50, 350, 450, 350), "black", 2)
        write(120, 12, 4, 20)
        for left in range(70, 420, 55):
            pen.rectangle((left, rng.randint(70, 320), left + 38, 349), colour())
            write(left, 358, 1, 11)
    else:  # A web page.
        pen.rectangle((0, 0, 480, 28), colour())
        size = rng.randint(12, 26)
        for top in range(45, 370, size + 10):
            write(25, top, 130 // size, size, "#333333")
    return image
