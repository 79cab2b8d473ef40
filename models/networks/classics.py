"""Two baselines that neither timm nor torchvision has. No weights are published for them."""

from itertools import pairwise

import torch
from pydantic import Field
from torch import nn

from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.network import Network
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.inputs import Input
from wastebench.models.registry import register_model

_FROM_SCRATCH = {"epochs": 100, "patience": 30}
_FRACTAL_WIDTHS = (3, 64, 128, 256, 512, 512)


@register_model("lenet")
class LeNet(Network):
    """LeNet-5 with ReLU and max pooling, from random weights."""

    defaults = _FROM_SCRATCH

    def own_side(self) -> int:
        return 32

    def build(self, fresh: bool) -> Classifier:
        maps = ((self.side - 4) // 2 - 4) // 2
        body = nn.Sequential(
            *(nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(16 * maps**2, 120), nn.ReLU()),
            *(nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, len(self.classes))),
        )
        return Classifier(Input(self.side), body)


class FractalSettings(NetworkSettings):
    columns: int = Field(3, ge=1, le=5)
    drop_path: float = Field(0.15, ge=0, lt=1)


@register_model("fractalnet")
class FractalNet(Network):
    """FractalNet with five blocks and local drop-path, from random weights."""

    settings_type = FractalSettings
    defaults = _FROM_SCRATCH

    def own_side(self) -> int:
        return 32

    def build(self, fresh: bool) -> Classifier:
        widths, layers = _FRACTAL_WIDTHS, []
        for inputs, outputs in pairwise(widths):
            fractal = Fractal(self.settings.columns, inputs, outputs, self.settings.drop_path)
            layers += [fractal, Join(self.settings.drop_path), nn.MaxPool2d(2)]
        head = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], len(self.classes)))
        return Classifier(Input(self.side), nn.Sequential(*layers, *head))


class Fractal(nn.Module):
    """One convolution, beside two fractals of a column fewer in a row. It gives each column."""

    def __init__(self, columns: int, inputs: int, outputs: int, drop: float) -> None:
        super().__init__()
        self.short = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
        )
        self.long = None
        if columns > 1:
            halves = [Fractal(columns - 1, width, outputs, drop) for width in (inputs, outputs)]
            self.long = nn.Sequential(halves[0], Join(drop), halves[1])

    def forward(self, maps: torch.Tensor) -> list[torch.Tensor]:
        return [self.short(maps), *(self.long(maps) if self.long else ())]


class Join(nn.Module):
    """The mean of the columns. In training some are dropped, but never all."""

    def __init__(self, drop: float) -> None:
        super().__init__()
        self.drop = drop

    def forward(self, columns: list[torch.Tensor]) -> torch.Tensor:
        stacked = torch.stack(columns)
        if not self.training:
            return stacked.mean(dim=0)
        draws = torch.rand(len(columns), 1, 1, 1, 1, device=stacked.device)
        kept = ((draws >= self.drop) | (draws == draws.max())).to(stacked.dtype)
        return (stacked * kept).sum(dim=0) / kept.sum()
