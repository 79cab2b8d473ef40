"""What the audit measures on each image alone, in one pass over the pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.alignment import SIGNATURE_LENGTH, signature
from wastebench.datasets.curation.quality import MEASURES, measure
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map


class Traits(NamedTuple):
    signatures: np.ndarray
    measures: np.ndarray


def traits_of(images: Sequence[ImageRef], memory: Memory) -> Traits:
    pixels = Pixels()

    def both(row: int) -> np.ndarray:
        loaded = pixels.load(images[row])
        return np.append(signature(loaded), measure(loaded)).astype(np.float32)

    rows = memory.rows(
        "traits-v1",
        [image.content_hash for image in images],
        SIGNATURE_LENGTH + MEASURES,
        lambda new: tracked_map(both, new, "Measuring images"),
    )
    return Traits(rows[:, :SIGNATURE_LENGTH], rows[:, SIGNATURE_LENGTH:].astype(float))
