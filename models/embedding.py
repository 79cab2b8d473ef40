"""Embeddings from a frozen DINOv2, cached by content."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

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


class Embedder:
    """The class token and the mean patch token of three blocks, end to end."""

    size = 2 * len(_BLOCKS) * _WIDTH

    def __init__(self, runtime: Runtime | None = None) -> None:
        self.runtime = runtime or choose_runtime()
        self.name = f"{BACKBONE}-{WORKING_SIDE}px-{self.runtime.name}-v1"
        self._cache = ArrayCache(f"embeddings/{self.name}", np.float16, (self.size,))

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

    @staticmethod
    def identity(embeddings: np.ndarray) -> np.ndarray:
        """The part that best says whether two photos show one object: the last class token."""
        return embeddings[:, -2 * _WIDTH : -_WIDTH]

    def _compute(self, images: Sequence[ImageRef]) -> Iterator[np.ndarray]:
        runtime, pixels, network = self.runtime, Pixels(), _network(self.runtime)
        mean, deviation = (
            255 * torch.tensor(network.pretrained_cfg[key], device=runtime.device)
            for key in ("mean", "std")
        )

        @torch.inference_mode()
        def embed_batch(batch: Sequence[ImageRef]) -> np.ndarray:
            padded = np.zeros((runtime.batch_size, pixels.side, pixels.side, 3), np.uint8)
            for row, image in enumerate(batch):
                padded[row] = pixels.load(image)
            inputs = (torch.from_numpy(padded).to(runtime.device) - mean) / deviation
            blocks = network.forward_intermediates(
                inputs.permute(0, 3, 1, 2).to(runtime.dtype),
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
            embeddings = torch.cat(pooled, dim=1)[: len(batch)].half().cpu().numpy()
            for image, embedding in zip(batch, embeddings, strict=True):
                self._cache.put(image.content_hash, embedding)
            return embeddings

        step = runtime.batch_size
        batches = (images[start : start + step] for start in range(0, len(images), step))
        for embeddings in runtime.map(embed_batch, batches):
            yield from embeddings


@cache
def _network(runtime: Runtime) -> Any:
    import timm  # Slow to import, and not needed when every embedding is cached.

    weights = fetch(f"timm/{BACKBONE}", "model.safetensors", kind="model", what="DINOv2's weights")
    network = timm.create_model(
        BACKBONE,
        pretrained=True,
        pretrained_cfg_overlay={"file": str(weights)},
        num_classes=0,
        img_size=WORKING_SIDE,
    )
    return runtime.prepare(network)
