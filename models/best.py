"""The most accurate recipe that the hardware can run in reasonable time."""

from typing import Literal

from pydantic import Field

from wastebench.models.contract import Settings
from wastebench.models.ensemble import Ensemble, Member
from wastebench.models.registry import register_model
from wastebench.models.runtimes import choose_runtime

_Name = Literal["base", "large", "fine-tuned"]
_BASE, _LARGE = (f"vit_{size}_patch14_dinov2.lvd142m" for size in ("base", "large"))
_RECIPES = {
    "base": [Member(model=f"frozen:{_BASE}@224+siglip")],
    "large": [Member(model=f"frozen:{_LARGE}@224+siglip")],
    "fine-tuned": [
        Member(model=f"frozen:{_LARGE}@224+siglip", settings={"flips": True}),
        Member(
            model=f"timm:{_BASE}",
            settings={"size": 224, "epochs": 12, "learning_rate": 1.5e-5, "clip": 1, "flips": True},
        ),
    ],
}


def _for_this_machine() -> _Name:
    device = choose_runtime().device
    if device != "cpu":
        return "fine-tuned" if device == "cuda" else "large"
    import torch

    # With VNNI, int8 is between two and three times as fast.
    return "large" if torch.cpu.get_capabilities().get("avx512_vnni") else "base"


class BestSettings(Settings):
    recipe: _Name = Field(default_factory=_for_this_machine)


@register_model("best")
class Best(Ensemble):
    """The most accurate recipe for this machine: large frozen networks, and more on a GPU."""

    settings_type = BestSettings  # type: ignore[assignment]

    def recipes(self) -> list[Member]:
        return _RECIPES[self.settings.recipe]
