"""EfficientNetV2 with channel-efficient attention and DP-SAFM.

Both start as the identity on the pretrained network, so that its weights keep their meaning.
"""

from typing import Any, ClassVar, Literal

import torch
from pydantic import model_validator
from torch import nn

from wastebench.models.engine.classifier import Classifier
from wastebench.models.inference import layout
from wastebench.models.networks.fine_tuned import BackboneSettings, OnBackbone
from wastebench.models.pretrained import input_of
from wastebench.models.registry import register_model

_FUSED_STAGES = 3


class CeSettings(BackboneSettings):
    backbone: str = "tf_efficientnetv2_l.in21k_ft_in1k"
    variant: Literal["s", "m", "l"] = "l"
    ce: bool = True
    safm: bool = True

    @model_validator(mode="before")
    @classmethod
    def _backbone_follows_variant(cls, given: dict[str, Any]) -> dict[str, Any]:
        variant = str(given.get("variant", "l")).lower()
        backbone = f"tf_efficientnetv2_{variant}.in21k_ft_in1k"
        if given.get("backbone", backbone) != backbone:
            raise ValueError("the backbone follows from variant, which is s, m or l")
        return given | {"variant": variant, "backbone": backbone}


@register_model("ce-efficientnetv2")
class CeEfficientNet(OnBackbone):
    """EfficientNetV2 with attention on pooled means and maxima, and multi-scale modulation."""

    settings_type = CeSettings
    defaults: ClassVar[dict[str, Any]] = {
        "size": 224,
        "epochs": 50,
        "learning_rate": 2e-4,
        "head_boost": 1,
        "patience": 0,
        "augment": "ce-efficientnetv2",
        "more_per_class": 100,
    }

    def build(self, fresh: bool) -> Classifier:
        body = self.backbone(fresh, len(self.classes))
        for number, stage in enumerate(body.blocks):
            for place, block in enumerate(stage):
                if number >= _FUSED_STAGES and self.settings.ce:
                    block.se = CeAttention(block.se)
                elif number < _FUSED_STAGES and self.settings.safm:
                    width = (block.conv_pwl if number else block.conv).out_channels
                    stage[place] = nn.Sequential(block, DpSafm(width))
        # timm scales this layer by its outputs, which for a few classes gives huge first logits.
        nn.init.normal_(body.classifier.weight, std=0.01)
        return Classifier(input_of(self.settings.backbone), body, [body.classifier])


class CeAttention(nn.Module):
    """F · sigmoid(conv(MLP(mean F) + a · MLP(max F))), on the MLP of a squeeze-and-excite block."""

    def __init__(self, excite: Any) -> None:
        super().__init__()
        self.mlp = nn.Sequential(excite.conv_reduce, excite.act1, excite.conv_expand)
        self.max_weight = nn.Parameter(torch.zeros(1))
        self.across_channels = nn.Parameter(torch.tensor([0.0, 1, 0]))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        # Pooling remembers where each maximum was, which `amax` would search for again backwards.
        peaks = nn.functional.max_pool2d(maps, maps.shape[2:])
        pooled = torch.cat([maps.mean((2, 3), keepdim=True), peaks])
        by_mean, by_max = self.mlp(pooled).flatten(1).float().chunk(2)
        padded = nn.functional.pad(by_mean + self.max_weight * by_max, (1, 1))
        before, own, after = self.across_channels
        mixed = before * padded[:, :-2] + own * padded[:, 1:-1] + after * padded[:, 2:]
        gated: torch.Tensor = maps * mixed.sigmoid().to(maps.dtype)[:, :, None, None]
        return gated


class DpSafm(nn.Module):
    """X + X · GELU(1×1 of four quarters of X, of which three are filtered at coarser scales)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        part = width // 4
        self.filters = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(part, part, 3, padding=1, groups=part), nn.Conv2d(part, part, 1)
            )
            for _ in range(3)
        )
        self.mix = nn.Conv2d(width, width, 1)
        for parameter in self.mix.parameters():
            nn.init.zeros_(parameter)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        whole, *quarters = (
            part.contiguous(memory_format=layout(maps.device.type)) for part in maps.chunk(4, dim=1)
        )
        scales = [whole]
        for step, quarter, separable in zip((2, 4, 8), quarters, self.filters, strict=True):
            coarse = separable(nn.functional.max_pool2d(quarter, step, ceil_mode=True))
            scales.append(nn.functional.interpolate(coarse, maps.shape[2:], mode="nearest"))
        return torch.addcmul(maps, maps, nn.functional.gelu(self.mix(torch.cat(scales, dim=1))))
