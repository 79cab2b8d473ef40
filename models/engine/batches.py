"""Training batches. Each follows from the seed and its step alone, whoever makes it and when."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from wastebench.datasets.augmentation.pipeline import Augmenter
from wastebench.datasets.balancing import Rows
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import in_threads
from wastebench.models.contract import Examples


class Batch(NamedTuple):
    pixels: torch.Tensor
    """Bytes, as images × side × side × 3."""
    plain: torch.Tensor
    """The same before augmentation, or empty if the network has no use for that."""
    parents: torch.Tensor
    """The two training items that each row blends, which mostly are the same one."""
    labels: torch.Tensor
    weights: torch.Tensor


class Batches(Dataset[Batch]):
    """All have one size, so none is too small to normalise and a compiled network fits them all.

    65 rows at a limit of 64 make two batches of 33, with one row drawn twice.
    """

    def __init__(
        self,
        train: Examples,
        rows: Rows,
        *,
        side: int,
        max_size: int,
        augmenter: Augmenter,
        seed: int,
        with_plain: bool,
    ) -> None:
        self._train, self._rows = train, rows
        self._pixels, self._augmenter = Pixels(side), augmenter
        self._seed, self._with_plain = seed, with_plain
        self.per_epoch = math.ceil(len(rows) / max_size)
        self.size = math.ceil(len(rows) / self.per_epoch)

    def __getitem__(self, step: int) -> Batch:
        epoch, number = divmod(step, self.per_epoch)
        places = np.arange(number * self.size, (number + 1) * self.size)
        rows = self._rows[_order(self._seed, epoch, len(self._rows)).take(places, mode="wrap")]
        plain = list(map(self._picture, rows.first, rows.second, rows.share))
        drawn = [
            self._augmenter(picture, (self._seed, epoch, place))
            for picture, place in zip(plain, places.tolist(), strict=True)
        ]
        arrays = (
            np.stack(drawn),
            np.stack(plain) if self._with_plain else np.empty(0, np.uint8),
            np.column_stack([rows.first, rows.second]).astype(np.int64),
            self._train.labels[rows.first].astype(np.int64),
            rows.weight,
        )
        return Batch(*map(torch.from_numpy, arrays))

    def stream(self, steps: range, *, workers: int, pinned: bool) -> Iterator[Batch]:
        if not workers:
            return in_threads(self.__getitem__, steps, threads=1)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=pinned,
            multiprocessing_context="fork",
            generator=torch.Generator(),
            worker_init_fn=lambda _: cv2.setNumThreads(0),
        )
        return iter(loader)

    def _picture(self, first: int, second: int, share: float) -> np.ndarray:
        pixels = self._pixels.load(self._train.images[first])
        if first == second:
            return pixels
        other = self._pixels.load(self._train.images[second])
        return cv2.addWeighted(pixels, 1 - float(share), other, float(share), 0)


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng((seed, epoch)).permutation(count)
