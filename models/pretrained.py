"""Networks from timm and torchvision, with their published weights or with none if so asked."""

import difflib
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.hub import damaged, fetch
from wastebench.models.inputs import Input

TORCHVISION = "torchvision/"
_FROM_NOTHING = "or pass --set pretrained=false to start from random weights"


class Normalise(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, spec: Input) -> None:
        super().__init__()
        for name in ("mean", "deviation"):
            values = torch.tensor(getattr(spec, name)).view(-1, 1, 1)
            self.register_buffer(name, values, persistent=False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels - self.mean) / self.deviation


def input_of(name: str) -> Input:
    if name.startswith(TORCHVISION):
        preset = _torchvision_weights(name).transforms()
        return Input(preset.crop_size[0], tuple(preset.mean), tuple(preset.std))
    config = _timm_config(name)
    return Input(config.input_size[-1], tuple(config.mean), tuple(config.std))


def create_network(name: str, *, pretrained: bool, classes: int, side: int, **options: Any) -> Any:
    """With a new last layer, or with none if `classes` is 0."""
    if name.startswith(TORCHVISION):
        return _create_torchvision(name, pretrained, classes)
    import timm

    config = _timm_config(name)
    if config.fixed_input_size:
        options["img_size"] = side
    if pretrained:
        file = {"file": str(_timm_weights(name)), "custom_load": False}
        options["pretrained_cfg_overlay"] = file
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=classes, **options)
    except SafetensorError as error:
        raise damaged(_timm_weights(name)) from error
    except (AssertionError, TypeError, ValueError) as error:
        raise WastebenchError(
            f"timm cannot build {name} for {side} px with these settings ({error})."
        ) from error


def check_weights(name: str) -> None:
    """Have the weights on disk, or say why they cannot be had."""
    if name.startswith(TORCHVISION):
        _torchvision_state(name)
    else:
        _timm_weights(name)


def _timm_config(name: str) -> Any:
    import timm

    # Only registered names: timm would also take a hub repository or a folder, and run its config.
    try:
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:
        config = None
    if config is None:
        known = [*timm.list_models(), *timm.list_pretrained()]
        near = difflib.get_close_matches(name, known, 4)
        cure = f"did you mean {listing(near)}?" if near else "`timm.list_pretrained()` lists them."
        raise WastebenchError(f"timm has no network '{name}'; {cure}")
    return config


def _timm_weights(name: str) -> Any:
    config = _timm_config(name)
    if not config.hf_hub_id:
        raise WastebenchError(
            f"timm has no weights for {name} on Hugging Face. Choose another, {_FROM_NOTHING}."
        )
    file = "open_clip_model" if "open_clip" in (config.hf_hub_filename or "") else "model"
    return fetch(config.hf_hub_id, f"{file}.safetensors", kind="model", what=f"{name}'s weights")


def _torchvision_weights(name: str) -> Any:
    import torchvision

    short = name.removeprefix(TORCHVISION)
    if short not in torchvision.models.list_models(torchvision.models):
        raise WastebenchError(f"torchvision has no classifier '{short}'.")
    return torchvision.models.get_model_weights(short)["DEFAULT"]


def _torchvision_state(name: str) -> Any:
    weights = _torchvision_weights(name)
    try:
        return weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise WastebenchError(
            f"Could not fetch {weights.url}. Connect to the internet once, {_FROM_NOTHING}."
        ) from error


def _create_torchvision(name: str, pretrained: bool, classes: int) -> nn.Module:
    import torchvision

    network = torchvision.models.get_model(name.removeprefix(TORCHVISION))
    if pretrained:
        network.load_state_dict(_torchvision_state(name))
    place, last = [pair for pair in network.named_modules() if isinstance(pair[1], nn.Linear)][-1]
    network.set_submodule(place, nn.Linear(last.in_features, classes) if classes else nn.Identity())
    return network
