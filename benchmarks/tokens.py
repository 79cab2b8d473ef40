"""What DINOv2-S's input size, aspect ratio and token merging cost in time and in accuracy.

    python benchmarks/tokens.py FOLDER

FOLDER has a folder for each class. Every variant is scored on the same five grouped folds, three
times over, without cleaning. Rates are the network's alone, in torch and fp32.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import machine

from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.images import decode
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import in_threads
from wastebench.models.embedding import BACKBONE, Embedder
from wastebench.models.frozen.head import fit_head
from wastebench.models.inference import as_input
from wastebench.models.pretrained import Normalise, create_network, input_of

# Height, width, and the share of tokens merged away after blocks 3 and 6.
VARIANTS = [(196, 196, 0), (168, 168, 0), (140, 140, 0), (168, 224, 0), (140, 196, 0)]
VARIANTS += [(196, 196, 0.25)]


def merged(tokens: torch.Tensor, sizes: torch.Tensor, count: int) -> tuple[torch.Tensor, ...]:
    """Bolya and others' bipartite merging. The class token comes first, and is never merged."""
    unit = torch.nn.functional.normalize(tokens, dim=-1)
    likeness = unit[:, 1::2] @ unit[:, 0::2].mT
    likeness[..., 0] = -2
    best, partner = likeness.max(dim=-1, keepdim=True)
    order = best.argsort(dim=1, descending=True)
    leaving, staying = order[:, :count], order[:, count:]

    def summed(values: torch.Tensor) -> torch.Tensor:
        odd, target = values[:, 1::2], partner.gather(1, leaving).expand(-1, -1, values.shape[-1])
        even = values[:, 0::2].scatter_add(1, target, odd.take_along_dim(leaving, 1))
        return torch.cat([even, odd.take_along_dim(staying, 1)], dim=1)

    return summed(tokens * sizes) / summed(sizes), summed(sizes)


def embed(paths: list[Path], height: int, width: int, share: float) -> tuple[np.ndarray, float]:
    normalise = Normalise(input_of(BACKBONE))
    network = create_network(BACKBONE, pretrained=True, classes=0, side=(height, width))
    network.eval()

    def resized(path: Path) -> np.ndarray:
        photo = decode(path.read_bytes(), side=width).image
        is_upright = photo.height > photo.width and height != width
        photo = photo.transpose(Image.Transpose.ROTATE_90) if is_upright else photo
        return np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR))

    @torch.inference_mode()
    def features(pixels: torch.Tensor) -> np.ndarray:
        inputs = normalise(as_input(pixels, "cpu"))
        tokens, pooled = network._pos_embed(network.patch_embed(inputs)), []
        sizes = torch.ones_like(tokens[..., :1])
        for number, block in enumerate(network.blocks, start=1):
            tokens = block(tokens)
            if share and number in (3, 6):
                tokens, sizes = merged(tokens, sizes, int(share * tokens.shape[1]))
            if number in (8, 10, 12):
                normed = network.norm(tokens).float()
                pooled += [normed[:, 0], (normed * sizes)[:, 1:].sum(1) / sizes[:, 1:].sum(1)]
        return torch.cat(pooled, dim=1).half().numpy()

    batches = torch.from_numpy(np.array(list(in_threads(resized, paths)))).split(2)
    torch.set_num_threads(1)
    started = time.perf_counter()
    rows = np.concatenate(list(in_threads(features, batches)))
    return rows, len(rows) / (time.perf_counter() - started)


def accuracy(embeddings: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int) -> float:
    # The head's own inner folds are five grouped folds. A fixed ridge leaves them nothing to pick.
    options = {"class_count": labels.max() + 1, "seed": seed, "ridge": 0.01}
    return (fit_head(embeddings, labels, groups, **options)[1].argmax(axis=1) == labels).mean()


def main(folder: Path) -> None:
    print(machine())
    paths = sorted(folder.rglob("*.jpg"))
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    images, groups = list(in_threads(Pixels().admit, paths)), None
    for height, width, share in VARIANTS:
        embeddings, rate = embed(paths, height, width, share)
        if groups is None:
            found = find_groups(images, Embedder.identity(embeddings), labels)
            groups = found["shot_group"].to_numpy(str)
        mean = np.mean([accuracy(embeddings, labels, groups, seed) for seed in range(3)])
        print(f"{width}x{height}, {share:.0%} merged twice: {rate:.0f}/s, {mean:.1%}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
