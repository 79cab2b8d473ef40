"""What the training loop asks of a network."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import nn

from wastebench.models.inputs import Input
from wastebench.models.pretrained import Normalise


class Classifier(nn.Module):
    """From a batch with values from 0 to 1, to logits.

    Args:
        spec: The size and the normalisation that `body` expects.
        body: From a normalised batch to logits.
        new: The parts of a pretrained `body` that have not been trained, and so learn faster.
    """

    has_context: ClassVar[bool] = False
    """Whether training also passes `forward` the unaugmented pixels and each row's parents."""

    def __init__(self, spec: Input, body: nn.Module, new: Iterable[nn.Module] = ()) -> None:
        super().__init__()
        self.normalise, self.body = Normalise(spec), body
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
