"""Running a torch network over many images, on a CPU's cores or on a GPU."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.process import shared
from wastebench.datasets.progress import in_threads
from wastebench.models import parallel
from wastebench.models.decoding import read_ahead

Forward = Callable[[torch.Tensor], torch.Tensor]

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_setting_threads = threading.Lock()


@dataclass(frozen=True)
class Inference:
    """Gives `forward`'s row for each image. `forward` gets batches with values from 0 to 1."""

    device: str
    batch_size: int
    """A GPU holds one batch at a time, and a CPU one for each core."""
    pads: bool = True
    """Whether a short batch is filled up, so that an image meets the same kernels in any company.

    Half precision needs that. In fp32, other kernels differ only in about the sixth digit.
    """

    def rows(self, forward: Forward, images: Sequence[ImageRef], side: int) -> Iterator[np.ndarray]:
        """On a cluster, `forward` is sent to the workers, and so must hold only a network."""
        here = partial(self.rows_here, forward, side=side)
        return parallel.spread_rows(here, images, most=128 * self.batch_size)

    def rows_here(
        self, forward: Forward, images: Sequence[ImageRef], side: int
    ) -> Iterator[np.ndarray]:
        if self.device == "cpu":
            return self._on_cores(forward, images, side)
        return self._in_turn(forward, read_ahead(images, side))

    def _on_cores(
        self, forward: Forward, images: Sequence[ImageRef], side: int
    ) -> Iterator[np.ndarray]:
        """A batch to a core: nothing waits at barriers, and activations stay in its cache."""
        pixels, size = Pixels(side), self.batch_size

        def run(batch: Sequence[ImageRef]) -> np.ndarray:
            return self._launch(forward, list(map(pixels.load, batch)), size).numpy()

        if len(images) == 1 and not self.pads:  # A lone photo gets all the cores.
            yield from run(images)
            return
        with _setting_threads:
            threads = torch.get_num_threads()
        batches = (images[at : at + size] for at in range(0, len(images), size))
        for rows in in_threads(run, batches, threads=threads, initializer=_use_one_core):
            yield from rows

    def _in_turn(self, forward: Forward, pictures: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        """In the calling thread, since cuDNN chooses its kernels anew in each thread."""
        size = self.batch_size
        finished: Iterable[np.ndarray] = ()
        refused: list[np.ndarray] = []
        while batch := refused[:size] or list(islice(pictures, size)):
            try:
                outputs = self._launch(forward, batch, size)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if size == 1:
                    raise WastebenchError(
                        "The GPU has no memory for even one image. Free some, or set "
                        "WASTEBENCH_RUNTIME=cpu-fp32."
                    ) from error
                size, refused = size // 2, refused or batch
                continue
            refused = refused[size:]
            # The caller deals with the last batch's rows while the GPU works on this one.
            yield from finished
            finished = outputs.cpu().numpy()
        yield from finished

    @torch.inference_mode()
    def _launch(self, forward: Forward, pictures: list[np.ndarray], size: int) -> torch.Tensor:
        shape = (size if self.pads else len(pictures), *pictures[0].shape)
        batch = torch.empty(shape, dtype=torch.uint8, pin_memory=self.device == "cuda")
        values = batch.numpy()
        np.stack(pictures, out=values[: len(pictures)])
        values[len(pictures) :] = 0
        with true_fp32(self.device):
            return forward(as_input(batch, self.device))[: len(pictures)].float()


def as_input(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """A batch of bytes, sent to the device as it is, and there laid out and scaled to 0 to 1."""
    sent = pixels.to(device, non_blocking=device == "cuda")
    return sent.permute(0, 3, 1, 2).contiguous(memory_format=layout(device)) / 255


def layout(device: str) -> torch.memory_format:
    """Channels last, which is faster, except where torch then gives wrong gradients.

    On MPS it does so for batch normalisation and average pooling (PyTorch's bugs 175189 and
    175190), and on CUDA it did for padded average pooling (188344).
    """
    is_faulty = device == "mps" or (device == "cuda" and torch.__version__ < "2.14")
    return torch.contiguous_format if is_faulty else torch.channels_last


def fastest_cpu_precision() -> str:
    """Where bf16 is not native, it is many times slower than fp32."""
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"


def describe_device(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    return "Apple GPU" if device == "mps" else f"{torch.get_num_threads()} CPU cores"


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS has no class of error for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def true_fp32(device: str) -> AbstractContextManager[None]:
    """Left alone, CUDA convolves fp32 in TF32, which keeps 10 of its 23 bits."""
    return _without_tf32() if device == "cuda" else nullcontext()


@shared
@contextmanager
def _without_tf32() -> Iterator[None]:
    # Of torch's two sets of flags, these leave the other set readable, as its compiler needs.
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    found = cudnn.allow_tf32, matmul.fp32_precision
    cudnn.allow_tf32, matmul.fp32_precision = False, "ieee"
    try:
        yield
    finally:
        cudnn.allow_tf32, matmul.fp32_precision = found


def _use_one_core() -> None:
    """In this thread alone. torch would start later threads at the same count, so that is reset."""
    with _setting_threads:
        reset = threading.Thread(target=torch.set_num_threads, args=[torch.get_num_threads()])
        torch.set_num_threads(1)
        reset.start()
        reset.join()
