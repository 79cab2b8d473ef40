"""The one way in which pictures are resized for a network.

Each new pixel is the mean of the stretch of old ones that it covers, rounded half up: first down
the picture, then across it. A stretch is at least one old pixel long, which makes enlarging
linear. It is all whole-number arithmetic, so an ONNX file can repeat it to the bit.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from scipy.sparse import csr_array

_BLOCK_BYTES = 1 << 22


def stretches(places: Any, length: Any, side: int) -> tuple[Any, Any]:
    """Where the stretch of each of `places` starts, and how long they all are.

    The unit is an old pixel divided by 2 × `side`. It works on NumPy's arrays and on torch's.
    """
    span = 2 * length.clip(min=side)
    starts = ((2 * places + 1) * length - span // 2).clip(min=0)
    return starts.clip(max=2 * side * length - span), span


def squeeze(pixels: np.ndarray, side: int) -> np.ndarray:
    """Height × width × 3 bytes, as `side` × `side` × 3."""
    for _ in ("down", "across"):
        weights, span = _weights(len(pixels), side)
        rows = pixels.reshape(len(pixels), -1)
        # In blocks, because the product takes four bytes for each one.
        blocks = np.array_split(rows, 1 + rows.size // _BLOCK_BYTES, axis=1)
        means = np.hstack(
            [((weights @ one + span // 2) // span).astype(np.uint8) for one in blocks]
        )
        pixels = cv2.transpose(means.reshape(side, -1, 3))
    return pixels


@lru_cache(maxsize=512)
def _weights(length: int, side: int) -> tuple[csr_array, int]:
    """How much of each old pixel lies in each new one's stretch, and the total for a stretch."""
    unit = 2 * side
    starts, span = stretches(np.arange(side)[:, None], np.array(length), side)
    old = starts // unit + np.arange(span // unit + 2)
    covered = np.minimum(starts + span, (old + 1) * unit) - np.maximum(starts, old * unit)
    used = covered > 0
    row_starts = np.append(0, used.sum(axis=1).cumsum())
    weights = csr_array((covered[used].astype(np.uint32), old[used], row_starts), (side, length))
    return weights, int(span)
