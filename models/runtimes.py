"""Running a trained network as fast as the hardware allows."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import in_threads
from wastebench.models import parallel
from wastebench.models.linears import Int8Linear, PackedLinear

T = TypeVar("T")
R = TypeVar("R")

_LEAST_SHARE = 16
_setting_threads = threading.Lock()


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
        if self.device == "cuda":
            machine = torch.cuda.get_device_name()
        else:
            machine = (
                "Apple GPU" if self.device == "mps" else f"{torch.get_num_threads()} CPU cores"
            )
        return f"{machine}, {self.name.partition('-')[2]}"

    def infer(
        self, forward: Callable[[torch.Tensor], torch.Tensor], images: Sequence[ImageRef], side: int
    ) -> Iterator[np.ndarray]:
        """`forward`'s row for each image. It is given batches with values from 0 to 1.

        On a cluster it is sent to the workers, and so must hold nothing but a network.
        """
        if not parallel.slots() or len(images) <= _LEAST_SHARE:
            yield from self.infer_here(forward, images, side)
            return
        share = min(max(len(images) // (4 * parallel.slots()), _LEAST_SHARE), 128 * self.batch_size)

        def rows_of(some: Sequence[ImageRef]) -> np.ndarray:
            return np.array(list(self.infer_here(forward, some, side)))

        shares = (images[at : at + share] for at in range(0, len(images), share))
        for rows in parallel.spread(rows_of, shares):
            yield from rows

    def infer_here(
        self, forward: Callable[[torch.Tensor], torch.Tensor], images: Sequence[ImageRef], side: int
    ) -> Iterator[np.ndarray]:
        pixels, step = Pixels(side), self.batch_size

        @torch.inference_mode()
        def run(batch: Sequence[ImageRef]) -> np.ndarray:
            padded = np.zeros((step, side, side, 3), np.uint8)
            for row, image in enumerate(batch):
                padded[row] = pixels.load(image)
            outputs = forward(as_input(torch.from_numpy(padded), self.device))
            return outputs[: len(batch)].float().cpu().numpy()

        for rows in self._map(run, (images[at : at + step] for at in range(0, len(images), step))):
            yield from rows

    def _map(self, work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
        if self.device != "cpu":
            # A few threads read the next batches while the GPU is busy. MPS allows only one.
            return in_threads(work, batches, threads=4 if self.device == "cuda" else 1)
        # A batch to a core: nothing waits at barriers, and activations stay in that core's cache.
        with _setting_threads:
            threads = torch.get_num_threads()
        return in_threads(work, batches, threads=threads, initializer=_use_one_core)


def _use_one_core() -> None:
    """In this thread alone. torch would start later threads at the same count, so that is reset."""
    with _setting_threads:
        reset = threading.Thread(target=torch.set_num_threads, args=[torch.get_num_threads()])
        torch.set_num_threads(1)
        reset.start()
        reset.join()


def as_input(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """A batch of bytes, sent to the device as it is, and there made channels-last from 0 to 1."""
    return pixels.to(device, non_blocking=pixels.is_pinned()).permute(0, 3, 1, 2) / 255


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
    for name in ("cuda-fp16", "mps-fp16"):
        if can_run(RUNTIMES[name]):
            return RUNTIMES[name]
    features = torch.cpu.get_capabilities()
    if features.get("avx512_bf16"):
        return RUNTIMES["cpu-bf16"]
    return RUNTIMES["cpu-int8" if features.get("avx512_vnni") else "cpu-fp32"]


def can_run(runtime: Runtime) -> bool:
    return bool(getattr(torch, runtime.device).is_available())


def runtime_like(name: str) -> Runtime:
    """The one that a run embedded with. Without its GPU, full precision is the nearest thing."""
    return RUNTIMES[name if can_run(RUNTIMES[name]) else "cpu-fp32"]
