"""Running a graph in ONNX Runtime, which is told to report no usage."""

import os
from collections.abc import Callable

import numpy as np

# It is read as the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()


def runner(model: bytes, threads: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the graph's input to its output, which threads may share."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin between calls, on cores that the caller wants.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda given: session.run(None, {name: given})[0]
