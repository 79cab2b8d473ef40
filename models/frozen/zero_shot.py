"""Classes from their names alone, with SigLIP."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.taxonomy.published import english_name
from wastebench.models.contract import Adapter, Examples, Settings
from wastebench.models.registry import register_model
from wastebench.models.siglip import ENGLISH, MULTILINGUAL, WIDTH, Siglip

if TYPE_CHECKING:
    from wastebench.models.graphs.builder import Value

_PROMPTS = ("a photo of {}.", "a photo of {} waste.", "a photo of a discarded item: {}.")


class ZeroShotSettings(Settings):
    balance: Literal["none"] = "none"
    multilingual: bool = False
    """Use SigLIP 2 for names in plain letters too, as they may not be English."""
    bin_contents: dict[str, list[str]] = Field(default_factory=dict)
    """The classes that stand for each bin. `--level major` fills it in."""


@register_model("zero-shot")
class ZeroShot(Adapter):
    """SigLIP's match between a photo and the class names. It learns from no photo."""

    settings_type = ZeroShotSettings
    settings: ZeroShotSettings
    side = 224

    @cached_property
    def _contents(self) -> list[list[str]]:
        """What is looked for, for each answer. A bin's own name, such as "yellow", says little."""
        return [self.settings.bin_contents.get(name) or [name] for name in self.classes]

    @cached_property
    def _names(self) -> list[str]:
        names = (name for contents in self._contents for name in contents)
        return [english_name(name).replace("_", " ").lower() for name in names]

    @cached_property
    def _answer_of_name(self) -> np.ndarray:
        """A matrix that adds up the names' probabilities by answer."""
        return np.repeat(np.eye(len(self.classes)), list(map(len, self._contents)), axis=0)

    @cached_property
    def _version(self) -> str:
        # The multilingual model is twice the download, so only names that need it get it.
        is_english = all(name.isascii() for name in self._names) and not self.settings.multilingual
        return ENGLISH if is_english else MULTILINGUAL

    @cached_property
    def _siglip(self) -> Siglip:
        return Siglip(self._version)

    def fit(self, train: Examples, validation: Examples) -> None:
        self.history.hardware = self._siglip.runtime.describe()
        self.read_names()

    def read_names(self) -> None:
        prompts = [prompt.format(name) for name in self._names for prompt in _PROMPTS]
        texts, scale = self._siglip.embed_texts(prompts)
        by_class = unit_rows(texts).reshape(len(self._names), len(_PROMPTS), -1)
        self._text_embeddings = scale * unit_rows(by_class.mean(axis=1))

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        pictures = unit_rows(self._siglip.embed(images)[:, -WIDTH:])
        by_name = softmax(pictures.astype(np.float64) @ self._text_embeddings.T, axis=1)
        return np.asarray(by_name @ self._answer_of_name)

    def state(self) -> dict[str, np.ndarray]:
        return {"meanings": self._text_embeddings}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._text_embeddings = state["meanings"]

    def parameter_count(self) -> int:
        return self._siglip.parameter_count()

    def to_graph(self, photo: "Value") -> "Value":
        picture = self._siglip.photo_graph(photo).part(-WIDTH, axis=1).unit_rows()
        by_name = (picture @ self._text_embeddings.T.astype(np.float32)).then("Softmax")
        return by_name @ self._answer_of_name.astype(np.float32)
