"""The same kinds of network with far fewer parameters, for checks that need no published size."""

from contextlib import contextmanager
from unittest.mock import patch

from torch import nn

from wastebench.models.networks import classics, fine_tuned
from wastebench.models.pretrained import create_network

_RESNET = {"layers": (1, 2, 1, 1), "channels": (16, 32, 48, 64)}
_OPTIONS = {
    "resnet50": _RESNET,
    "wide_resnet50_2": _RESNET,
    "seresnet50": _RESNET,
    "vgg16": {"mlp_ratio": 1 / 64},
    "densenet121": {"block_config": (2, 2, 2, 2)},
    "convnextv2_base": {"depths": (1, 1, 2, 1), "dims": (16, 32, 48, 64)},
    "edgenext_small": {"depths": (1, 2, 2, 2)},
    "repvit_m1_1": {"depth": (2, 2, 2, 2), "embed_dim": (16, 32, 48, 64)},
    "mobilenetv2_100": {"depth_multiplier": 0.4},
    "tf_efficientnetv2_s": {"channel_multiplier": 0.25, "depth_multiplier": 0.2},
}


def _create(name, *, pretrained, classes, **options):
    kind = name.partition(".")[0]
    if kind == "mobilenetv4_conv_large":
        name = "mobilenetv4_conv_small"
    options |= _OPTIONS.get(kind, {})
    network = create_network(name, pretrained=pretrained, classes=classes, **options)
    if kind == "resnet18":  # The first two stages, with their published weights.
        network.layer3 = network.layer4 = nn.Identity()
        network.num_features = 128
        network.reset_classifier(classes)
    return network


@contextmanager
def small_networks():
    with (
        patch.object(fine_tuned, "create_network", _create),
        patch.object(classics, "_FRACTAL_WIDTHS", (3, 16, 32, 32, 64, 64)),
    ):
        yield
