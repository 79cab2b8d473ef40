"""Sets of any size, made of edited copies of real photos.

An edition is every real photo under one crop, warp and tint, so each edition has the real set's
copies and repeated shots. A stored embedding is the photo's real one, mirrored about its class's
mean in a way that is the edition's own. Three labels in a hundred are wrong.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import in_threads, tracked_map
from wastebench.models.embedding import Embedder

SMALL, TWELVE_MEGAPIXELS = (320, 240), (4000, 3000)
_WRONG_SHARE = 0.03


class Editions:
    def __init__(self, real: Path, classes: int, size: tuple[int, int], stored: bool) -> None:
        paths = sorted(real.glob("*/*.jpg"))
        self._paths = [paths[at] for at in np.random.default_rng(0).permutation(len(paths))]
        _, self._labels = np.unique([path.parent.name for path in self._paths], return_inverse=True)
        self._classes, self._size, self._stored = classes, size, stored
        self._photo = cache(lambda source: cv2.resize(cv2.imread(str(self._paths[source])), SMALL))
        self._is_light = cache(lambda source: self._photo(source).mean() > 165)
        if stored:
            embedder = Embedder()
            self._cache = ArrayCache(f"embeddings/{embedder.name}", np.float16, (-1,))
            self._real = embedder.embed(list(in_threads(Pixels().admit, self._paths))).astype(float)
            self._means = np.array(
                [self._real[self._labels == one].mean(axis=0) for one in np.unique(self._labels)]
            )

    def write(self, folder: Path, numbers: range) -> None:
        """Write the photos of these numbers into class folders."""
        for label in range(self._classes):
            (folder / f"class{label}").mkdir(parents=True, exist_ok=True)
        editions = np.array(numbers) // len(self._paths)
        for edition in np.unique(editions).tolist():
            write = self._writer(folder, edition)
            tracked_map(write, np.array(numbers)[editions == edition].tolist(), "Writing photos")

    def _writer(self, folder: Path, edition: int) -> Callable[[int], None]:
        rng = np.random.default_rng([1, edition])
        grid = np.dstack(np.meshgrid(*[np.linspace(0.12, 0.88, 5)] * 2))
        grid = (grid + rng.uniform(-0.06, 0.06, 2) + rng.normal(0, 0.04, grid.shape)) * SMALL
        warp = cv2.resize(grid.astype(np.float32), self._size, interpolation=cv2.INTER_CUBIC)
        tint = np.diag(rng.uniform(0.8, 1.1, 3))
        grain = rng.integers(0, 7, (*self._size[::-1], 3), np.uint8)

        def write(number: int) -> None:
            source = number % len(self._paths)
            tinted = cv2.transform(self._photo(source), tint)
            photo = cv2.remap(tinted, warp, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
            content = cv2.imencode(".jpg", cv2.add(photo, grain), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
            label, luck = self._label(number), np.random.default_rng([2, number])
            given = luck.integers(self._classes) if luck.random() < _WRONG_SHARE else label
            (folder / f"class{given}" / f"{number}.jpg").write_bytes(content)
            if self._stored:
                self._cache.put(hashlib.sha256(content).hexdigest(), self.embedding(number))

        return write

    def _label(self, number: int) -> int:
        edition, source = divmod(number, len(self._paths))
        variety = 2 * edition + self._is_light(source)
        return (self._labels[source] + (self._labels.max() + 1) * variety) % self._classes

    def embedding(self, number: int) -> np.ndarray:
        (edition, source), label = divmod(number, len(self._paths)), self._label(number)
        width = self._real.shape[1]
        own, middle = self._means[self._labels[source]], self._means.mean(axis=0)
        centre = middle + _signs(width, 3, label) * (self._means[label % len(self._means)] - middle)
        return centre + _signs(width, 4, edition) * (self._real[source] - own)


@cache
def _signs(width: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 2, width) * 2 - 1
