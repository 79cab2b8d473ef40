"""All that a fit needs to go on, in one file that is replaced whole."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from wastebench.datasets.home import replacing
from wastebench.models.contract import prefixed, unprefixed
from wastebench.models.history import Epoch

_LEAST_SECONDS = 2
_MOST_TIME_SHARE = 0.02


@dataclass
class TrainingState:
    step: int = 0
    epochs: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    kept_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    totals: torch.Tensor = field(default_factory=lambda: torch.zeros(2))
    """The loss and the accuracy of this epoch's batches so far, summed."""


class Checkpoint:
    def __init__(
        self,
        folder: Path | None,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        scaler: torch.GradScaler,
    ) -> None:
        self._path = folder and folder / "checkpoint.safetensors"
        self._network, self._optimizer, self._scaler = network, optimizer, scaler
        self._parameters = [one for group in optimizer.param_groups for one in group["params"]]
        self._due = time.monotonic() + _LEAST_SECONDS

    def save_if_due(self, state: TrainingState) -> None:
        """As often as it can be at a fiftieth of the time."""
        started = time.monotonic()
        if self._path is None or started < self._due:
            return
        tensors = {
            **prefixed("network", self._network.state_dict()),
            **prefixed("kept", state.kept_weights),
            "totals": state.totals,
        }
        for number, parameter in enumerate(self._parameters):
            tensors |= prefixed(f"optimizer.{number}", self._optimizer.state.get(parameter, {}))
        facts = {
            "step": state.step,
            "epochs": list(map(asdict, state.epochs)),
            "kept_epoch": state.kept_epoch,
            "scaler": self._scaler.state_dict(),
        }
        with replacing(self._path) as draft:
            save_file(snapshot(tensors), draft, {"facts": json.dumps(facts)})
        now = time.monotonic()
        self._due = now + max(_LEAST_SECONDS, (now - started) / _MOST_TIME_SHARE)

    def load(self) -> TrainingState:
        """Put the network and optimizer back. With no sound file, a fit starts over."""
        if self._path is None:
            return TrainingState()
        try:
            with safe_open(self._path, "pt") as stored:
                facts = json.loads(stored.metadata()["facts"])
                tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
        except (OSError, SafetensorError):
            return TrainingState()
        self._network.load_state_dict(unprefixed("network", tensors))
        for number, parameter in enumerate(self._parameters):
            for name, value in unprefixed(f"optimizer.{number}", tensors).items():
                # Fused optimizers walk memory, so moments must be laid out as their parameter is.
                self._optimizer.state[parameter][name] = (
                    value.to(parameter.device)
                    if name == "step"
                    else torch.empty_like(parameter).copy_(value)
                )
        # A fit that began in bf16 or fp32, on another machine perhaps, had no scale.
        if facts["scaler"]:
            self._scaler.load_state_dict(facts["scaler"])
        epochs = [Epoch(**epoch) for epoch in facts["epochs"]]
        kept = unprefixed("kept", tensors)
        return TrainingState(facts["step"], epochs, facts["kept_epoch"], kept, tensors["totals"])


def snapshot(tensors: dict[str, Any]) -> dict[str, torch.Tensor]:
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
