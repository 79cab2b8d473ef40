"""Each runtime's embedding speed and accuracy, beside a plain timm loop. It needs no database.

    python benchmarks/embedding.py FOLDER [RUNTIME ...]

Both sides start from the files, so decoding is included; loading the network is not.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
from timing import machine
from torchvision.datasets import ImageFolder

from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import core_count, tracked_map
from wastebench.datasets.splits.allocation import allocate
from wastebench.models.embedding import BACKBONE, Embedder
from wastebench.models.frozen.head import fit_head
from wastebench.models.runtimes import RUNTIMES, can_run

_PLAIN_ON_CPU = 320


@torch.inference_mode()
def plain_rate(photos: ImageFolder, device: str) -> float:
    network = timm.create_model(BACKBONE, pretrained=True, num_classes=0, img_size=224)
    network.eval().to(device)(torch.zeros(32, 3, 224, 224, device=device))
    some = torch.utils.data.Subset(
        photos, range(len(photos))[: _PLAIN_ON_CPU if device == "cpu" else None]
    )
    started = time.perf_counter()
    for batch, _ in torch.utils.data.DataLoader(some, batch_size=32, num_workers=core_count()):
        network(batch.to(device)).cpu()
    return len(some) / (time.perf_counter() - started)


def fold_accuracy(embeddings: np.ndarray, images: list[ImageRef], labels: np.ndarray) -> float:
    groups = find_groups(images, Embedder.identity(embeddings), labels)["shot_group"].to_numpy(str)
    folds = allocate(labels, groups, [1] * 5, seed=0)
    right = 0
    for test in (folds == fold for fold in range(5)):
        head, _ = fit_head(
            embeddings[~test], labels[~test], groups[~test], class_count=labels.max() + 1, seed=0
        )
        right += (head.probabilities(embeddings[test]).argmax(axis=1) == labels[test]).sum()
    return right / len(labels)


def main(folder: str, *names: str) -> None:
    print(machine())
    photos = ImageFolder(folder, timm.data.create_transform(224))
    paths = [Path(path) for path, _ in photos.samples]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"plain timm, {device} fp32, 224 px: {plain_rate(photos, device):.0f} images/s")
    for name in names or [name for name, runtime in RUNTIMES.items() if can_run(runtime)]:
        with tempfile.TemporaryDirectory() as home:
            os.environ["WASTEBENCH_HOME"] = home
            embedder = Embedder(RUNTIMES[name])
            embedder.embed([Pixels().admit(paths[0])])
            started = time.perf_counter()
            images = tracked_map(Pixels().admit, paths, "Reading images")
            embeddings = embedder.embed(images)
            rate = (len(images) - 1) / (time.perf_counter() - started)
            accuracy = fold_accuracy(embeddings, images, np.array(photos.targets))
        print(f"{name}: {rate:.0f} images/s, {accuracy:.1%} over five grouped folds, uncleaned")


if __name__ == "__main__":
    main(*sys.argv[1:])
