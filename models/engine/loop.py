"""The training loop."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import track
from wastebench.models.engine.batches import Batch, Batches
from wastebench.models.engine.checkpoint import Checkpoint, TrainingState, snapshot
from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.hardware import Hardware
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.forecast import Forecast
from wastebench.models.history import Epoch
from wastebench.models.inference import as_input
from wastebench.models.seeding import seeded

# Fewer images than this give no usable statistics, so the stored ones are used.
_LEAST_TO_NORMALISE = 4
_MOST_SETTLING_STEPS = 100


def train_network(
    network: Classifier,
    batches: Batches,
    settings: NetworkSettings,
    hardware: Hardware,
    *,
    seed: int,
    end_epoch: Callable[[int, float, float, float], Epoch],
    checkpoints: Path | None,
    forecast: Callable[[range], Forecast | None],
) -> TrainingState:
    """Leave `network` as it was after its best epoch on validation items, or else its last.

    `end_epoch` is given the epoch's number, learning rate, loss and accuracy, and validates.
    `forecast` is given the steps that are left to take.
    """
    device, per_epoch = hardware.device, batches.per_epoch
    rate = settings.learning_rate or _usual_rate(network, settings)
    optimizer = _optimizer(network, settings, hardware)
    scaler = torch.GradScaler(device, enabled=hardware.precision == "fp16")
    checkpoint = Checkpoint(checkpoints, network, optimizer, scaler)
    state = checkpoint.load()
    state.totals = state.totals.to(device)
    steps = range(state.step, settings.epochs * per_epoch)
    momenta: dict[Any, Any] = {one: one.momentum for one in network.batch_norms() if one.momentum}
    settling = min(math.ceil(1 / min(momenta.values(), default=math.inf)), _MOST_SETTLING_STEPS)
    settled: Any = network
    if hardware.compiles(settings, settings.epochs * per_epoch * batches.size):
        settled = torch.compile(network, mode="reduce-overhead", dynamic=False)

    def learn(forward: Any, batch: Batch) -> None:
        labels, weights = (one.to(device, non_blocking=one.is_pinned()) for one in batch[-2:])
        inputs = [as_input(batch.pixels, device)]
        if network.has_context:
            inputs += [as_input(batch.plain, device), batch.parents.to(device)]
        with hardware.autocast():
            logits = forward(*inputs).float()
        losses = nn.functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=settings.label_smoothing
        )
        loss = (weights * losses).mean()
        # Summed where they are: reading them would make the CPU wait for the GPU at every step.
        state.totals += torch.stack([loss.detach(), (logits.argmax(1) == labels).float().mean()])
        scaler.scale(loss).backward()
        if settings.clip:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(network.parameters(), settings.clip, foreach=device != "mps")
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    stream = batches.stream(steps, workers=hardware.workers(settings), pinned=device == "cuda")
    clock = forecast(steps)
    for step, batch in zip(steps, track(stream, "Training", steps.stop, steps.start), strict=True):
        if step == steps.start or step % per_epoch == 0:
            _start_training(network, batches.size)
        now = rate * settings.rate_share(step, per_epoch)
        for group in optimizer.param_groups:
            group["lr"] = now * group["boost"]
        if step < settling:
            _average_statistics(momenta, step, settling)
        # Seeding each step, where dropout draws, leaves no random state for a checkpoint to hold.
        with seeded(device, seed, step):
            # A compiled network would be compiled again for each new momentum.
            learn(network if step < settling else settled, batch)
        if clock:
            clock.step_taken()
        state.step = step + 1
        if state.step % per_epoch == 0:
            loss, accuracy = (state.totals / per_epoch).tolist()
            state.totals.zero_()
            if not math.isfinite(loss):
                raise WastebenchError(
                    f"Training diverged at a learning rate of {rate:g}. Set a lower one."
                )
            _record(state, end_epoch(state.step // per_epoch, now, loss, accuracy), network)
            if 0 < settings.patience <= len(state.epochs) - state.kept_epoch:
                break
        checkpoint.save_if_due(state)
    network.load_state_dict(state.kept_weights)
    network.eval()
    return state


def _start_training(network: Classifier, batch_size: int) -> None:
    network.train()
    if batch_size < _LEAST_TO_NORMALISE:
        for layer in network.batch_norms():
            layer.eval()


def _average_statistics(momenta: dict[Any, Any], step: int, settling: int) -> None:
    """A plain mean over the first steps. A moving one would take epochs to forget its start."""
    for layer, usual in momenta.items():
        layer.momentum = usual if step + 1 == settling else max(usual, 1 / (step + 1))


def _record(state: TrainingState, epoch: Epoch, network: Classifier) -> None:
    def merit(one: Epoch) -> tuple[float, float]:
        if one.validation_accuracy is None or one.validation_loss is None:
            return one.number, 0
        return one.validation_accuracy, -one.validation_loss

    state.epochs.append(epoch)
    if max(state.epochs, key=merit) is epoch:
        state.kept_epoch, state.kept_weights = epoch.number, snapshot(network.state_dict())


def _usual_rate(network: Classifier, settings: NetworkSettings) -> float:
    """Pretrained networks without batch normalisation forget what they knew at higher rates."""
    rate = 1e-3 if not network.new_parameters else 3e-4 if network.batch_norms() else 2e-5
    return rate * (30 if settings.optimizer == "sgd" else 1)


def _optimizer(
    network: Classifier, settings: NetworkSettings, hardware: Hardware
) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        boost = settings.head_boost if parameter in network.new_parameters else 1
        decay = settings.weight_decay if parameter.ndim > 1 else 0
        groups.setdefault((boost, decay), []).append(parameter)
    listed = [
        {"params": parameters, "boost": boost, "weight_decay": decay}
        for (boost, decay), parameters in groups.items()
    ]
    fused = hardware.device != "mps"
    if settings.optimizer == "sgd":
        # If fp16's first step overflows, fused SGD skips it and keeps uninitialised momentum.
        fused &= hardware.precision != "fp16"
        return torch.optim.SGD(listed, momentum=settings.momentum, fused=fused or None)
    kind = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return kind(listed, betas=(settings.momentum, 0.999), fused=fused)
