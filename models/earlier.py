"""What a model noted of its last full fit on a dataset, so that the next may start from there."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wastebench.datasets.cache import Arrays, Memory
from wastebench.datasets.pixels import ImageRef

_SEEN = "seen"


@dataclass(frozen=True)
class EarlierFit:
    """The default remembers nothing."""

    memory: Memory = field(default_factory=Memory)
    made_from: str = ""
    """Names the model, its settings and classes, its code, and the split."""
    is_usable: bool = True
    name: str = ""
    held_out: Sequence[ImageRef] = ()
    """A fit that saw any of these is never recalled."""

    def keep(self, seen: Sequence[ImageRef], notes: Arrays) -> None:
        hashes = " ".join(image.content_hash for image in seen).encode()
        arrays = {**notes, _SEEN: np.frombuffer(hashes, np.uint8)}
        self.memory.keep(f"fit-{self.name}", self.made_from, arrays)

    def recall(self) -> tuple[list[ImageRef], Arrays] | None:
        """What `keep` was given. The images have no paths, so only caches know them."""
        notes = self.memory.recall(f"fit-{self.name}", self.made_from) if self.is_usable else None
        if notes is None:
            return None
        seen = notes.pop(_SEEN).tobytes().decode().split()
        if not {image.content_hash for image in self.held_out}.isdisjoint(seen):
            return None
        return [ImageRef("", content_hash) for content_hash in seen], notes
