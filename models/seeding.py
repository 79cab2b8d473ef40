"""Drawing from torch's random state, which the calling program and all its threads share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_drawing = threading.RLock()


@contextmanager
def seeded(device: str = "cpu", *key: int) -> Iterator[None]:
    """Draw numbers that follow from `key` alone, and put the state back. Threads take turns."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    devices = [] if device == "cpu" else [torch.cuda.current_device() if device == "cuda" else 0]
    with _drawing, torch.random.fork_rng(devices, device_type=device):
        torch.default_generator.manual_seed(seed)
        if device != "cpu":
            getattr(torch, device).manual_seed(seed)
        yield
