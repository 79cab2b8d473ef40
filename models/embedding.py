"""Embeddings from frozen networks, cached by content."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.hub import fetch
from wastebench.datasets.pixels import WORKING_SIDE, ImageRef, Pixels
from wastebench.datasets.progress import track
from wastebench.models.runtimes import Runtime, choose_runtime

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
_WIDTH = 384
# Middle blocks keep the texture that tells glass from plastic; the last has the object's identity.
_BLOCKS = (7, 9, 11)

_prepared: dict[str, Any] = {}


class FrozenNetwork(ABC):
    size: ClassVar[int]
    side: ClassVar[int]

    def __init__(self, weights: str, runtime: Runtime | None = None) -> None:
        self.runtime = runtime or choose_runtime()
        self.name = f"{weights}-{self.side}px-{self.runtime.name}-v1"
        self._cache = ArrayCache(f"embeddings/{self.name}", np.float16, (self.size,))

    @abstractmethod
    def load(self) -> Any:
        """The network in full precision. It is asked for only when an embedding is missing."""

    @abstractmethod
    def features(self, network: Any, pixels: torch.Tensor) -> torch.Tensor:
        """A row for each image of a batch, whose values run from 0 to 1."""

    def embed(self, images: Sequence[ImageRef]) -> np.ndarray:
        """A float16 row for each image. Only content that was never embedded is computed."""
        embeddings = np.empty((len(images), self.size), np.float16)
        waiting: dict[str, list[int]] = {}
        for row, image in enumerate(images):
            cached = self._cache.get(image.content_hash)
            if cached is None:
                waiting.setdefault(image.content_hash, []).append(row)
            else:
                embeddings[row] = cached
        if waiting:
            computed = self._compute([images[rows[0]] for rows in waiting.values()])
            shown = track(computed, "Embedding", len(waiting))
            for embedding, rows in zip(shown, waiting.values(), strict=True):
                embeddings[rows] = embedding
        return embeddings

    def _compute(self, images: Sequence[ImageRef]) -> Iterator[np.ndarray]:
        runtime, pixels = self.runtime, Pixels(self.side)
        if self.name not in _prepared:
            _prepared[self.name] = runtime.prepare(self.load())

        @torch.inference_mode()
        def embed_batch(batch: Sequence[ImageRef]) -> np.ndarray:
            padded = np.zeros((runtime.batch_size, self.side, self.side, 3), np.uint8)
            for row, image in enumerate(batch):
                padded[row] = pixels.load(image)
            inputs = torch.from_numpy(padded).to(runtime.device).permute(0, 3, 1, 2) / 255
            features = self.features(_prepared[self.name], inputs)
            embeddings = features[: len(batch)].half().cpu().numpy()
            for image, embedding in zip(batch, embeddings, strict=True):
                self._cache.put(image.content_hash, embedding)
            return embeddings

        step = runtime.batch_size
        batches = (images[start : start + step] for start in range(0, len(images), step))
        for embeddings in runtime.map(embed_batch, batches):
            yield from embeddings


class Embedder(FrozenNetwork):
    """DINOv2-S: the class token and the mean patch token of three blocks, end to end."""

    size = 2 * len(_BLOCKS) * _WIDTH
    side = WORKING_SIDE

    def __init__(self, runtime: Runtime | None = None) -> None:
        super().__init__(BACKBONE, runtime)

    @staticmethod
    def identity(embeddings: np.ndarray) -> np.ndarray:
        """The part that best says whether two photos show one object: the last class token."""
        return embeddings[:, -2 * _WIDTH : -_WIDTH]

    def load(self) -> Any:
        import timm

        weights = fetch(
            f"timm/{BACKBONE}", "model.safetensors", kind="model", what="DINOv2's weights"
        )
        return timm.create_model(
            BACKBONE,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights)},
            num_classes=0,
            img_size=self.side,
        )

    def features(self, network: Any, pixels: torch.Tensor) -> torch.Tensor:
        mean, deviation = (
            pixels.new_tensor(network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std")
        )
        blocks = network.forward_intermediates(
            ((pixels - mean) / deviation).to(self.runtime.dtype),
            indices=list(_BLOCKS),
            return_prefix_tokens=True,
            norm=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        pooled = [
            tokens.mean(dim=1, dtype=torch.float32)
            for patches, class_token in blocks
            for tokens in (class_token, patches)
        ]
        return torch.cat(pooled, dim=1)
