"""The small network of the patch-shuffling paper."""

from typing import Any, ClassVar

from torch import nn

from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.network import Network
from wastebench.models.inputs import Input
from wastebench.models.registry import register_model

_WIDTHS = (3, 32, 32, 64, 64, 128, 128)


@register_model("patch-cnn")
class PatchCnn(Network):
    """A small network from random weights, trained on images whose patches are shuffled."""

    defaults: ClassVar[dict[str, Any]] = {
        "size": 128,
        "epochs": 60,
        "learning_rate": 1e-3,
        "weight_decay": 0.05,
        "patience": 0,
        # Shuffling every image leaves the network, and its stored statistics, unfit for whole ones.
        "augment": "default+patches:4@0.25",
    }

    def build(self, fresh: bool) -> Classifier:
        layers: list[nn.Module] = []
        for block, width in enumerate(_WIDTHS[1:]):
            layers += [nn.Conv2d(_WIDTHS[block], width, 3, padding=1), nn.ReLU(inplace=True)]
            layers += [nn.BatchNorm2d(width), nn.MaxPool2d(2)]
            layers += [nn.BatchNorm2d(width)] if block < 2 else []
        flat = _WIDTHS[-1] * max(1, self.side // 64) ** 2
        layers += [nn.Flatten(), nn.Linear(flat, 128), nn.ReLU(), nn.Linear(128, 32), nn.ReLU()]
        return Classifier(
            Input(self.side), nn.Sequential(*layers, nn.Linear(32, len(self.classes)))
        )
