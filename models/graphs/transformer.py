"""A vision transformer's embedding as a graph, written straight from its weights.

That takes a tenth of a second, where tracing the network would first import torch and timm.
"""

import math
from collections.abc import Mapping

import numpy as np
from PIL import Image

from wastebench.models.graphs.builder import Value, in_steps, joined
from wastebench.models.inputs import Input, pooled_blocks

_HEAD_WIDTH = 64
# Without VNNI, products are added in pairs in 16 bits. Seven-bit weights cannot overflow there,
# so every processor gets the same sums.
_WEIGHT_STEPS = 63
_LEAST_GELU = -0.17


class Transformer:
    """DINOv2 or SigLIP, with weights named as timm names them."""

    def __init__(self, weights: Mapping[str, np.ndarray], trained_on: Input) -> None:
        self._weights = weights
        self._input = trained_on
        self._width = weights["norm.weight"].size
        self._heads = self._width // _HEAD_WIDTH

    def embedding(self, pixels: Value, side: int) -> Value:
        """From `side` × `side` × 3 values up to 255, the one row that `Tokens` would give."""
        depth = sum(name.endswith(".norm1.weight") for name in self._weights)
        tokens, pooled = self._tokens(pixels, side), list[Value]()
        for number in range(depth):
            # A few channels of the first block are so large that 8 bits would drown the others.
            tokens = self._block(tokens, f"blocks.{number}", rounds=number > 0)
            if number in pooled_blocks(depth):
                pooled += self._pooled(self._norm(tokens, "norm"))
        if "attn_pool.latent" in self._weights:
            pooled.append(self._pooled_by_attention(self._norm(tokens, "norm")))
        return joined(pooled, axis=1)

    def _tokens(self, pixels: Value, side: int) -> Value:
        kernel = self._weights["patch_embed.proj.weight"].transpose(0, 2, 3, 1)
        patch = kernel.shape[1]
        count = side // patch
        whole = pixels.part(0, count * patch, axis=0).part(0, count * patch, axis=1)
        mean, deviation = 255 * np.array([self._input.mean, self._input.deviation], np.float32)
        rows = ((whole - mean) / deviation).reshape(count, patch, count, -1).transpose(0, 2, 1, 3)
        tokens = _product(rows.reshape(count**2, -1), kernel.reshape(self._width, -1), rounds=False)
        places = self._weights["pos_embed"][0]
        grid = _resampled(places[-(math.isqrt(len(places)) ** 2) :], count)
        tokens += grid + self._weights["patch_embed.proj.bias"]
        if "cls_token" not in self._weights:
            return tokens
        first = pixels.graph.value(self._weights["cls_token"][0] + places[:1])
        return joined([first, tokens], axis=0)

    def _block(self, tokens: Value, name: str, *, rounds: bool) -> Value:
        normed = self._norm(tokens, f"{name}.norm1")
        heads = self._by_head(self._linear(normed, f"{name}.attn.qkv", rounds))
        mixed = self._attention(*tokens.graph.nodes(3, "Split", heads, num_outputs=3))
        tokens += self._linear(mixed, f"{name}.attn.proj", rounds, f"{name}.ls1.gamma")
        return tokens + self._mlp(self._norm(tokens, f"{name}.norm2"), name, rounds)

    def _pooled(self, tokens: Value) -> list[Value]:
        if "cls_token" not in self._weights:
            return [tokens.then("ReduceMean", [0])]
        return [tokens.part(0, 1, axis=0), tokens.part(1, axis=0).then("ReduceMean", [0])]

    def _pooled_by_attention(self, tokens: Value) -> Value:
        latent = tokens.graph.value(self._weights["attn_pool.latent"][0])
        query = self._by_head(self._linear(latent, "attn_pool.q", False))
        heads = self._by_head(self._linear(tokens, "attn_pool.kv", True))
        mixed = self._attention(query, *tokens.graph.nodes(2, "Split", heads, num_outputs=2))
        token = self._linear(mixed, "attn_pool.proj", False)
        return token + self._mlp(self._norm(token, "attn_pool.norm"), "attn_pool", False)

    def _by_head(self, tokens: Value) -> Value:
        return tokens.reshape(0, -1, _HEAD_WIDTH).transpose(1, 0, 2)

    def _attention(self, queries: Value, keys: Value, values: Value) -> Value:
        scores = queries @ keys.transpose(0, 2, 1) * _HEAD_WIDTH**-0.5
        # Softmax adds in another order with AVX-512, and rounding to 8 bits would magnify that.
        shares = (scores - scores.then("ReduceMax", [-1])).then("Exp")
        mixed = shares @ values / shares.then("ReduceSum", [-1])
        return mixed.transpose(1, 0, 2).reshape(-1, self._width)

    def _mlp(self, tokens: Value, name: str, rounds: bool) -> Value:
        hidden = self._linear(tokens, f"{name}.mlp.fc1", rounds).then("Gelu")
        # A few tokens are hundreds of times the others here, so each is rounded at its own scale.
        sizes = hidden.then("ReduceMax", [-1]).clip(min=-_LEAST_GELU)
        return self._linear(hidden, f"{name}.mlp.fc2", rounds, f"{name}.ls2.gamma", sizes)

    def _norm(self, tokens: Value, name: str) -> Value:
        scale, shift = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return tokens.then("LayerNormalization", scale, shift, epsilon=1e-6)

    def _linear(
        self,
        tokens: Value,
        name: str,
        rounds: bool,
        gain_name: str = "",
        sizes: Value | None = None,
    ) -> Value:
        weight = self._weights[f"{name}.weight"]
        gain = self._weights.get(gain_name, np.ones(1, np.float32))
        if sizes is None:
            product = _product(tokens, weight, rounds=rounds, gain=gain)
        else:
            evened = tokens * sizes.then("Reciprocal")
            product = _product(evened, weight, rounds=rounds, gain=gain) * sizes
        return product + self._weights[f"{name}.bias"] * gain


def _product(
    tokens: Value, weight: np.ndarray, *, rounds: bool, gain: np.ndarray | float = 1.0
) -> Value:
    """`tokens @ weight.T * gain`. If it `rounds`, an int8 graph multiplies whole numbers."""
    graph = tokens.graph
    if not graph.int8:
        return tokens @ (weight.T * gain)
    if not rounds:
        return tokens @ (graph.value(weight.T.astype(np.float16)).cast(np.float32) * gain)
    steps, scales = in_steps(weight, _WEIGHT_STEPS)
    # The range is that of this image's own tokens, so no image affects another.
    rounded, step, zero = graph.nodes(3, "DynamicQuantizeLinear", tokens)
    return rounded.then("MatMulInteger", steps.T, zero).cast(np.float32) * (step * (scales * gain))


def _resampled(places: np.ndarray, count: int) -> np.ndarray:
    """A square grid's position embeddings for `count` × `count` patches, as timm makes them."""
    old = math.isqrt(len(places))
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    matrix = np.asarray(identity.resize((old, count), Image.Resampling.BICUBIC), np.float64)
    down = matrix @ places.reshape(old, -1)
    return (matrix @ down.reshape(count, old, -1)).reshape(count**2, -1).astype(np.float32)
