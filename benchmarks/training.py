"""ResNet-50's training speed at 224 px and batch 64, beside an ImageFolder and DataLoader loop.

    python benchmarks/training.py FOLDER

It needs no database. Both sides use graph-fusion's augmentation and AdamW, in processes of their
own, and are timed after a warm-up epoch. The usual loop runs in bf16 with 16 workers on a GPU, and
in fp32 on a CPU, where each side gets a few batches only.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from timing import machine, timed
from torchvision.datasets import ImageFolder

from wastebench.models.devices import choose_device

BACKBONE, AUGMENT = "resnet50.a1_in1k", "graph-fusion"


class Size(NamedTuple):
    side: int
    batch: int
    batches: int
    """In an epoch, at most."""
    epochs: int


ON_GPU, ON_CPU = Size(224, 64, 40, 6), Size(224, 64, 2, 2)


def chosen(photos: ImageFolder, size: Size) -> list[int]:
    count = min(len(photos) // size.batch, size.batches) * size.batch
    return np.random.default_rng(0).permutation(len(photos))[:count].tolist()


def rate(ends: list[float], count: int) -> float:
    return count * (len(ends) - 1) / (ends[-1] - ends[0])


def usual(folder: str | Path, size: Size) -> float:
    import timm

    from wastebench.datasets.augmentation.pipeline import Augmenter

    augment = Augmenter(AUGMENT)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def transform(image: object) -> torch.Tensor:
        pixels = augment(
            np.asarray(image.resize((size.side, size.side), 2)), (time.perf_counter_ns(),)
        )
        return (torch.tensor(pixels).permute(2, 0, 1) / 255 - mean) / deviation

    photos, device = ImageFolder(folder, transform), choose_device()
    is_cuda = device == "cuda"
    some = torch.utils.data.Subset(photos, chosen(photos, size))
    loader = torch.utils.data.DataLoader(
        some,
        size.batch,
        shuffle=True,
        num_workers=16 if is_cuda else 2,
        pin_memory=is_cuda,
        persistent_workers=True,
        multiprocessing_context="fork",
    )
    network = timm.create_model(BACKBONE, pretrained=True, num_classes=len(photos.classes))
    optimizer, ends = torch.optim.AdamW(network.to(device).parameters(), 2e-4), []
    for _ in range(size.epochs):
        for pixels, labels in loader:
            with torch.autocast(device, torch.bfloat16, enabled=is_cuda):
                loss = torch.nn.functional.cross_entropy(
                    network(pixels.to(device)), labels.to(device)
                )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()
        ends.append(time.perf_counter())
    return rate(ends, len(some))


def ours(folder: str | Path, size: Size) -> float:
    from wastebench.datasets.pixels import Pixels
    from wastebench.models.contract import Examples
    from wastebench.models.registry import find_model
    from wastebench.models.training import fit_model

    photos, ends = ImageFolder(folder), []
    paths, labels = zip(*(photos.samples[at] for at in chosen(photos, size)), strict=True)
    train = Examples(
        [Pixels(size.side).admit(Path(path)) for path in paths], np.array(labels), np.array(paths)
    )
    settings = {"batch_size": size.batch, "epochs": size.epochs, "augment": AUGMENT}
    # A fit this short would not compile by itself, as a paper's hundreds of epochs do.
    settings["compile"] = choose_device() == "cuda"
    model = find_model(f"timm:{BACKBONE}").create(photos.classes, 0, settings)
    model.on_epoch = lambda *_: ends.append(time.perf_counter())
    fit_model(model, train, train.where(np.empty(0, int)))
    return rate(ends, len(train))


def main(folder: str, side: str | None = None) -> None:
    if side:
        size = ON_CPU if choose_device() == "cpu" else ON_GPU
        print(json.dumps({"usual": usual, "wastebench": ours}[side](folder, size)))
        return
    print(machine())
    with tempfile.TemporaryDirectory() as home:
        for side in ("usual", "wastebench"):
            timing = timed(
                [sys.executable, __file__, folder, side], os.environ | {"WASTEBENCH_HOME": home}
            )
            print(f"{side}: {json.loads(timing.output):.1f} images/s, {timing.peak_gb:.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
