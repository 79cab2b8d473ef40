"""What the audit measures on each image alone, in one pass over the pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.alignment import SIGNATURE_LENGTH, signature
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map

MIN_SHARPNESS = 0.3
_MEASURES = 4
_PALETTE_BINS = (4, 10, 10)
PALETTE_LENGTH = int(np.prod(_PALETTE_BINS))
# Most things have muted colours, so the bins are narrow and the outer ones take the vivid rest.
_LOWEST, _HIGHEST = (0, 88, 88), (255, 167, 167)
_CLIPPED = np.arange(256)[None, :, None].clip(_LOWEST, _HIGHEST).astype(np.uint8)


class Traits(NamedTuple):
    signatures: np.ndarray
    palettes: np.ndarray
    measures: np.ndarray


def traits_of(images: Sequence[ImageRef], memory: Memory) -> Traits:
    pixels = Pixels()

    def all_three(row: int) -> np.ndarray:
        loaded = pixels.load(images[row])
        return np.concatenate([signature(loaded), palette(loaded), measure(loaded)], dtype="f4")

    rows = memory.rows(
        "traits",
        [image.content_hash for image in images],
        SIGNATURE_LENGTH + PALETTE_LENGTH + _MEASURES,
        lambda new: tracked_map(all_three, new, "Measuring images"),
    )
    signatures, palettes, measures = np.split(rows, [SIGNATURE_LENGTH, -_MEASURES], axis=1)
    return Traits(signatures, palettes, measures.astype(float))


def palette(pixels: np.ndarray) -> np.ndarray:
    """A unit vector of the picture's colours.

    The fourth root of their shares lets a small label count beside a large background.
    """
    small = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    colours = cv2.LUT(cv2.cvtColor(small, cv2.COLOR_RGB2LAB), _CLIPPED)
    limits = [edge for low, high in zip(_LOWEST, _HIGHEST, strict=True) for edge in (low, high + 1)]
    roots = cv2.calcHist([colours], [0, 1, 2], None, _PALETTE_BINS, limits).ravel() ** 0.25
    return roots / np.linalg.norm(roots)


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
