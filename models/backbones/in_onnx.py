"""A frozen network in ONNX Runtime: the one fast path for every CPU.

An image is run alone, and the graph's sums do not depend on the number of threads. So its
embedding is the same in any company.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from wastebench.datasets.cache import ArrayCache
from wastebench.datasets.pixels import ImageRef, Pixels, hash_content
from wastebench.datasets.progress import in_threads
from wastebench.models.runtimes import thread_count

if TYPE_CHECKING:
    from wastebench.models.embedding import FrozenNetwork

Runner = Callable[[np.ndarray], np.ndarray]

# Past this many, the threads of one image mostly wait for each other.
_MOST_FOR_ONE_IMAGE = 6
# A graph is quick to write again, so it is not kept on a disk that is nearly full.
_DISK_RESERVE = 2 << 30
_runners: dict[tuple[str, int], Runner] = {}
_loading = threading.Lock()


def rows_in_onnx(network: "FrozenNetwork", images: Sequence[ImageRef]) -> Iterator[np.ndarray]:
    """An image to a core is the faster, but a few are done in turn, each on several cores."""
    pixels, cores = Pixels(network.side), thread_count()
    for_each = min(cores, _MOST_FOR_ONE_IMAGE)
    if len(images) < for_each:
        run = _runner(network, for_each)
        return (run(pixels.load(image)) for image in images)
    run = _runner(network, 1)
    return in_threads(lambda image: run(pixels.load(image)), images, threads=cores)


def _runner(network: "FrozenNetwork", threads: int) -> Runner:
    with _loading:
        if (network.name, threads) not in _runners:
            _runners[network.name, threads] = runner(_model(network), threads)
        return _runners[network.name, threads]


def runner(model: bytes, threads: int = 1) -> Runner:
    """From a graph's one input to the first row of its first output. Threads may share it."""
    # ONNX Runtime would report usage. It reads this as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin between calls, on cores that the caller wants.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda given: session.run(None, {name: given})[0][0]


def _model(network: "FrozenNetwork") -> bytes:
    """An int8 graph is cached, which saves a short command a good part of its time."""
    cache = ArrayCache("networks", np.uint8, (-1,), reserve=_DISK_RESERVE)
    key = hash_content(network.name.encode())
    if (cached := cache.get(key)) is not None:
        return cached.tobytes()
    from wastebench.models.graphs.builder import Graph

    graph = Graph(int8=network.runtime.precision == "int8")
    pixels = graph.input("pixels", np.uint8, [network.side, network.side, 3])
    graph.output("embedding", network.to_graph(pixels.cast(np.float32)), np.float32, [1, "width"])
    model: bytes = graph.model().SerializeToString()
    if graph.int8:
        cache.put(key, np.frombuffer(model, np.uint8))
    return model
