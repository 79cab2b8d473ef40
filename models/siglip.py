"""SigLIP, which embeds photos and text in one space."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import nn

from wastebench.datasets.hub import fetch
from wastebench.datasets.process import errors_only, shared
from wastebench.models.embedding import FrozenNetwork, Tokens
from wastebench.models.pretrained import Input, Normalise, create_network
from wastebench.models.runtimes import Runtime
from wastebench.models.seeding import seeded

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
        super().__init__(f"{version}-tokens", _INPUT.side, runtime)

    def load(self) -> tuple[nn.Module, nn.Module]:
        # timm's transformer runs twice as fast on a CPU as the one that these weights come with.
        with torch.device("meta"):
            network = create_network(
                "vit_base_patch16_siglip_224", pretrained=False, classes=0, side=self.side
            )
        network.load_state_dict(self._in_timm_form(), assign=True)
        return Normalise(_INPUT), Tokens(network)

    def embed_texts(self, texts: Sequence[str]) -> tuple[np.ndarray, float]:
        """A row for each text, and the factor that turns cosines into logits."""
        from transformers import AutoTokenizer, SiglipTextModel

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
        with torch.inference_mode(), safe_open(weights, "pt") as stored:
            rows = model(input_ids=tokens["input_ids"]).pooler_output
            return rows.numpy(), stored.get_tensor("logit_scale").exp().item()

    def _file(self, name: str) -> Path:
        repository = f"google/{self._version}-base-patch16-224"
        return fetch(repository, name, kind="model", what=f"SigLIP's {name}")

    def _in_timm_form(self) -> dict[str, Any]:
        state = {}
        with safe_open(self._file("model.safetensors"), "pt") as stored:
            for key in filter(lambda key: key.startswith("vision_model."), stored.keys()):
                name = key.removeprefix("vision_model.")
                for theirs, ours in _TIMM_NAMES.items():
                    name = name.replace(theirs, ours)
                state[name] = stored.get_tensor(key)
        state["pos_embed"] = state["pos_embed"][None]
        for name in [name for name in state if "q_proj" in name]:
            parts = [state.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
            state[name.replace("q_proj", "qkv")] = torch.cat(parts)
        for kind in ("weight", "bias"):
            joined = state.pop(f"attn_pool.in_proj_{kind}").split([WIDTH, 2 * WIDTH])
            state[f"attn_pool.q.{kind}"], state[f"attn_pool.kv.{kind}"] = joined
        return state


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
