"""Where a network trains, and in what precision."""

import importlib.util
import shutil
import sys
from dataclasses import dataclass

import torch

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import core_count
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.runtimes import Runtime, choose_runtime

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
# Compiling takes a minute or two, which shorter fits would not earn back.
_COMPILE_FROM_IMAGES = 500_000


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str

    @classmethod
    def choose(cls, precision: str) -> "Hardware":
        """Mixed precision only where the hardware has it; elsewhere it is slower than fp32."""
        runtime = choose_runtime()
        if precision == "auto" and runtime.device == "cuda":
            precision = "bf16" if torch.cuda.is_bf16_supported(False) else "fp16"
        elif precision == "auto":
            precision = "bf16" if runtime.dtype == torch.bfloat16 else "fp32"
        elif precision == "fp16" and runtime.device == "cpu":
            raise WastebenchError("precision=fp16 needs a GPU; on a CPU use auto, bf16 or fp32.")
        return cls(runtime.device, precision)

    def autocast(self) -> torch.autocast:
        is_mixed = self.precision != "fp32"
        return torch.autocast(self.device, _DTYPES[self.precision] if is_mixed else None, is_mixed)

    def runtime(self, cpu_batch: int) -> Runtime:
        batch_size = cpu_batch if self.device == "cpu" else 64
        return Runtime(self.device, self.device, torch.float32, batch_size)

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

    def describe(self) -> str:
        if self.device == "cuda":
            return f"{torch.cuda.get_device_name()}, {self.precision}"
        name = "Apple GPU" if self.device == "mps" else f"{torch.get_num_threads()} CPU cores"
        return f"{name}, {self.precision}"
