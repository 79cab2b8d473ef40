"""How a network is trained."""

import math
from typing import Literal

from pydantic import Field

from wastebench.models.contract import Augmentation, Settings


class NetworkSettings(Settings):
    size: int | None = Field(None, ge=32, le=1024)
    epochs: int = Field(20, ge=1, le=10_000)
    batch_size: int = Field(32, ge=1, le=8192)
    optimizer: Literal["adam", "adamw", "sgd"] = "adamw"
    learning_rate: float | None = Field(None, gt=0, le=10)
    head_boost: float = Field(10, gt=0)
    """How much faster than the pretrained layers the new ones learn."""
    weight_decay: float = Field(0.01, ge=0)
    momentum: float = Field(0.9, ge=0, lt=1)
    schedule: Literal["cosine", "step", "constant"] = "cosine"
    step_period: int = Field(10, ge=1)
    step_factor: float = Field(0.1, gt=0, le=1)
    warmup: float = Field(0.05, ge=0, lt=1)
    clip: float = Field(0, ge=0)
    label_smoothing: float = Field(0, ge=0, lt=1)
    patience: int = Field(10, ge=0)
    augment: Augmentation = "default"
    more_per_class: int = Field(0, ge=0, le=100_000)
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    compile: bool | None = None
    workers: int | None = Field(None, ge=0, le=256)

    def rate_share(self, step: int, steps_per_epoch: int) -> float:
        """The share of the learning rate at a step. It needs no state, so a resumed fit agrees."""
        total = self.epochs * steps_per_epoch
        warm = int(self.warmup * total)
        share = min(1, (step + 1) / (warm + 1))
        if self.schedule == "cosine":
            return share * (1 + math.cos(math.pi * max(0, step - warm) / (total - warm))) / 2
        if self.schedule == "step":
            return share * self.step_factor ** (step // steps_per_epoch // self.step_period)
        return share
