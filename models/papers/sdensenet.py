"""A small dense network on PCANet's maps."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import nn

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.models.contract import Examples
from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.network import Network
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.exhibits import Exhibit, Panel
from wastebench.models.inference import as_input, layout
from wastebench.models.inputs import Input
from wastebench.models.papers.pcanet import PcaNet, entropy
from wastebench.models.registry import register_model

_BATCH = 16
# PCANet works on the pixels as they are, and the dense network normalises what it gives.
_UNCHANGED = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


class PcaSettings(NetworkSettings):
    layers: int = Field(2, ge=0, le=2)
    groups: int = Field(16, ge=1, le=128)
    kernel: int = Field(3, ge=3, le=9)
    first_maps: int = Field(9, ge=1, le=32)
    second_maps: int = Field(9, ge=1, le=32)
    region: int = Field(8, ge=3, le=32)
    sample: int = Field(512, ge=1)
    modules: int = Field(4, ge=1, le=6)
    growth: int = Field(32, ge=1, le=512)

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.kernel % 2 == 0 or self.kernel > self.region:
            raise ValueError("kernel must be odd, and no larger than region")
        if max(self.first_maps, self.second_maps) > self.kernel**2:
            raise ValueError("a layer has at most kernel × kernel maps")
        return self


@register_model("pcanet-sdensenet")
class PcaSDenseNet(Network):
    """Two layers of PCA kernels, learnt without labels, and a small dense network on their maps."""

    settings_type = PcaSettings
    defaults: ClassVar[dict[str, Any]] = {
        "size": 96,
        "epochs": 156,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "weight_decay": 0,
        "patience": 0,
        "augment": "pcanet-sdensenet",
    }

    @property
    def pcanet(self) -> PcaNet:
        return self.network.body[0]  # type: ignore[index]

    def build(self, fresh: bool) -> Classifier:
        settings = self.settings
        counts = [settings.first_maps, settings.second_maps][: settings.layers]
        pcanet = PcaNet(
            counts, groups=settings.groups, size=settings.kernel, region=settings.region
        )
        width = 3 + sum(math.prod(counts[: depth + 1]) for depth in range(len(counts)))
        layers: list[nn.Module] = [pcanet, _LaidOut()]
        for number in range(settings.modules):
            layers += [_unit(width, width, 1), nn.AvgPool2d(2)] if number else []
            layers.append(DenseModule(width, settings.growth))
            width += settings.growth
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, len(self.classes))]
        return Classifier(Input(self.side, *_UNCHANGED), nn.Sequential(*layers))

    def prepare(self, train: Examples) -> None:
        images = train.where(spread_sample(train.labels, self.settings.sample, self.seed)).images
        self.pcanet.learn(lambda: self._batches(images), self.seed)

    def map_entropy(self, images: Sequence[ImageRef]) -> list[float]:
        """For each layer, the entropy of its maps in bits: summed, and averaged over `images`."""
        totals = [
            [entropy(maps.flatten(0, 1).cpu().numpy()).sum() for maps in self._maps(pixels)]
            for pixels in self._batches(images)
        ]
        return list((np.sum(totals, axis=0) / len(images)).tolist())

    def exhibits(self, images: Sequence[ImageRef]) -> list[Exhibit]:
        if not self.pcanet.layers:
            return []
        kernels = [
            Panel(_kernel_sheet(layer.kernels.cpu().numpy()), f"Layer {number}")  # type: ignore[operator]
            for number, layer in enumerate(self.pcanet.layers, start=1)
        ]
        rows = []
        for image in images[:2]:
            maps = self._maps(next(self._batches([image])))[0][0].cpu().numpy()
            pictures = (255 * (one / max(one.max(), 1e-9)) ** 0.5 for one in maps)
            shown = [
                Panel(picture.astype(np.uint8), f"{bits:.1f} bits")
                for picture, bits in zip(pictures, entropy(maps), strict=True)
            ]
            rows.append([Panel(image.content_hash), *shown])
        totals = " and ".join(
            f"{bits:.0f} bits in layer {number}"
            for number, bits in enumerate(self.map_entropy(images), start=1)
        )
        return [
            Exhibit(
                "PCA kernels",
                "A column for each group of regions, with its principal components from the top.",
                [kernels],
            ),
            Exhibit(
                "The first layer's maps",
                f"Each with its entropy. A photo's maps sum to about {totals}.",
                rows,
            ),
        ]

    def _maps(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return self.pcanet.maps(pixels, self.settings.layers)[1:]

    def _batches(self, images: Sequence[ImageRef]) -> Iterator[torch.Tensor]:
        for start in range(0, len(images), _BATCH):
            pixels = np.stack(list(map(Pixels(self.side).load, images[start : start + _BATCH])))
            yield as_input(torch.from_numpy(pixels), self.device)


class DenseModule(nn.Module):
    def __init__(self, width: int, growth: int) -> None:
        super().__init__()
        self.units = nn.Sequential(_unit(width, 2 * growth, 1), _unit(2 * growth, growth, 3))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        new = self.units(maps)
        return torch.cat([maps.to(new.dtype), new], dim=1)


class _LaidOut(nn.Module):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        device = maps.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        return maps.to(dtype=dtype).contiguous(memory_format=layout(device))


def _unit(inputs: int, outputs: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    return nn.Sequential(nn.BatchNorm2d(inputs), convolution, nn.LeakyReLU(inplace=True))


def _kernel_sheet(kernels: np.ndarray) -> np.ndarray:
    """Mid grey is zero."""
    shades = (127.5 + 127.5 * kernels / np.abs(kernels).max().clip(min=1e-9)).astype(np.uint8)
    framed = np.pad(
        shades.repeat(8, 2).repeat(8, 3), [(0, 0), (0, 0), (2, 2), (2, 2)], constant_values=255
    )
    return np.block([list(row) for row in framed.swapaxes(0, 1)])
