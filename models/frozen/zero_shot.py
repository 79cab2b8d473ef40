"""Classes from their names alone, with SigLIP."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.taxonomy.published import english_name
from wastebench.models.contract import Adapter, Examples, Settings, as_array
from wastebench.models.registry import register_model
from wastebench.models.runtimes import runtime_like
from wastebench.models.siglip import ENGLISH, MULTILINGUAL, WIDTH, Siglip

_PROMPTS = ("a photo of {}.", "a photo of {} waste.", "a photo of a discarded item: {}.")


class ZeroShotSettings(Settings):
    balance: Literal["none"] = "none"


@register_model("zero-shot")
class ZeroShot(Adapter):
    """SigLIP's match between a photo and the class names. It learns from no photo."""

    settings_type = ZeroShotSettings
    side = 224

    @cached_property
    def _names(self) -> list[str]:
        return [english_name(name).replace("_", " ").lower() for name in self.classes]

    @cached_property
    def _version(self) -> str:
        # The multilingual model is twice the download, so only names that need it get it.
        return ENGLISH if all(name.isascii() for name in self._names) else MULTILINGUAL

    @cached_property
    def _siglip(self) -> Siglip:
        return Siglip(self._version)

    def fit(self, train: Examples, validation: Examples) -> None:
        self.history.hardware = self._siglip.runtime.describe()
        self.read_names()

    def read_names(self) -> None:
        prompts = [prompt.format(name) for name in self._names for prompt in _PROMPTS]
        texts, scale = self._siglip.embed_texts(prompts)
        by_class = unit_rows(texts).reshape(len(self.classes), len(_PROMPTS), -1)
        self._text_embeddings = scale * unit_rows(by_class.mean(axis=1))

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        pictures = unit_rows(self._siglip.embed(images)[:, -WIDTH:])
        return softmax(pictures.astype(np.float64) @ self._text_embeddings.T, axis=1)

    def state(self) -> dict[str, np.ndarray]:
        return {"meanings": self._text_embeddings, "runtime": as_array(self._siglip.runtime.name)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._text_embeddings = state["meanings"]
        self._siglip = Siglip(self._version, runtime_like(state["runtime"].tobytes().decode()))

    def parameter_count(self) -> int:
        return self._siglip.parameter_count()

    def as_module(self) -> nn.Module:
        return nn.Sequential(self._siglip.as_module(), _Match(self._text_embeddings))


class _Match(nn.Module):
    def __init__(self, meanings: np.ndarray) -> None:
        super().__init__()
        self.meanings = nn.Buffer(torch.tensor(meanings))

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        return (nn.functional.normalize(embeddings[:, -WIDTH:]) @ self.meanings.T).softmax(dim=1)
