"""Where a network trains, and in what precision."""

import ctypes
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import torch

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.process import is_claimed, shared
from wastebench.datasets.progress import core_count
from wastebench.models.devices import choose_device
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.inference import (
    DTYPES,
    Inference,
    describe_device,
    fastest_cpu_precision,
    is_out_of_memory,
    true_fp32,
)

# Compiling takes a minute or two, which shorter fits would not earn back.
_COMPILE_FROM_IMAGES = 500_000
# glibc's options, and the values that it settles on by itself.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_USUAL_MALLOC = {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 32 << 20, _MMAP_MAX: 65_536}


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str

    @classmethod
    def choose(cls, precision: str) -> "Hardware":
        """Mixed precision only where the hardware has it; elsewhere it is slower than fp32."""
        device = choose_device()
        if precision == "auto" and device == "cuda":
            precision = "bf16" if torch.cuda.is_bf16_supported(False) else "fp16"
        elif precision == "auto":
            precision = "bf16" if device == "cpu" and _cpu_prefers_bf16() else "fp32"
        elif precision == "fp16" and device == "cpu":
            raise WastebenchError("precision=fp16 needs a GPU; on a CPU use auto, bf16 or fp32.")
        return cls(device, precision)

    def describe(self) -> str:
        return f"{describe_device(self.device)}, {self.precision}"

    @contextmanager
    def tuned(self) -> Iterator[None]:
        """Set up for many steps of one shape."""
        if self.device == "cpu":
            # glibc never again adapts its thresholds once one is set, so the process must be ours.
            can_keep = is_claimed() and platform.libc_ver()[0] == "glibc"
            with _keeping_freed_memory() if can_keep else nullcontext():
                yield
            return
        try:
            with _benchmarking_cudnn(), true_fp32(self.device):
                yield
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise WastebenchError(
                "The GPU ran out of memory. Lower --set batch_size or --set size."
            ) from error

    def autocast(self) -> torch.autocast:
        is_mixed = self.precision != "fp32"
        return torch.autocast(self.device, DTYPES[self.precision] if is_mixed else None, is_mixed)

    def inference(self, cpu_batch: int, most: int) -> Inference:
        """A GPU is given no more images at once than the `most` that it had in training."""
        return Inference(self.device, cpu_batch if self.device == "cpu" else most, pads=False)

    def workers(self, settings: NetworkSettings) -> int:
        """Processes that augment. A CPU needs its cores for the network, and one thread does."""
        if sys.platform != "linux":
            return 0
        if settings.workers is not None:
            return settings.workers
        return min(core_count() - 1, 14) if self.device == "cuda" else 0

    def compiles(self, settings: NetworkSettings, images: int) -> bool:
        if settings.compile is not None:
            return settings.compile
        return (
            self.device == "cuda"
            and images >= _COMPILE_FROM_IMAGES
            and torch.cuda.get_device_capability() >= (8, 0)
            and bool(importlib.util.find_spec("triton") and shutil.which("cc"))
        )


def _cpu_prefers_bf16() -> bool:
    is_native = fastest_cpu_precision() == "bf16"
    return is_native and os.environ.get("WASTEBENCH_RUNTIME") != "cpu-fp32"


@shared
@contextmanager
def _benchmarking_cudnn() -> Iterator[None]:
    found, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = found


@shared
@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """Left alone, glibc unmaps each large tensor, and a third of a step goes on page faults."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        for option, value in _USUAL_MALLOC.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)
