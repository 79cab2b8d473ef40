"""Embeddings from frozen networks, cached by content. Those on a CPU's fast path need no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.hub import fetch, read_weights
from wastebench.datasets.pixels import WORKING_SIDE, ImageRef
from wastebench.datasets.progress import track
from wastebench.models import parallel
from wastebench.models.inputs import Input
from wastebench.models.provenance import embedding_digest
from wastebench.models.runtimes import Runtime, choose_runtime

if TYPE_CHECKING:
    from torch import nn

    from wastebench.models.graphs.builder import Value

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
_WIDTH = 384
_DINOV2 = [BACKBONE.replace("small", size) for size in ("small", "base", "large")]
_DINOV2_INPUT = Input(518, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

_parameter_counts: dict[str, int] = {}


class FrozenNetwork(ABC):
    """A network that gives a row for each image.

    If it `is_transcribed`, `Transformer` can write its graph, and a CPU runs that in ONNX Runtime.
    Other networks, and all on a GPU, run in torch.
    """

    def __init__(
        self, name: str, trained_on: Input, side: int, runtime: Runtime | None, is_transcribed: bool
    ) -> None:
        self.trained_on, self.side, self.is_transcribed = trained_on, side, is_transcribed
        self.runtime = runtime or choose_runtime()
        self._in_torch = self.runtime.device != "cpu" or not is_transcribed
        if self._in_torch and self.runtime.precision == "int8":
            from wastebench.models.inference import fastest_cpu_precision

            self.runtime = replace(self.runtime, precision=fastest_cpu_precision())
        digest = embedding_digest(in_torch=self._in_torch)
        self.name = f"{name.replace('/', '-')}-{side}px-{self.runtime.name}-{digest}"
        self._cache = ArrayCache(f"embeddings/{self.name}", np.float16, (-1,))

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """Those of a network that `is_transcribed`, under timm's names."""

    @abstractmethod
    def module(self) -> "nn.Module":
        """The network in torch and in full precision, for normalised images."""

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

    def compute(self, images: Sequence[ImageRef]) -> Iterator[np.ndarray]:
        """Each image's embedding, past the cache."""
        if self._in_torch:
            from wastebench.models.backbones.in_torch import rows_in_torch as rows_here
        else:
            from wastebench.models.backbones.in_onnx import rows_in_onnx as rows_here

        most = 128 * self.runtime.batch_size
        return parallel.spread_rows(partial(rows_here, self), images, most=most)

    def to_graph(self, pixels: "Value") -> "Value":
        """From `side` × `side` × 3 values up to 255, one row."""
        if self.is_transcribed:
            from wastebench.models.graphs.transformer import Transformer

            return Transformer(self.weights(), self.trained_on).embedding(pixels, self.side)
        from wastebench.models.backbones.in_torch import whole_module
        from wastebench.models.graphs.tracing import traced_on_pixels

        return traced_on_pixels(whole_module(self), pixels, self.side)

    def photo_graph(self, photo: "Value") -> "Value":
        """From a photo of any size, the row that `embed` gives."""
        from wastebench.models.graphs.photos import squeezed

        return self.to_graph(squeezed(photo, self.side)).cast(np.float16).cast(np.float32)

    def parameter_count(self) -> int:
        if self.name not in _parameter_counts:
            if self.is_transcribed:
                sizes = [array.size for array in self.weights().values()]
            else:
                from wastebench.models.backbones.in_torch import whole_module

                sizes = [one.numel() for one in whole_module(self).parameters()]
            _parameter_counts[self.name] = sum(sizes)
        return _parameter_counts[self.name]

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
        missing = [images[rows[0]] for rows in waiting.values()]
        shown = track(self.compute(missing), "Embedding", len(missing))
        for embedding, (content_hash, rows) in zip(shown, waiting.items(), strict=True):
            if not np.abs(embedding).max() < np.finfo(np.float16).max:
                raise WastebenchError(
                    f"{self.name} overflows half precision. Set WASTEBENCH_RUNTIME=cpu-fp32, or "
                    "choose another backbone."
                )
            self._cache.put(content_hash, embedding)
            yield rows, embedding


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
        if backbone in _DINOV2:
            trained_on = _DINOV2_INPUT
        else:
            from wastebench.models.pretrained import input_of

            trained_on = input_of(backbone)
        own_side = WORKING_SIDE if backbone == BACKBONE else trained_on.side
        super().__init__(backbone, trained_on, side or own_side, runtime, backbone in _DINOV2)

    @staticmethod
    def identity(embeddings: np.ndarray) -> np.ndarray:
        """The part of DINOv2-S's that best says whether two photos show one object."""
        return embeddings[:, -2 * _WIDTH : -_WIDTH]

    def weights(self) -> dict[str, np.ndarray]:
        name = self._backbone
        file = fetch(f"timm/{name}", "model.safetensors", kind="model", what=f"{name}'s weights")
        return read_weights(file)

    def module(self) -> "nn.Module":
        from timm.models import VisionTransformer

        from wastebench.models.backbones.in_torch import Tokens
        from wastebench.models.pretrained import create_network

        network = create_network(self._backbone, pretrained=True, classes=0, side=self.side)
        return Tokens(network) if isinstance(network, VisionTransformer) else network
