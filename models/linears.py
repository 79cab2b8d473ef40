"""Faster linear layers for frozen networks on a CPU."""

import torch
from torch import nn

_USUAL_ROWS = 400


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not at every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_ROWS)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


class Int8Linear(nn.Module):
    """A linear layer with 8-bit products.

    Each token is scaled by itself, so it needs no calibration and no image affects another.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, scale = _quantise_rows(layer.weight.detach())
        self.weight, self.scale = weight.T, scale.T
        self.bias = torch.zeros(1) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens, scale = _quantise_rows(inputs.flatten(end_dim=-2))
        products = torch._int_mm(tokens, self.weight).float().mul_(self.scale)
        outputs = torch.addcmul(self.bias, products, scale, out=products)
        return outputs.view(*inputs.shape[:-1], -1)


def _quantise_rows(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scale = rows.abs().amax(dim=1, keepdim=True).clamp_min_(1e-8) / 127
    return (rows / scale).round_().to(torch.int8), scale
