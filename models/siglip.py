"""SigLIP, which embeds photos and text in one space."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wastebench.datasets.hub import fetch, read_weights
from wastebench.datasets.process import errors_only, shared
from wastebench.models.embedding import FrozenNetwork
from wastebench.models.inputs import Input
from wastebench.models.runtimes import Runtime

if TYPE_CHECKING:
    from torch import nn

ENGLISH, MULTILINGUAL = "siglip", "siglip2"
WIDTH = 768
_TOKENIZERS = {ENGLISH: "spiece.model", MULTILINGUAL: "tokenizer.json"}
_INPUT = Input(224, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
_TEXT_LENGTH = 64
_TIMM_NAMES = {
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "encoder.layers": "blocks",
    "layer_norm": "norm",
    "self_attn": "attn",
    "out_proj": "proj",
    "post_layernorm": "norm",
    "head.probe": "attn_pool.latent",
    "head.attention": "attn_pool",
    "head.layernorm": "attn_pool.norm",
    "head.mlp": "attn_pool.mlp",
}


class Siglip(FrozenNetwork):
    """The last `WIDTH` values of an embedding are the ones to compare with text."""

    def __init__(self, version: str, runtime: Runtime | None = None) -> None:
        self._version = version
        super().__init__(f"{version}-tokens", _INPUT, _INPUT.side, runtime, is_transcribed=True)

    def weights(self) -> dict[str, np.ndarray]:
        state = {}
        for name, array in read_weights(self._file("model.safetensors"), "vision_model.").items():
            for theirs, ours in _TIMM_NAMES.items():
                name = name.replace(theirs, ours)
            state[name.removeprefix("vision_model.")] = array
        state["pos_embed"] = state["pos_embed"][None]
        for name in [name for name in state if "q_proj" in name]:
            parts = [state.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
            state[name.replace("q_proj", "qkv")] = np.concatenate(parts)
        for kind in ("weight", "bias"):
            parts = np.split(state.pop(f"attn_pool.in_proj_{kind}"), [WIDTH])
            state[f"attn_pool.q.{kind}"], state[f"attn_pool.kv.{kind}"] = parts
        return state

    def module(self) -> "nn.Module":
        import torch

        from wastebench.models.backbones.in_torch import Tokens
        from wastebench.models.pretrained import create_network

        with torch.device("meta"):
            network = create_network(
                "vit_base_patch16_siglip_224", pretrained=False, classes=0, side=self.side
            )
        state = {name: torch.from_numpy(array) for name, array in self.weights().items()}
        network.load_state_dict(state, assign=True)
        return Tokens(network)

    def embed_texts(self, texts: Sequence[str]) -> tuple[np.ndarray, float]:
        """A row for each text, and the factor that turns cosines into logits."""
        import torch
        from transformers import AutoTokenizer, SiglipTextModel

        from wastebench.models.seeding import seeded

        for name in ("tokenizer_config.json", "config.json"):
            self._file(name)
        folder = self._file(_TOKENIZERS[self._version]).parent
        weights = self._file("model.safetensors")
        with errors_only("transformers"), _without_progress_bars(), seeded():
            tokenizer = AutoTokenizer.from_pretrained(folder)
            model = SiglipTextModel.from_pretrained(weights.parent)
        tokens = tokenizer(
            list(texts),
            padding="max_length",
            max_length=_TEXT_LENGTH,
            truncation=True,
            return_tensors="pt",
        )
        with torch.inference_mode():
            rows = model(input_ids=tokens["input_ids"]).pooler_output
        return rows.numpy(), np.exp(read_weights(weights, "logit_scale")["logit_scale"]).item()

    def _file(self, name: str) -> Path:
        repository = f"google/{self._version}-base-patch16-224"
        return fetch(repository, name, kind="model", what=f"SigLIP's {name}")


@shared
def _without_progress_bars() -> ExitStack:
    from huggingface_hub import utils as hub
    from transformers.utils import logging

    # The switch of transformers also throws the hub's.
    undo = ExitStack()
    was_off = hub.are_progress_bars_disabled()
    undo.callback(hub.disable_progress_bars if was_off else hub.enable_progress_bars)
    if logging.is_progress_bar_enabled():
        undo.callback(logging.enable_progress_bar)
    logging.disable_progress_bar()
    return undo
