"""Embedding photos while later ones are still being decoded and stored.

That keeps a GPU at work. On a CPU it uses the time in which ingest waits for the disk, the database
or the interpreter lock.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.progress import unseen
from wastebench.models import parallel

_POLL_SECONDS = 0.05
_BATCHES = 16


@contextmanager
def prefetch_embeddings() -> Iterator[Callable[[ImageRef], None] | None]:
    """Yield a function that takes decoded photos. It only fills the cache, and may not finish."""
    if parallel.slots():  # On a cluster the workers embed.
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
