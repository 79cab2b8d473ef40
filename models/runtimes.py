"""Running a trained network as fast as the hardware allows."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.pixels import ImageRef
from wastebench.models.devices import has_device, usable_gpu
from wastebench.models.inference import Forward, Inference, describe_device
from wastebench.models.linears import Int8Linear, PackedLinear


@dataclass(frozen=True)
class Runtime:
    name: str
    device: str
    dtype: torch.dtype
    batch_size: int
    """Every batch is padded to this, so that an image meets the same kernels in any company."""
    int8: bool = False

    def prepare(self, network: nn.Module) -> nn.Module:
        network = network.eval().requires_grad_(False).to(self.device, self.dtype)
        # Some networks read their layers' weights themselves, and so must keep their layers.
        faster = self._linear() if getattr(network, "calls_its_layers", False) else None
        for module in list(network.modules()):
            # In bf16 on a CPU, two plain matrix products beat the fused attention kernel twofold.
            if self.dtype == torch.bfloat16 and hasattr(module, "fused_attn"):
                module.fused_attn = False  # type: ignore[assignment]
            for name, child in module.named_children():
                if faster and type(child) is nn.Linear:
                    setattr(module, name, faster(child))
        return network

    def _linear(self) -> Callable[[nn.Linear], nn.Module] | None:
        if self.int8:
            return Int8Linear
        is_native = self.name == "cpu-bf16" and torch.cpu.get_capabilities().get("avx512_bf16")
        return PackedLinear if is_native else None

    def describe(self) -> str:
        return f"{describe_device(self.device)}, {self.name.partition('-')[2]}"

    def infer(
        self, forward: Forward, images: Sequence[ImageRef], side: int
    ) -> Iterator[np.ndarray]:
        return Inference(self.device, self.batch_size).rows(forward, images, side)


RUNTIMES = {
    runtime.name: runtime
    for runtime in (
        Runtime("cuda-fp16", "cuda", torch.float16, batch_size=128),
        Runtime("mps-fp16", "mps", torch.float16, batch_size=32),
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
    if gpu := usable_gpu():
        return RUNTIMES[f"{gpu}-fp16"]
    features = torch.cpu.get_capabilities()
    if features.get("avx512_bf16"):
        return RUNTIMES["cpu-bf16"]
    return RUNTIMES["cpu-int8" if features.get("avx512_vnni") else "cpu-fp32"]


def can_run(runtime: Runtime) -> bool:
    return has_device(runtime.device)


def runtime_like(name: str) -> Runtime:
    """The one that a run embedded with. Without its GPU, full precision is the nearest thing."""
    return RUNTIMES[name if can_run(RUNTIMES[name]) else "cpu-fp32"]
