"""What the training loop asks of a network."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import nn

from wastebench.models.pretrained import Input, Normalise


class Classifier(nn.Module):
    """From a batch with values from 0 to 1, to logits."""

    has_context: ClassVar[bool] = False
    """Whether training also passes `forward` the unaugmented pixels and each row's parents."""

    def __init__(self, wanted: Input, body: nn.Module, new: Iterable[nn.Module] = ()) -> None:
        """`new` holds the parts of a pretrained network that have not been trained."""
        super().__init__()
        self.normalise, self.body = Normalise(wanted), body
        self.new_parameters = {parameter for module in new for parameter in module.parameters()}
        self.sharpness = nn.Buffer(torch.ones(1))
        self.offsets: torch.Tensor = nn.Buffer(torch.zeros(1))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.body(self.normalise(pixels))
        return logits

    def calibrated(self, pixels: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self(pixels)
        return logits.float() * self.sharpness + self.offsets

    def batch_norms(self) -> list[nn.Module]:
        return [one for one in self.modules() if isinstance(one, nn.modules.batchnorm._BatchNorm)]
