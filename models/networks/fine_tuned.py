"""Fine-tuning a network from timm or torchvision."""

from typing import Any

from pydantic import Field
from torch import nn

from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.network import Network
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.pretrained import TORCHVISION, check_weights, create_network, input_of
from wastebench.models.registry import register_model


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


@register_model("timm:NAME")
@register_model("resnet50", backbone="resnet50.tv_in1k")
@register_model("densenet121", backbone="densenet121.ra_in1k")
@register_model("mobilenetv2", backbone="mobilenetv2_100.ra_in1k")
@register_model("vgg16", backbone="vgg16.tv_in1k")
@register_model("alexnet", backbone="torchvision/alexnet")
@register_model("wide-resnet", backbone="wide_resnet50_2.racm_in1k")
@register_model("senet", backbone="seresnet50.ra2_in1k")
@register_model("repvit", backbone="repvit_m1_1.dist_450e_in1k")
@register_model("shufflenet", backbone="torchvision/shufflenet_v2_x1_0")
@register_model("edgenext", backbone="edgenext_small.usi_in1k")
@register_model("convnextv2", backbone="convnextv2_base.fcmae_ft_in22k_in1k")
@register_model("mobilenetv4-l", backbone="mobilenetv4_conv_large.e500_r256_in1k")
@register_model("efficientnetv2", backbone="tf_efficientnetv2_s.in21k_ft_in1k")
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
