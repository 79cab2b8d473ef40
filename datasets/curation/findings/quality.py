"""Poor images, judged at the size at which the network sees them."""

import numpy as np
import pandas as pd

from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.curation.traits import MIN_SHARPNESS
from wastebench.datasets.items import holds
from wastebench.datasets.pixels import WORKING_SIDE

_MIN_HIGHLIGHTS = 50
_MAX_SHADOWS = 205
_MIN_RANGE = 10
_MIN_SIDE, _MIN_BOX_SIDE = 64, 24
_MAX_ASPECT = 5


class Flaw(Finding):
    """They share `flaws`, and a `quality_score` that is below one half if there is any."""

    queue = "quality_score", False

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return holds(items["flaws"], self.name)

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return 1 - items["quality_score"].astype(float)


class Blurry(Flaw):
    """As the first flaw, it scores for them all."""

    name, title, order, sentence = "blurry", "blurred", 110, "No part of it is sharp."
    fields = {"quality_score": float, "flaws": list}
    updates = True

    def score(self, evidence: Evidence) -> pd.DataFrame:
        sizes = evidence.items[["width", "height"]].to_numpy(float)
        return _judge_quality(
            evidence.traits.measures, sizes, evidence.items["box"].notna().to_numpy()
        )


class Dark(Flaw):
    name, title, order, sentence = "dark", "dark", 120, "Even its lightest part is dark."


class WashedOut(Flaw):
    name, title, order, sentence = "washed_out", "washed out", 130, "Even its darkest part is pale."


class Blank(Flaw):
    name, title, order, sentence = "blank", "nearly blank", 140, "It is nearly all one colour."
    takes_copies = True


class Tiny(Flaw):
    name, title, order = "tiny", "tiny", 150
    sentence = "It is only {item.width}×{item.height} pixels."


class OddShape(Flaw):
    name, title, order = "odd_shape", "oddly shaped", 160
    sentence = "It is a strip of {item.width}×{item.height} pixels."


def _judge_quality(measures: np.ndarray, sizes: np.ndarray, is_box: np.ndarray) -> pd.DataFrame:
    sharpness, shadows, highlights, spread = measures.T
    short, long = sizes.min(axis=1), sizes.max(axis=1)
    # Each is 1 at its limit. A thin box is only the shape of its object.
    margins = pd.DataFrame(
        {
            Blank.name: spread / _MIN_RANGE,
            Dark.name: highlights / _MIN_HIGHLIGHTS,
            WashedOut.name: (255 - shadows) / (255 - _MAX_SHADOWS),
            Tiny.name: np.where(is_box, long / _MIN_BOX_SIDE, np.sqrt(short * long) / _MIN_SIDE),
            OddShape.name: np.where(is_box, np.inf, _MAX_ASPECT * short / long),
            # A small image is soft only because it was enlarged.
            Blurry.name: np.where(short < 0.6 * WORKING_SIDE, np.inf, sharpness / MIN_SHARPNESS),
        }
    )
    margins.loc[margins[Blank.name] < 1, [Dark.name, WashedOut.name, Blurry.name]] = np.inf
    kinds, worst = margins.columns.to_numpy(dtype=object), margins.min(axis=1)
    return pd.DataFrame(
        {
            "flaws": pd.Series(
                [kinds[row].tolist() for row in margins.to_numpy() < 1], dtype=object
            ),
            "quality_score": (worst / (1 + worst)).round(4),
        }
    )
