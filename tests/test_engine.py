"""The training loop, with no database."""

import itertools
import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from helpers import MATERIALS, fitted
from small_networks import small_networks
from wastebench import WastebenchError
from wastebench.models import forecast, pretrained
from wastebench.models.engine import checkpoint, loop
from wastebench.models.engine.hardware import Hardware
from wastebench.models.engine.packing import Packed
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.registry import find_model, known_models
from wastebench.models.training import carve_validation, fit_model, train_over_split

RESNET = "timm:resnet18.a1_in1k"


def same_weights(first, second):
    first, second = first.state(), second.state()
    return all(np.array_equal(first[name], second[name]) for name in first)


def accuracy(model, items):
    return (model.probabilities(items.images).argmax(axis=1) == items.labels).mean()


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "sgd"])
def test_a_pretrained_network_learns_with_each_optimizer(examples, optimizer):
    model = fitted(RESNET, *examples, size=96, epochs=5, batch_size=11, optimizer=optimizer, clip=5)
    assert accuracy(model, examples[1]) > 0.8
    assert model.history.epochs[-1].train_loss < model.history.epochs[0].train_loss


def test_a_network_starts_from_the_published_weights_at_their_own_input():
    model = find_model(RESNET).create(MATERIALS)
    published = load_file(pretrained._timm_weights("resnet18.a1_in1k"))
    assert torch.equal(model.build(fresh=True).body.conv1.weight, published["conv1.weight"])
    inception = find_model("timm:inception_v3.tf_in1k").create(MATERIALS)
    assert (model.side, inception.side) == (224, 299)
    assert inception.build(fresh=False).normalise.mean.flatten().tolist() == [0.5] * 3


def test_the_gpu_recipe_of_best_builds_its_transformer_at_its_size():
    frozen, tuned = find_model("best").create(MATERIALS, 0, {"recipe": "fine-tuned"}).members
    assert (frozen.side, tuned.side, tuned.settings.flips) == (224, 224, True)
    assert tuned.build(fresh=True)(torch.zeros(1, 3, 224, 224)).shape == (1, 3)


def test_missing_weights_are_an_error_and_never_random(monkeypatch, tmp_path, examples):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for model, message in [
        ("timm:resnet10t.c3_in1k", "Could not fetch"),
        ("timm:resnet200.untrained", "no weights"),
        ("timm:resnet81", "did you mean resnet18"),
        ("timm:hf-hub:someone/else", "no network"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            fitted(model, *examples, epochs=1)


def test_each_baseline_names_published_weights():
    backbones = [one["backbone"] for name in known_models() if (one := find_model(name).presets)]
    assert len(backbones) >= 13
    for backbone in backbones:
        if backbone.startswith(pretrained.TORCHVISION):
            assert pretrained._torchvision_weights(backbone).url
        else:
            assert pretrained._timm_config(backbone).hf_hub_id == f"timm/{backbone}"


@pytest.mark.parametrize(("count", "batch_size"), [(65, 64), (10, 64), (6, 1)])
@small_networks()
def test_awkward_batch_sizes_train(examples, count, batch_size):
    train = examples[0].where(np.arange(count))
    model = fitted(RESNET, train, examples[1], size=32, epochs=2, batch_size=batch_size)
    assert np.isfinite([epoch.train_loss for epoch in model.history.epochs]).all()
    assert not torch.equal(model.network.body.conv1.weight, model.build(True).body.conv1.weight)


@small_networks()
def test_a_seed_gives_one_model_with_or_without_workers(examples):
    before = torch.get_rng_state()
    first, forked, other = (
        fitted("fractalnet", *examples, seed=seed, epochs=1, columns=2, workers=workers)
        for seed, workers in ((1, 0), (1, 2), (2, 0))
    )
    assert same_weights(first, forked)
    assert not same_weights(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
@small_networks()
def test_a_fit_stopped_at_any_step_ends_as_the_unbroken_one(
    examples, tmp_path, monkeypatch, optimizer
):
    settings = {"size": 32, "epochs": 3, "dropout": 0.3, "optimizer": optimizer, "balance": "smote"}
    unbroken = fitted(RESNET, *examples, **settings)
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_MOST_TIME_SHARE", 1e9)
    stops, taken, seeded = [2, 3, 7], [], loop.seeded

    def stopping(device, seed, *step):
        if stops and step == (stops[0],):
            stops.pop(0)
            raise KeyboardInterrupt
        taken.extend(step)
        return seeded(device, seed, *step)

    monkeypatch.setattr(loop, "seeded", stopping)
    for _ in range(4):
        model = find_model(RESNET).create(MATERIALS, 0, settings)
        model.checkpoints = tmp_path
        try:
            fit_model(model, *examples)
        except KeyboardInterrupt:
            continue
    assert taken == list(range(9))
    assert same_weights(model, unbroken)
    assert model.history == unbroken.history


def test_training_stops_early_and_keeps_the_best_epoch(examples):
    train, validation = examples
    misled = type(validation)(validation.images, (validation.labels + 1) % 3, validation.groups)
    model = fitted("lenet", train, misled, epochs=60, patience=4, precision="fp32")
    history = model.history
    assert len(history.epochs) == history.kept_epoch + 4 < 60
    assert accuracy(model, misled) == max(epoch.validation_accuracy for epoch in history.epochs)


def test_weights_tip_a_network_towards_the_rare_class(examples):
    train, validation = examples
    same = type(train)([train.images[0]] * 40, np.repeat([0, 1], [36, 4]), np.arange(40))
    options = {"epochs": 40, "batch_size": 40, "augment": "none", "learning_rate": 3e-3}
    plain, weighted = (
        fitted("lenet", same, validation.where([]), balance=balance, **options).probabilities(
            same.images[:1]
        )[0]
        for balance in ("none", "weights")
    )
    assert plain == pytest.approx([0.9, 0.1, 0], abs=0.05)
    assert weighted == pytest.approx([0.5, 0.5, 0], abs=0.05)


@pytest.mark.parametrize("schedule", ["cosine", "step"])
def test_schedules_are_torchs(schedule):
    settings = NetworkSettings(epochs=12, schedule=schedule, step_period=5, warmup=0)
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    kinds = torch.optim.lr_scheduler
    theirs = (
        kinds.CosineAnnealingLR(optimizer, 36)
        if schedule == "cosine"
        else kinds.StepLR(optimizer, 15)
    )
    for step in range(36):
        assert settings.rate_share(step, 3) == pytest.approx(theirs.get_last_lr()[0])
        optimizer.step()
        theirs.step()


def test_clipping_bounds_a_step(examples):
    options = {
        "epochs": 1,
        "batch_size": 66,
        "optimizer": "sgd",
        "learning_rate": 1,
        "weight_decay": 0,
    }
    still, moved = (fitted("lenet", *examples, clip=clip, **options) for clip in (1e-12, 0.01))
    pairs = zip(still.network.parameters(), moved.network.parameters(), strict=True)
    assert torch.cat([(a - b).flatten() for a, b in pairs]).norm().item() == pytest.approx(
        0.01, 0.01
    )


def test_divergence_and_a_wrong_size_are_named(examples):
    with pytest.raises(WastebenchError, match="diverged"):
        fitted("lenet", *examples, epochs=9, optimizer="sgd", learning_rate=10, weight_decay=1e9)
    with pytest.raises(WastebenchError, match="does not take images of 32 px"):
        fitted("timm:inception_v3", *examples, size=32, pretrained=False)


def test_validation_never_takes_all_of_a_class(examples):
    labels = np.repeat([0, 1, 2], [50, 5, 1])
    items = type(examples[0])(examples[0].images[:56], labels, np.arange(56))
    for seed in range(30):
        taken = carve_validation(items, np.ones(56, bool), seed)
        assert set(labels[~taken]) == {0, 1, 2}
        assert 6 <= taken.sum() <= 10


def test_sgd_in_fp16_starts_from_no_momentum_if_its_first_step_overflows():
    network = find_model("lenet").create(MATERIALS).build(fresh=True)
    settings = NetworkSettings(optimizer="sgd", weight_decay=0)
    optimizer = loop._optimizer(network, settings, Hardware("cpu", "fp16"))
    scaler = torch.GradScaler("cpu")
    # This also fills memory with NaN as it is handed out.
    torch.use_deterministic_algorithms(True)
    try:
        for slope in (torch.inf, 1):
            optimizer.zero_grad()
            scaler.scale(sum(slope * one.sum() for one in network.parameters())).backward()
            scaler.step(optimizer)
            scaler.update()
    finally:
        torch.use_deterministic_algorithms(False)
    assert all((optimizer.state[one]["momentum_buffer"] == 1).all() for one in network.parameters())


@pytest.mark.parametrize("was_scaled", [False, True])
def test_a_fit_resumes_in_another_precision(tmp_path, monkeypatch, was_scaled):
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    layer = torch.nn.Linear(2, 2)

    def opened(is_scaled):
        scaler = torch.GradScaler("cpu", enabled=is_scaled)
        return checkpoint.Checkpoint(tmp_path, layer, torch.optim.SGD(layer.parameters()), scaler)

    opened(was_scaled).save_if_due(checkpoint.TrainingState(step=7))
    assert opened(not was_scaled).load().step == 7


def test_a_compiled_network_settles_its_statistics_first(examples, monkeypatch):
    momenta = []

    def stand_in(network, **_):
        def forward(pixels):
            momenta.append({layer.momentum for layer in network.batch_norms()})
            return network(pixels)

        return forward

    monkeypatch.setattr(torch, "compile", stand_in)
    plain, compiled = (
        fitted("patch-cnn", *examples, size=64, epochs=1, batch_size=5, compile=on)
        for on in (False, True)
    )
    assert same_weights(plain, compiled)
    assert momenta == [{0.1}] * 4


def test_packed_convolutions_give_the_networks_answers():
    from timm.layers import Conv2dSame, StdConv2d

    network = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, (1, 3), (2, 1), (0, 2), (1, 2)),
        Conv2dSame(8, 8, 3, stride=2, groups=8),
        torch.nn.Conv2d(8, 4, 3, padding="same", bias=False),
        torch.nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect", groups=2),
        StdConv2d(4, 2, 1),
    )
    packed = Packed(network)
    with torch.inference_mode():
        for pixels in (torch.rand(1, 3, 20, 17), torch.rand(2, 3, 9, 9)):
            assert torch.allclose(packed(pixels), network(pixels), atol=1e-5)
        assert torch.equal(pickle.loads(pickle.dumps(packed))(pixels), packed(pixels))


def test_a_long_training_says_early_how_long_all_its_folds_will_take(examples, monkeypatch, capsys):
    # Each step takes ten seconds.
    monkeypatch.setattr(
        forecast, "time", SimpleNamespace(monotonic=itertools.count(0, 10).__next__)
    )
    items, parts = examples[0], np.array(["fold1", "fold2"]).repeat(33)
    settings = {"epochs": 10, "batch_size": 16, "patience": 0, "augment": "none"}
    new_model = partial(find_model("lenet").create, MATERIALS, 0, settings)
    train_over_split(new_model, items, parts, np.ones(66, bool))
    lines = [line.strip() for line in capsys.readouterr().err.splitlines()]
    # Three fits of 20 steps, less the three taken, and a little for validating.
    assert lines[1] == "Training will take about 10 min more, for 3 fits."
    assert sum("will take" in line for line in lines) == 3
