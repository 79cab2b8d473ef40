"""What a pretrained network is given, and which of its blocks an embedding reads."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """What a network was trained to be given."""

    side: int
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    deviation: tuple[float, ...] = (0.25, 0.25, 0.25)


def pooled_blocks(depth: int) -> list[int]:
    """Middle blocks keep the texture that tells glass from plastic; the last has the identity."""
    return [math.ceil(depth * sixths / 6) - 1 for sixths in (4, 5, 6)]
