"""Which device runs networks. Learning that there is no GPU needs no torch, and takes no time."""

import os
import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.process import warning_filter
from wastebench.datasets.progress import console

# What NVIDIA's driver leaves on Linux, on a Jetson, under WSL and on Windows.
_NVIDIA_FILES = (
    "/dev/nvidiactl",
    "/dev/nvmap",
    "/usr/lib/wsl/lib/libcuda.so.1",
    f"{os.environ.get('SYSTEMROOT', 'C:/Windows')}/System32/nvcuda.dll",
)


def choose_device() -> str:
    """The device that WASTEBENCH_RUNTIME starts with, or else a usable GPU, or else "cpu"."""
    asked = os.environ.get("WASTEBENCH_RUNTIME")
    if not asked:
        return usable_gpu() or "cpu"
    device = asked.partition("-")[0]
    if not has_device(device):
        raise WastebenchError(
            f"WASTEBENCH_RUNTIME is '{asked}', and no device '{device}' can be used here. "
            "Unset it, or set it to cpu-fp32."
        )
    return device


def has_device(device: str) -> bool:
    return device == "cpu" or device == usable_gpu()


@cache
def usable_gpu() -> str | None:
    """The GPU's kind, "cuda" or "mps". One that torch cannot use is named once, and passed over."""
    device = _installed_gpu()
    if device is None:
        return None
    try:
        # torch's own warnings about such a card run to many lines.
        with warning_filter("ignore"):
            _try_out(device)
    except (AssertionError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        console.print(f"Using the CPU, since torch cannot use the GPU ({cause}).", style="dim")
        return None
    return device


def _installed_gpu() -> str | None:
    if sys.platform == "darwin":
        return "mps" if platform.machine() == "arm64" else None
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    has_nvidia = any(Path(file).exists() for file in _NVIDIA_FILES)
    # Many laptops have AMD's driver, which only a ROCm build of torch can use, as "cuda".
    has_amd = Path("/dev/kfd").exists() and "rocm" in version("torch")
    return "cuda" if has_nvidia or has_amd else None


def _try_out(device: str) -> None:
    """`is_available` is also true of cards that this build of torch has no kernels for."""
    import torch

    maps = torch.ones(1, 4, 8, 8, device=device)
    rows = torch.nn.functional.conv2d(maps, maps.new_ones(4, 4, 3, 3)).flatten(0, 2)
    (rows @ rows.T).sum().item()
