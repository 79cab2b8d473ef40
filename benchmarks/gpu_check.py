"""Train and predict with every built-in model on the GPU, check it against the CPU, and time it.

    python benchmarks/gpu_check.py [--photos FOLDER] [--stand-in] [--only NAME,NAME]

It needs no database, and ends with status 1 if a check fails. Without --photos it draws its own.
With --stand-in, the CPU's fast paths take the GPU's place at a small size, which tests this script.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import timm
import torch
import training
from embedding import plain_rate
from timing import machine
from torchvision.datasets import ImageFolder

from wastebench.datasets.pixels import WORKING_SIDE, Pixels
from wastebench.datasets.progress import in_threads
from wastebench.demo.drawing import SHAPES, draw_photo
from wastebench.models.contract import Adapter, Examples
from wastebench.models.decoding import admit_files
from wastebench.models.devices import choose_device
from wastebench.models.embedding import Embedder
from wastebench.models.engine.network import Network
from wastebench.models.inference import as_input, true_fp32
from wastebench.models.registry import find_model, known_models
from wastebench.models.training import fit_model

# The baselines start from random weights, since theirs are gigabytes to download.
BRIEF = {"size": 96, "epochs": 2, "pretrained": False, "variant": "s", "more_per_class": 0}
MEMBERS = [{"model": "probe"}, {"model": "lenet", "settings": {"epochs": 2}}]
LEARNER = "timm:resnet18.a1_in1k"
LEARNING = {"size": 64, "epochs": 8, "batch_size": 10, "augment": "none"}
# How far probabilities may differ. Frozen networks run in half precision or less, others in fp32.
FROZEN_GAP, TRAINED_GAP = 0.1, 0.002
LEAST_COSINE = 0.99


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Items:
    classes: list[str]
    train: Examples
    validation: Examples
    test: Examples


def draw_photos(folder: Path, per_class: int) -> None:
    def draw(job: tuple[str, int]) -> None:
        material, number = job
        (folder / material).mkdir(parents=True, exist_ok=True)
        photo = draw_photo(material, Random(f"{material} {number}")).resize((512, 384))
        photo.save(folder / material / f"{number}.jpg", quality=90)

    list(in_threads(draw, [(one, number) for one in SHAPES for number in range(per_class)]))


def pick_items(photos: ImageFolder, per_class: int) -> Items:
    """Of each class, one photo to test, one to validate and up to `per_class` to train."""
    labels = np.array(photos.targets)

    def part(start: int, stop: int) -> Examples:
        rows = np.concatenate([np.flatnonzero(labels == one)[start:stop] for one in set(labels)])
        images = [Pixels().admit(Path(photos.samples[row][0])) for row in rows]
        return Examples(images, labels[rows], rows.astype(str))

    return Items(photos.classes, part(2, 2 + per_class), part(1, 2), part(0, 1))


@contextmanager
def on_the_cpu() -> Iterator[None]:
    with patch.dict(os.environ, WASTEBENCH_RUNTIME="cpu-fp32"):
        yield


def check_model(name: str, items: Items) -> str:
    """Train on the device. The CPU must give the stored model's answers and gradients too."""
    spec, images = find_model(name), items.test.images
    known = spec.adapter.settings_type.model_fields
    wanted = {"members": MEMBERS} | (BRIEF if issubclass(spec.adapter, Network) else {})
    model = spec.create(items.classes, 0, {key: wanted[key] for key in wanted if key in known})
    fit_model(model, items.train, items.validation)
    answers, alone = model.probabilities(images), model.probabilities(images[-1:])
    with on_the_cpu():
        twin = spec.create(items.classes, 0, model.settings.model_dump(mode="json"))
        twin.restore(model.state())
        expected = twin.probabilities(images)
    gap, company = np.abs(answers - expected).max(), np.abs(answers[-1:] - alone).max()
    told = f"{model.history.hardware}; answers within {gap:.1e} of the CPU's, alone {company:.1e}"
    is_right = gap <= (TRAINED_GAP if isinstance(model, Network) else FROZEN_GAP) and company < 1e-4
    if isinstance(model, Network):
        cosine = torch.cosine_similarity(gradient(model, items), gradient(twin, items), 0).item()
        told, is_right = (
            f"{told}; gradients' cosine {cosine:.4f}",
            is_right and cosine > LEAST_COSINE,
        )
    if not is_right:
        raise Failed(told)
    return told


def gradient(model: Adapter, items: Items) -> torch.Tensor:
    """Of one batch in fp32, normalised by that batch and with nothing dropped out."""
    network, device, test = model.network.eval(), model.device, items.test
    for layer in network.batch_norms():
        layer.train()
    pixels = torch.from_numpy(np.stack(list(map(Pixels(model.side).load, test.images))))
    with true_fp32(device):
        logits = network(as_input(pixels, device))
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(test.labels).to(device))
        slopes = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([slope.flatten().cpu() for slope in slopes]).double()


def check_learning(settings: dict[str, str], items: Items) -> str:
    model = find_model(LEARNER).create(items.classes, 0, LEARNING | settings)
    fit_model(model, items.train, items.validation)
    first, *_, last = (epoch.train_loss for epoch in model.history.epochs)
    told = f"{model.history.hardware}; the loss went from {first:.2f} to {last:.2f}"
    if not last < 0.7 * first:
        raise Failed(told)
    return told


def time_embedding(photos: ImageFolder) -> str:
    """Both sides start from the files, with the network loaded."""
    paths = [Path(path) for path, _ in photos.samples]
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, WASTEBENCH_HOME=home):
        embedder = Embedder()
        embedder.embed(admit_files(paths[:1], WORKING_SIDE))
        started = time.perf_counter()
        embedder.embed(admit_files(paths[1:], WORKING_SIDE))
        ours = (len(paths) - 1) / (time.perf_counter() - started)
    return compared(ours, plain_rate(photos, choose_device()), aim=2)


def time_training(folder: Path, size: training.Size) -> str:
    return compared(training.ours(folder, size), training.usual(folder, size), aim=3)


def compared(ours: float, plain: float, aim: int) -> str:
    return f"{ours:,.0f} images/s against {plain:,.0f}: {ours / plain:.1f} times (the aim is {aim})"


def all_checks(folder: Path, is_small: bool) -> dict[str, Callable[[], str]]:
    photos = ImageFolder(folder, timm.data.create_transform(224))
    items, device = pick_items(photos, 2 if is_small else 12), choose_device()
    checks = {name: partial(check_model, name, items) for name in known_models()}
    for precision in ("auto", "fp32", "fp16") if device == "cuda" else ("auto", "fp32"):
        for optimizer in ("adamw", "sgd"):
            settings = {"precision": precision, "optimizer": optimizer}
            checks[f"{optimizer}-{precision}"] = partial(check_learning, settings, items)
    size = training.Size(64, 8, 2, 2) if is_small else training.ON_GPU
    checks["embedding"] = partial(time_embedding, photos)
    checks["training"] = partial(time_training, folder, size)
    return checks


def run_checks(checks: dict[str, Callable[[], str]]) -> list[str]:
    """The names of those that failed."""
    failed = []
    for name, check in checks.items():
        started = time.perf_counter()
        try:
            verdict = f"ok      {check()}"
        except Exception as error:  # One broken model must not hide the others.
            verdict = f"FAILED  {error if isinstance(error, Failed) else repr(error)}"
            failed.append(name)
        print(f"{name:18}{time.perf_counter() - started:4.0f} s  {verdict}", flush=True)
        gc.collect()
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, help="class folders, such as TrashNet's")
    parser.add_argument("--stand-in", action="store_true", help="check the CPU, at a small size")
    parser.add_argument("--only", help="the names of some checks, with commas")
    options = parser.parse_args()
    if options.stand_in:
        os.environ["WASTEBENCH_RUNTIME"] = "cpu-int8"
    elif choose_device() == "cpu":
        sys.exit("There is no GPU that torch can use. --stand-in checks the CPU instead.")
    print(machine(), flush=True)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WASTEBENCH_HOME"] = scratch
        folder = options.photos or Path(scratch, "photos")
        if not options.photos:
            draw_photos(folder, 6 if options.stand_in else 500)
        checks = all_checks(folder, options.stand_in)
        names = options.only.split(",") if options.only else list(checks)
        if set(names) - checks.keys():
            parser.error(f"--only takes some of {', '.join(checks)}")
        failed = run_checks({name: checks[name] for name in names})
    minutes = (time.perf_counter() - started) / 60
    print(f"{len(names) - len(failed)} of {len(names)} passed, in {minutes:.1f} min.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
