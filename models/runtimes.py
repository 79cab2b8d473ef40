"""Running a frozen network as fast as the hardware allows."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.progress import in_threads

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Runtime:
    name: str
    device: str
    dtype: torch.dtype
    batch_size: int
    """Every batch is padded to this, so that an image meets the same kernels in any company."""
    int8: bool = False

    def prepare(self, network: nn.Module) -> nn.Module:
        for module in list(network.modules()):
            # In bf16 on a CPU, two plain matrix products beat the fused attention kernel twofold.
            if self.dtype == torch.bfloat16 and hasattr(module, "fused_attn"):
                module.fused_attn = False  # type: ignore[assignment]
            for name, child in module.named_children():
                if self.int8 and type(child) is nn.Linear:
                    setattr(module, name, Int8Linear(child))
        return network.eval().requires_grad_(False).to(self.device, self.dtype)

    def map(self, work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
        """Run `work` on each batch, in order."""
        if self.device != "cpu":
            # A few threads read the next batches while the GPU is busy.
            yield from in_threads(work, batches, threads=4)
            return
        # A batch to a core: nothing waits at barriers, and activations stay in that core's cache.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield from in_threads(work, batches, threads=threads)
        finally:
            torch.set_num_threads(threads)


RUNTIMES = {
    runtime.name: runtime
    for runtime in (
        Runtime("cuda-fp16", "cuda", torch.float16, batch_size=128),
        Runtime("cpu-bf16", "cpu", torch.bfloat16, batch_size=4),
        Runtime("cpu-int8", "cpu", torch.float32, batch_size=4, int8=True),
        Runtime("cpu-fp32", "cpu", torch.float32, batch_size=2),
    )
}


def choose_runtime() -> Runtime:
    """The one that WASTEBENCH_RUNTIME names, or else the fastest that runs natively here."""
    asked = os.environ.get("WASTEBENCH_RUNTIME")
    if asked:
        if asked not in RUNTIMES or not can_run(RUNTIMES[asked]):
            usable = listing(name for name, runtime in RUNTIMES.items() if can_run(runtime))
            raise WastebenchError(f"WASTEBENCH_RUNTIME is '{asked}'; here it can be {usable}.")
        return RUNTIMES[asked]
    if torch.cuda.is_available():
        return RUNTIMES["cuda-fp16"]
    features = torch.cpu.get_capabilities()
    if features.get("avx512_bf16"):
        return RUNTIMES["cpu-bf16"]
    return RUNTIMES["cpu-int8" if features.get("avx512_vnni") else "cpu-fp32"]


def can_run(runtime: Runtime) -> bool:
    return runtime.device == "cpu" or torch.cuda.is_available()


class Int8Linear(nn.Module):
    """A linear layer with 8-bit products.

    Each token is scaled by itself, so it needs no calibration and no image affects another.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, scale = _quantise_rows(layer.weight.detach())
        self.weight, self.scale = weight.T, scale.T
        self.bias = torch.zeros(1) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens, scale = _quantise_rows(inputs.flatten(end_dim=-2))
        products = torch._int_mm(tokens, self.weight).float().mul_(self.scale)
        outputs = torch.addcmul(self.bias, products, scale, out=products)
        return outputs.view(*inputs.shape[:-1], -1)


def _quantise_rows(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scale = rows.abs().amax(dim=1, keepdim=True).clamp_min_(1e-8) / 127
    return (rows / scale).round_().to(torch.int8), scale
