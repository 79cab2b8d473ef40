"""Suggesting a class from its name alone, with SigLIP."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.hub import fetch
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.taxonomy.published import english_name
from wastebench.models.embedding import FrozenNetwork

_ENGLISH = "google/siglip-base-patch16-224"
_MULTILINGUAL = "google/siglip2-base-patch16-224"
_FILES = {
    _ENGLISH: ("spiece.model", "tokenizer_config.json", "config.json", "model.safetensors"),
    _MULTILINGUAL: ("tokenizer.json", "tokenizer_config.json", "config.json", "model.safetensors"),
}
_PROMPTS = ("a photo of {}.", "a photo of {} waste.", "a photo of a discarded item: {}.")
_TEXT_LENGTH = 64


def zero_shot(images: Sequence[ImageRef], classes: Sequence[str]) -> np.ndarray:
    """Images by classes. The larger, multilingual model is used only if a name needs it."""
    names = [english_name(name).replace("_", " ").lower() for name in classes]
    repository = _ENGLISH if all(name.isascii() for name in names) else _MULTILINGUAL
    model, tokenizer = _load(repository)
    prompts = [prompt.format(name) for name in names for prompt in _PROMPTS]
    tokens = tokenizer(
        prompts, padding="max_length", max_length=_TEXT_LENGTH, truncation=True, return_tensors="pt"
    )
    with torch.inference_mode():
        texts = model.text_model(input_ids=tokens["input_ids"]).pooler_output.numpy()
    meanings = unit_rows(unit_rows(texts).reshape(len(names), len(_PROMPTS), -1).mean(axis=1))
    pictures = unit_rows(_Siglip(repository).embed(images))
    return softmax(model.logit_scale.exp().item() * pictures @ meanings.T, axis=1)


class _Siglip(FrozenNetwork):
    size, side = 768, 224

    def __init__(self, repository: str) -> None:
        self._repository = repository
        super().__init__(repository.rpartition("/")[2])

    def load(self) -> Any:
        return _load(self._repository)[0].vision_model

    def features(self, network: Any, pixels: torch.Tensor) -> torch.Tensor:
        return network(pixel_values=(2 * pixels - 1).to(self.runtime.dtype)).pooler_output


@cache
def _load(repository: str) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    paths = [
        fetch(repository, file, kind="model", what=f"SigLIP's {file}")
        for file in _FILES[repository]
    ]
    model = AutoModel.from_pretrained(paths[-1].parent, attn_implementation="eager")
    return model.eval(), AutoTokenizer.from_pretrained(paths[0].parent)
