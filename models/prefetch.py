"""Embedding photos on a GPU while later ones are still being decoded."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.progress import unseen
from wastebench.models import parallel
from wastebench.models.devices import choose_device

_POLL_SECONDS = 0.05
_BATCHES = 16


@contextmanager
def prefetch_embeddings() -> Iterator[Callable[[ImageRef], None] | None]:
    """Yield a function that takes decoded photos. It only fills the cache, and may not finish."""
    if not _has_idle_device():
        yield None
        return
    waiting, ended = deque[ImageRef](), threading.Event()

    def embed() -> None:
        # Whatever fails here fails again in the stage that needs it, and is reported there.
        with suppress(Exception), unseen():
            while not ended.wait(0 if waiting else _POLL_SECONDS):
                if waiting:
                    from wastebench.models.embedding import Embedder

                    embedder = Embedder()
                    count = min(len(waiting), _BATCHES * embedder.runtime.batch_size)
                    embedder.embed([waiting.popleft() for _ in range(count)])

    thread = threading.Thread(target=embed, daemon=True)
    thread.start()
    try:
        yield waiting.append
    finally:
        ended.set()
    thread.join()


def _has_idle_device() -> bool:
    """A CPU has no time to spare while it decodes, and on a cluster the workers embed."""
    return choose_device() != "cpu" and not parallel.slots()
