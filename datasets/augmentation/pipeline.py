"""Applying an augmentation. This is the only module that imports albumentations."""

import json
import threading
from random import Random
from typing import Any

import albumentations
import cv2
import numpy as np
from albumentations.core.serialization import SERIALIZABLE_REGISTRY

from wastebench.datasets.augmentation.presets import KIND, PATCH_SCALE, Step, steps_of
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import hash_content
from wastebench.datasets.process import warning_filter


class Augmenter:
    """The same `draw` gives the same picture, in any thread or process and in any order."""

    def __init__(self, resolved: str) -> None:
        steps = steps_of(resolved)
        self.identity = hash_content(json.dumps([albumentations.__version__, steps]).encode())
        self._resolved, self._lock = resolved, threading.Lock()
        self._pipeline = albumentations.Compose([_build(step) for step in steps])

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """For a Ray worker, since a lock cannot be sent."""
        return Augmenter, (self._resolved,)

    def __call__(self, pixels: np.ndarray, draw: tuple[int, ...]) -> np.ndarray:
        if not self._pipeline.transforms:
            return pixels
        rng = np.random.default_rng(draw)
        with self._lock:
            # One stream for all steps: `set_random_seed` would have them all toss the same coin.
            self._pipeline.set_random_state(rng, Random(rng.bytes(8)))
            try:
                changed = self._pipeline(image=pixels.copy())["image"]
            except Exception as error:  # A user's steps can fail in any way.
                raise WastebenchError(
                    f"The augmentation fails on images of {len(pixels)} px: {_first_line(error)}"
                ) from error
        if changed.dtype != np.uint8 or changed.shape[2:] != (3,):
            raise WastebenchError("The augmentation must leave images as 8-bit RGB.")
        return (
            changed if changed.shape == pixels.shape else cv2.resize(changed, pixels.shape[1::-1])
        )


class PatchShuffle(albumentations.ImageOnlyTransform):
    def __init__(self, size: int, p: float = 1) -> None:
        super().__init__(p=p)
        self.size = size

    def apply(self, img: np.ndarray, **_: Any) -> np.ndarray:
        size = max(1, round(self.size * len(img) / PATCH_SCALE))
        return shuffle_patches(img, size, self.random_generator)


def shuffle_patches(pixels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Where `size` does not divide a side, the narrower patches there swap among themselves."""

    def bands(length: int) -> list[tuple[slice, int]]:
        whole = length - length % size
        found = [(slice(0, whole), size), (slice(whole, length), length - whole)]
        return [(band, step) for band, step in found if band.stop > band.start]

    shuffled = np.empty_like(pixels)
    for rows, height in bands(pixels.shape[0]):
        for columns, width in bands(pixels.shape[1]):
            region = pixels[rows, columns]
            grid = region.reshape(len(region) // height, height, -1, width * 3).swapaxes(1, 2)
            patches = grid.reshape(-1, height, width * 3)
            moved = patches[rng.permutation(len(patches))].reshape(grid.shape)
            shuffled[rows, columns] = moved.swapaxes(1, 2).reshape(region.shape)
    return shuffled


def _build(step: Step) -> Any:
    kind = step[KIND].rpartition(".")[2]
    known = SERIALIZABLE_REGISTRY | {"PatchShuffle": PatchShuffle}
    if kind not in known or kind == "Lambda":
        raise WastebenchError(f"albumentations has no step '{kind}' that a file can hold.")
    options = {key: value for key, value in step.items() if key not in (KIND, "always_apply")}
    if "transforms" in options:
        options["transforms"] = [_build(inner) for inner in options["transforms"]]
    # The library only warns of a misspelt or outdated option, and goes on without it.
    with warning_filter("error", ".*not valid for transform"):
        try:
            return known[kind](**options)
        except (ValueError, TypeError, UserWarning) as error:
            raise WastebenchError(
                f"albumentations {albumentations.__version__} refuses the step {kind}: "
                f"{_first_line(error)}"
            ) from error


def _first_line(error: Exception) -> str:
    return " ".join(str(error).split("[type=")[0].split())[:200].rstrip(".") + "."
