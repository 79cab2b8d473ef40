"""Poor images, judged at the size at which the network sees them."""

import cv2
import numpy as np
import pandas as pd

from wastebench.datasets.items import BLANK, BLURRY, DARK, ODD_SHAPE, TINY, WASHED_OUT
from wastebench.datasets.pixels import WORKING_SIDE

MEASURES = 4
MIN_SHARPNESS = 0.3
_MIN_HIGHLIGHTS = 50
_MAX_SHADOWS = 205
_MIN_RANGE = 10
_MIN_SIDE, _MIN_BOX_SIDE = 64, 24
_MAX_ASPECT = 5


def judge_quality(measures: np.ndarray, sizes: np.ndarray, is_box: np.ndarray) -> pd.DataFrame:
    """`flaws`, and a `quality_score` from 0 to 1 that is below one half if there is any."""
    sharpness, shadows, highlights, spread = measures.T
    short, long = sizes.min(axis=1), sizes.max(axis=1)
    # Each is 1 at its limit. A thin box is only the shape of its object.
    margins = pd.DataFrame(
        {
            BLANK: spread / _MIN_RANGE,
            DARK: highlights / _MIN_HIGHLIGHTS,
            WASHED_OUT: (255 - shadows) / (255 - _MAX_SHADOWS),
            TINY: np.where(is_box, long / _MIN_BOX_SIDE, np.sqrt(short * long) / _MIN_SIDE),
            ODD_SHAPE: np.where(is_box, np.inf, _MAX_ASPECT * short / long),
            # A small image is soft only because it was enlarged.
            BLURRY: np.where(short < 0.6 * WORKING_SIDE, np.inf, sharpness / MIN_SHARPNESS),
        }
    )
    margins.loc[margins[BLANK] < 1, [DARK, WASHED_OUT, BLURRY]] = np.inf
    kinds, worst = margins.columns.to_numpy(dtype=object), margins.min(axis=1)
    return pd.DataFrame(
        {
            "flaws": pd.Series(
                [kinds[row].tolist() for row in margins.to_numpy() < 1], dtype=object
            ),
            "quality_score": (worst / (1 + worst)).round(4),
        }
    )


def measure(pixels: np.ndarray) -> tuple[float, float, float, float]:
    """Sharpness, the darkest and the lightest level, and the widest range of any channel."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    soft = cv2.GaussianBlur(grey, (0, 0), 1)
    softer = cv2.GaussianBlur(grey, (0, 0), 3)
    # Fine against coarse detail in the sharpest patch, so a soft background is no fault.
    fine, coarse = (
        cv2.resize(np.square(band), (7, 7), interpolation=cv2.INTER_AREA)
        for band in (grey - soft, soft - softer)
    )
    sharpness = np.sqrt((fine / (coarse + 0.1 * coarse.max() + 1e-3)).max())
    small = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    ranges = [cv2.minMaxLoc(channel)[:2] for channel in cv2.split(small)]
    darkest, lightest = min(low for low, _ in ranges), max(high for _, high in ranges)
    return float(sharpness), darkest, lightest, max(high - low for low, high in ranges)
