"""The default model."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from pydantic import Field

from wastebench.datasets.pixels import ImageRef
from wastebench.models.contract import Adapter, Examples, Settings
from wastebench.models.embedding import Embedder
from wastebench.models.head import LANDMARKS, KernelHead, fit_head
from wastebench.models.runtimes import RUNTIMES, can_run


class ProbeSettings(Settings):
    landmarks: int = Field(LANDMARKS, ge=2, le=10_000)
    ridge: float | None = Field(None, ge=1e-3)


class Probe(Adapter):
    """A calibrated kernel head on frozen DINOv2-S embeddings."""

    settings_type = ProbeSettings

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder()

    def fit(self, train: Examples, validation: Examples) -> None:
        self._has_groups = len(np.unique(train.groups)) > 1
        self._head, self._out_of_fold = fit_head(
            self.embedder.embed(train.images),
            train.labels,
            train.groups if self._has_groups else np.arange(len(train)),
            class_count=len(self.classes),
            seed=self.seed,
            landmarks=self.settings.landmarks,
            ridge=self.settings.ridge,
        )

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        return self._head.probabilities(self.embedder.embed(images))

    def out_of_fold(self) -> np.ndarray | None:
        return self._out_of_fold if self._has_groups else None

    def state(self) -> dict[str, np.ndarray]:
        runtime = np.frombuffer(self.embedder.runtime.name.encode(), np.uint8)
        return {**vars(self._head), "runtime": runtime}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        arrays = dict(state)
        runtime = RUNTIMES[arrays.pop("runtime").tobytes().decode()]
        # Embed as in training. Without the GPU, full precision is the nearest thing to it.
        self.embedder = Embedder(runtime if can_run(runtime) else RUNTIMES["cpu-fp32"])
        self._head = KernelHead(**arrays)

    def describe(self) -> str:
        return f"{self.summary().removesuffix('.')} ({self.embedder.runtime.name})."
