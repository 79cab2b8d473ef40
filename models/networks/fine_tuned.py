"""Fine-tuning a network from timm or torchvision."""

from typing import Any

from pydantic import Field
from torch import nn

from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.network import Network
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.pretrained import TORCHVISION, check_weights, create_network, input_of


class BackboneSettings(NetworkSettings):
    # The newer a1 weights adapt several times more slowly at the usual learning rates.
    backbone: str = "resnet50.tv_in1k"
    pretrained: bool = True


class FineTunedSettings(BackboneSettings):
    dropout: float = Field(0, ge=0, lt=1)


class OnBackbone(Network):
    """A network that is, or starts with, the published one that `backbone` names."""

    def own_side(self) -> int:
        return input_of(self.settings.backbone).side

    def check_ready(self) -> None:
        super().check_ready()
        if self.settings.pretrained:
            check_weights(self.settings.backbone)

    def backbone(self, fresh: bool, classes: int, **options: Any) -> Any:
        name, pretrained = self.settings.backbone, fresh and self.settings.pretrained
        return create_network(
            name, pretrained=pretrained, classes=classes, side=self.side, **options
        )

    def describe(self) -> str:
        start = "pretrained" if self.settings.pretrained else "random"
        return f"{self.summary()} {self.settings.backbone} at {self.side} px, from {start} weights."


class FineTuned(OnBackbone):
    """A fine-tuned network."""

    settings_type = FineTunedSettings

    def build(self, fresh: bool) -> Classifier:
        settings = self.settings
        options = {"drop_rate": settings.dropout} if settings.dropout else {}
        body = self.backbone(fresh, len(self.classes), **options)
        if settings.backbone.startswith(TORCHVISION):
            head = [one for one in body.modules() if isinstance(one, nn.Linear)][-1:]
        else:
            # A distilled network has two.
            found = body.get_classifier()
            head = list(found) if isinstance(found, tuple) else [found]
        return Classifier(input_of(settings.backbone), body, head if settings.pretrained else ())
