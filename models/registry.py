"""Finding a model by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.models.contract import Adapter, Settings

DEFAULT_MODEL = "probe"
ENSEMBLE = "ensemble"
_GROUP = "wastebench.models"
_PROBE = "frozen.probe:Probe"
_FINE_TUNED = "networks.fine_tuned:FineTuned"
_FAMILIES = {"timm": _FINE_TUNED, "frozen": _PROBE}
_BUILT_IN = {
    DEFAULT_MODEL: _PROBE,
    "best": "best:Best",
    "zero-shot": "frozen.zero_shot:ZeroShot",
    ENSEMBLE: "ensemble:Ensemble",
    "graph-fusion": "papers.graph_fusion:GraphFusion",
    "pcanet-sdensenet": "papers.sdensenet:PcaSDenseNet",
    "ce-efficientnetv2": "papers.ce_efficientnet:CeEfficientNet",
    "patch-cnn": "papers.patch_cnn:PatchCnn",
    "inception-v3": "papers.inception:Inception",
    "lenet": "networks.classics:LeNet",
    "fractalnet": "networks.classics:FractalNet",
}
BASELINES = {
    "resnet50": "resnet50.tv_in1k",
    "densenet121": "densenet121.ra_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "vgg16": "vgg16.tv_in1k",
    "alexnet": "torchvision/alexnet",
    "wide-resnet": "wide_resnet50_2.racm_in1k",
    "senet": "seresnet50.ra2_in1k",
    "repvit": "repvit_m1_1.dist_450e_in1k",
    "shufflenet": "torchvision/shufflenet_v2_x1_0",
    "edgenext": "edgenext_small.usi_in1k",
    "convnextv2": "convnextv2_base.fcmae_ft_in22k_in1k",
    "mobilenetv4-l": "mobilenetv4_conv_large.e500_r256_in1k",
    "efficientnetv2": "tf_efficientnetv2_s.in21k_ft_in1k",
}


@dataclass(frozen=True)
class Recipe:
    """A model's class, and the settings that its name stands for."""

    name: str
    adapter: type[Adapter]
    presets: dict[str, Any] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return self.adapter.__module__.startswith("wastebench.")

    def read_settings(self, given: Mapping[str, Any] | None) -> Settings:
        return self.adapter.read_settings({**self.presets, **(given or {})})

    def create(
        self, classes: Sequence[str], seed: int = 0, settings: Mapping[str, Any] | None = None
    ) -> Adapter:
        return self.adapter(classes, seed=seed, settings={**self.presets, **(settings or {})})


def known_models() -> list[str]:
    return [*_BUILT_IN, *BASELINES, *_plugins()]


def imports_by_path(name: str) -> bool:
    """Whether finding the model would import a module that nobody installed as a plugin."""
    family, colon, _ = name.partition(":")
    return bool(colon) and family not in _FAMILIES and name not in _plugins().values()


def find_model(typed: str) -> Recipe:
    family, _, backbone = typed.partition(":")
    if family in _FAMILIES and backbone:
        return Recipe(typed, _ours(_FAMILIES[family]), {"backbone": backbone})
    known = known_models()
    name = typed if typed in known else {_letters(one): one for one in known}.get(_letters(typed))
    if ":" in typed:
        return Recipe(typed, _load(typed, typed))
    if name is None:
        raise WastebenchError(
            f"There is no model '{typed}'; choose from {listing(known, 40)}, or give timm:NAME, "
            "frozen:NAME or module:Class."
        )
    if name in BASELINES:
        return Recipe(name, _ours(_FINE_TUNED), {"backbone": BASELINES[name]})
    return Recipe(
        name, _ours(_BUILT_IN[name]) if name in _BUILT_IN else _load(name, _plugins()[name])
    )


def _letters(name: str) -> str:
    """So that "ResNet-50" finds resnet50."""
    return re.sub(r"[\s_-]", "", name.casefold())


def _plugins() -> dict[str, str]:
    """Each plugin's name and its `module:Class`. A plugin cannot replace a built-in model."""
    found = {point.name: point.value for point in entry_points(group=_GROUP)}
    return {
        name: found[name] for name in sorted(found.keys() - _BUILT_IN.keys() - BASELINES.keys())
    }


def _ours(place: str) -> type[Adapter]:
    return _load(place, f"wastebench.models.{place}")


def _load(name: str, place: str) -> type[Adapter]:
    try:
        model = EntryPoint(name, place, _GROUP).load()
    except (ImportError, AttributeError, ValueError) as error:
        raise WastebenchError(
            f"The model '{name}' cannot be loaded ({error}); is it installed or on PYTHONPATH?"
        ) from error
    if not (isinstance(model, type) and issubclass(model, Adapter)):
        raise WastebenchError(f"'{name}' must be a subclass of wastebench.models.contract.Adapter.")
    return model
