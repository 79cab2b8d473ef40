"""Reading many photos for a network, on the cores that a GPU leaves idle."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.images import UnreadableImage
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import core_count, in_threads, track, tracked_map
from wastebench.models.devices import choose_device

T = TypeVar("T")
R = TypeVar("R")

_PIECE = 8
_SAMPLED = 32
# Fewer files than this are decoded by threads sooner than processes could start.
_LEAST_FOR_PROCESSES = 500


def admit_files(files: Sequence[Path], side: int) -> list[ImageRef | UnreadableImage]:
    """Check files that are not yet known, and cache their pixels."""
    pixels = Pixels(side)

    def admit(file: Path) -> ImageRef | UnreadableImage:
        try:
            return pixels.admit(file)
        except UnreadableImage as error:
            return error

    if _is_worth_processes(len(files)) and choose_device() != "cpu":
        return list(track(_in_processes(admit, files), "Reading images", len(files)))
    return tracked_map(admit, files, "Reading images")


def read_ahead(images: Sequence[ImageRef], side: int) -> Iterator[np.ndarray]:
    """Each image's pixels, from the cache or else from its file."""
    pixels, step = Pixels(side), 1 + len(images) // _SAMPLED
    if _is_worth_processes(step * sum(not pixels.is_cached(one) for one in images[::step])):
        return _in_processes(pixels.load, images)
    return in_threads(pixels.load, images, chunk=_PIECE)


def _is_worth_processes(files: int) -> bool:
    """Decoding holds the interpreter lock too often for threads to keep a GPU busy."""
    return sys.platform == "linux" and files >= _LEAST_FOR_PROCESSES


def _in_processes(work: Callable[[T], R], jobs: Sequence[T]) -> Iterator[R]:
    """Map in order. torch's workers need nothing pickled, and end if this process is killed."""
    import torch

    def work_on(piece: Any) -> list[R] | WastebenchError:
        try:
            return list(map(work, piece))
        except WastebenchError as error:  # The loader would put a traceback into its message.
            return error

    pieces: Any = [jobs[at : at + _PIECE] for at in range(0, len(jobs), _PIECE)]
    for results in torch.utils.data.DataLoader(
        pieces,
        batch_size=None,
        collate_fn=work_on,
        num_workers=min(core_count(), 32),
        prefetch_factor=4,
        multiprocessing_context="fork",
        generator=torch.Generator(),
        worker_init_fn=lambda _: cv2.setNumThreads(0),
    ):
        if isinstance(results, WastebenchError):
            raise results
        yield from results
