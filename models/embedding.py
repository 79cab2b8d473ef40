"""Embeddings from frozen networks, cached by content."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import WORKING_SIDE, ImageRef
from wastebench.datasets.progress import track
from wastebench.models.preprocessing import Squeeze
from wastebench.models.pretrained import Normalise, create_network, input_of
from wastebench.models.provenance import embedding_digest
from wastebench.models.runtimes import Runtime, choose_runtime
from wastebench.models.seeding import seeded

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
_WIDTH = 384


class _Prepared(NamedTuple):
    normalise: nn.Module
    network: nn.Module
    parameters: int


_prepared: dict[str, _Prepared] = {}


class FrozenNetwork(ABC):
    def __init__(self, weights: str, side: int, runtime: Runtime | None = None) -> None:
        self.side = side
        self.runtime = runtime or choose_runtime()
        self.name = f"{weights.replace('/', '-')}-{side}px-{self.runtime.name}-{embedding_digest()}"
        self._cache = ArrayCache(f"embeddings/{self.name}", np.float16, (-1,))

    @abstractmethod
    def load(self) -> tuple[nn.Module, nn.Module]:
        """The normalisation, and a network in full precision that gives a row for each image.

        They are asked for only when an embedding is missing.
        """

    def embed(self, images: Sequence[ImageRef]) -> np.ndarray:
        """Embed images. Only content that is not in the cache is computed.

        Args:
            images: Such as `Examples.images`.

        Returns:
            A float16 row for each.
        """
        embeddings = np.empty((len(images), 0), np.float16)
        for rows, embedding in self._each(images):
            if embeddings.size == 0:
                embeddings = np.empty((len(images), len(embedding)), np.float16)
            embeddings[rows] = embedding
        return embeddings

    def parameter_count(self) -> int:
        return self._ready().parameters

    def as_module(self) -> nn.Module:
        with seeded():
            return nn.Sequential(Squeeze(self.side), *self.load())

    def _each(self, images: Sequence[ImageRef]) -> Iterator[tuple[int | list[int], np.ndarray]]:
        waiting: dict[str, list[int]] = {}
        for row, image in enumerate(images):
            cached = self._cache.get(image.content_hash)
            if cached is None:
                waiting.setdefault(image.content_hash, []).append(row)
            else:
                yield row, cached
        if not waiting:
            return
        self._ready()
        missing = [images[rows[0]] for rows in waiting.values()]
        computed = self.runtime.infer(self.features, missing, self.side)
        shown = track(computed, "Embedding", len(missing))
        for embedding, (content_hash, rows) in zip(shown, waiting.items(), strict=True):
            if not np.abs(embedding).max() < np.finfo(np.float16).max:
                raise WastebenchError(
                    f"{self.name} overflows half precision. Set WASTEBENCH_RUNTIME=cpu-fp32, or "
                    "choose another backbone."
                )
            self._cache.put(content_hash, embedding)
            yield rows, embedding

    def _ready(self) -> _Prepared:
        if self.name in _prepared:
            return _prepared[self.name]
        # A network draws random weights before it loads its own. Here threads also take turns.
        with seeded():
            if self.name not in _prepared:
                (normalise, network), runtime = self.load(), self.runtime
                count = sum(one.numel() for one in network.parameters())
                _prepared[self.name] = _Prepared(
                    normalise.to(runtime.device), runtime.prepare(network), count
                )
        return _prepared[self.name]

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        normalise, network, _ = self._ready()
        return network(normalise(pixels).to(self.runtime.dtype))


class Embedder(FrozenNetwork):
    """A frozen timm network.

    Args:
        runtime: The device and precision. By default, the fastest here.
        backbone: Its name in timm. By default DINOv2-S.
        side: The input's size. By default the network's own, or the working size for DINOv2-S.
    """

    def __init__(
        self, runtime: Runtime | None = None, *, backbone: str = BACKBONE, side: int | None = None
    ) -> None:
        self._backbone = backbone
        own_side = WORKING_SIDE if backbone == BACKBONE else input_of(backbone).side
        super().__init__(backbone, side or own_side, runtime)
        if backbone == BACKBONE and self.runtime.device == "cpu":
            # A lone photo is padded to a batch. A network this small is as fast in pairs.
            self.runtime = replace(self.runtime, batch_size=2)

    @staticmethod
    def identity(embeddings: np.ndarray) -> np.ndarray:
        """The part of DINOv2-S's that best says whether two photos show one object."""
        return embeddings[:, -2 * _WIDTH : -_WIDTH]

    def load(self) -> tuple[nn.Module, nn.Module]:
        from timm.models import VisionTransformer

        network = create_network(self._backbone, pretrained=True, classes=0, side=self.side)
        is_transformer = isinstance(network, VisionTransformer)
        return Normalise(input_of(self._backbone)), Tokens(network) if is_transformer else network


class Tokens(nn.Module):
    """The class token and the mean patch token of three of a transformer's blocks, end to end.

    Middle blocks keep the texture that tells glass from plastic; the last has the object's
    identity. A network that pools by attention adds what it pools.
    """

    calls_its_layers = True

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        network = self.transformer
        last, blocks = network.forward_intermediates(
            inputs,
            indices=[math.ceil(len(network.blocks) * sixths / 6) - 1 for sixths in (4, 5, 6)],
            return_prefix_tokens=True,
            norm=True,
            output_fmt="NLC",
        )
        mean = partial(torch.mean, dim=1, dtype=torch.float32)
        if network.has_class_token:
            pooled = [part for patches, prefix in blocks for part in (prefix[:, 0], mean(patches))]
        else:
            pooled = [mean(block[0] if isinstance(block, tuple) else block) for block in blocks]
        if network.attn_pool is not None:
            pooled.append(network.forward_head(last, pre_logits=True))
        return torch.cat([part.float() for part in pooled], dim=1)
