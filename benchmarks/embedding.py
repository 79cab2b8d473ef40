"""Each runtime's embedding speed and accuracy, beside a plain timm loop. It needs no database.

    python benchmarks/embedding.py FOLDER [RUNTIME ...]

FOLDER has class folders, at any depth. Both sides start from the files, so decoding is included;
loading the network is not. Every runtime is scored on the same folds, and so is a model that was
trained under the first runtime and predicts under the other.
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
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import core_count, tracked_map
from wastebench.datasets.splits.allocation import allocate
from wastebench.models.embedding import BACKBONE, Embedder
from wastebench.models.frozen.head import fit_head
from wastebench.models.runtimes import RUNTIMES, can_run

_PLAIN_ON_CPU = 128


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


def out_of_fold(
    train: np.ndarray, tests: list[np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The probabilities for each of `tests`, from heads that were fitted on `train`."""
    folds, count = allocate(labels, groups, [1] * 5, seed=0), labels.max() + 1
    found = np.empty((len(tests), len(labels), count))
    for held in (folds == fold for fold in range(5)):
        head, _ = fit_head(train[~held], labels[~held], groups[~held], class_count=count, seed=0)
        found[:, held] = [head.probabilities(test[held]) for test in tests]
    return found


def main(folder: str, *names: str) -> None:
    print(machine())
    photos = ImageFolder(folder, timm.data.create_transform(224))
    paths = [Path(path) for path, _ in photos.samples]
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"plain timm, {device} fp32, 224 px: {plain_rate(photos, device):.0f} images/s")
    embeddings, groups = {}, None
    for name in names or [name for name, runtime in RUNTIMES.items() if can_run(runtime)][::-1]:
        with tempfile.TemporaryDirectory() as home:
            os.environ["WASTEBENCH_HOME"] = home
            embedder = Embedder(RUNTIMES[name])
            embedder.embed([Pixels().admit(paths[0])])
            started = time.perf_counter()
            images = tracked_map(Pixels().admit, paths, "Reading images")
            embeddings[name] = embedder.embed(images)
            print(f"{name}: {(len(images) - 1) / (time.perf_counter() - started):.0f} images/s")
            if groups is None:
                found = find_groups(images, Embedder.identity(embeddings[name]), labels)
                groups = found["shot_group"].to_numpy(str)

    first, *others = embeddings
    own, *moved = out_of_fold(embeddings[first], list(embeddings.values()), labels, groups)
    print(
        f"{first}: {(own.argmax(axis=1) == labels).mean():.2%} over five grouped folds, uncleaned"
    )
    for name, elsewhere in zip(others, moved, strict=True):
        (rows,) = out_of_fold(embeddings[name], [embeddings[name]], labels, groups)
        changed = elsewhere.argmax(axis=1) != own.argmax(axis=1)
        margins = np.diff(np.sort(own[changed])[:, -2:])
        print(
            f"{name}: {(rows.argmax(axis=1) == labels).mean():.2%}. Trained under {first}: "
            f"{(elsewhere.argmax(axis=1) == labels).mean():.2%}, with {changed.sum()} of "
            f"{len(labels)} answers changed, whose lead was {np.median(margins):.2f} at the median "
            f"and {margins.max(initial=0):.2f} at most"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
