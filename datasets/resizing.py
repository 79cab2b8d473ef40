"""The one way in which pictures are resized for a network.

Each new pixel is the mean of the stretch of old ones that it covers, with weights in 256ths and
rounded half up: first down the picture, then across it. A stretch is at least one old pixel long,
which makes enlarging linear. It is all whole-number arithmetic, so an ONNX file can repeat it to
the bit.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from scipy.sparse import csr_array

WHOLE = 256
"""The sum of a new pixel's weights. With it, a sum of bytes fits in 16 bits, which is fast."""


def weights(new: Any, old: Any, length: Any, side: int) -> Any:
    """The weight of each `old` place in each `new` one, when `length` pixels become `side`.

    The places broadcast against each other. They may be NumPy's arrays or a graph's values.
    """
    # Lengths are counted in units of which an old pixel has 2 × side.
    unit, span = 2 * side, 2 * length.clip(min=side)
    starts = ((2 * new + 1) * length - span // 2).clip(min=0).clip(max=unit * length - span)

    def up_to(edges: Any) -> Any:
        return ((edges * unit - starts).clip(min=0).clip(max=span) * WHOLE + span // 2) // span

    return up_to(old + 1) - up_to(old)


def squeeze(pixels: np.ndarray, side: int) -> np.ndarray:
    """Height × width × 3 bytes, as `side` × `side` × 3."""
    for _ in ("down", "across"):
        sums = _matrix(len(pixels), side) @ pixels.reshape(len(pixels), -1)
        sums += WHOLE // 2
        sums //= WHOLE
        pixels = cv2.transpose(sums.astype(np.uint8).reshape(side, -1, 3))
    return pixels


@lru_cache(maxsize=512)
def _matrix(length: int, side: int) -> csr_array:
    """Only the old places near each new one are worked out."""
    new, reach = np.arange(side)[:, None], length // side + 2
    old = new * length // side + np.arange(-2, reach + 1)
    values = weights(new, old, np.array(length), side).astype(np.uint16)
    used = values > 0
    row_starts = np.append(0, used.sum(axis=1).cumsum())
    return csr_array((values[used], old[used], row_starts), (side, length))
