"""A frozen network in torch: on a GPU, or where `Transformer` cannot write its graph."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from wastebench.datasets.pixels import ImageRef
from wastebench.models.inference import DTYPES, Inference
from wastebench.models.inputs import pooled_blocks
from wastebench.models.pretrained import Normalise
from wastebench.models.seeding import seeded

if TYPE_CHECKING:
    from wastebench.models.embedding import FrozenNetwork

_prepared: dict[str, nn.Sequential] = {}


def rows_in_torch(network: "FrozenNetwork", images: Sequence[ImageRef]) -> Iterator[np.ndarray]:
    runtime = network.runtime
    dtype = DTYPES[runtime.precision]
    if network.name not in _prepared:
        module = whole_module(network).to(runtime.device)
        for layer in module[1].to(dtype).modules():
            # In bf16 on a CPU, two plain matrix products beat the fused attention kernel twofold.
            if dtype == torch.bfloat16 and hasattr(layer, "fused_attn"):
                layer.fused_attn = False  # type: ignore[assignment]
        _prepared[network.name] = module
    normalise, body = _prepared[network.name]
    inference = Inference(runtime.device, runtime.batch_size)
    return inference.rows_here(lambda batch: body(normalise(batch).to(dtype)), images, network.side)


def whole_module(network: "FrozenNetwork") -> nn.Sequential:
    """For a batch with values from 0 to 1."""
    # A network draws random weights before it loads its own.
    with seeded():
        module = nn.Sequential(Normalise(network.trained_on), network.module())
    return module.eval().requires_grad_(False)


class Tokens(nn.Module):
    """The class token and the mean patch token of three of a transformer's blocks, end to end.

    A network that pools by attention adds what it pools.
    """

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        network = self.transformer
        last, blocks = network.forward_intermediates(
            inputs,
            indices=pooled_blocks(len(network.blocks)),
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
