"""Where frozen networks run, and in what precision."""

import os
from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.progress import core_count
from wastebench.models.devices import has_device, usable_gpu


@dataclass(frozen=True)
class Runtime:
    device: str
    precision: str
    batch_size: int
    """For torch, which pads each batch to it so that an image always meets the same kernels."""

    @property
    def name(self) -> str:
        return f"{self.device}-{self.precision}"

    def describe(self) -> str:
        if self.device == "cpu":
            return f"{thread_count()} CPU cores, {self.precision}"
        from wastebench.models.inference import describe_device

        return f"{describe_device(self.device)}, {self.precision}"


RUNTIMES = {
    runtime.name: runtime
    for runtime in (
        Runtime("cuda", "fp16", batch_size=128),
        Runtime("mps", "fp16", batch_size=32),
        Runtime("cpu", "int8", batch_size=4),
        Runtime("cpu", "fp32", batch_size=2),
    )
}


def choose_runtime() -> Runtime:
    """The one that WASTEBENCH_RUNTIME names, or else the fastest here."""
    asked = os.environ.get("WASTEBENCH_RUNTIME")
    if not asked:
        return RUNTIMES[f"{gpu}-fp16" if (gpu := usable_gpu()) else "cpu-int8"]
    if asked not in RUNTIMES or not can_run(RUNTIMES[asked]):
        usable = listing(name for name, runtime in RUNTIMES.items() if can_run(runtime))
        raise WastebenchError(
            f"WASTEBENCH_RUNTIME is '{asked}'; here it can be {usable}. On every processor, "
            "cpu-int8 is the fastest."
        )
    return RUNTIMES[asked]


def can_run(runtime: Runtime) -> bool:
    return has_device(runtime.device)


def thread_count() -> int:
    """All the cores, unless they are limited by the variable that torch and Ray also go by."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else core_count()
