"""A torch module as part of a graph."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.process import errors_only, warning_filter
from wastebench.models.graphs.builder import OPSET, Value

_MOST_BYTES = 2**31 - 2**24
_LEAST_TO_ROUND = 4096


def traced_on_pixels(module: nn.Module, pixels: Value, side: int) -> Value:
    """`module` takes a batch of one, `side` × `side`, with values from 0 to 1."""
    return _traced(module, _as_batch(pixels) / 255.0, (side, side), None)


def traced_on_photo(module: nn.Module, photo: Value) -> Value:
    """`module` takes a batch of one, of any size, with values up to 255."""
    return _traced(module, _as_batch(photo), (300, 400), ({2: "height", 3: "width"},))


def _as_batch(image: Value) -> Value:
    return image.transpose(2, 0, 1).then("Unsqueeze", [0])


def _traced(module: nn.Module, batch: Value, size: tuple[int, int], varying: Any) -> Value:
    module.eval().requires_grad_(False)
    if sum(one.nbytes for one in (*module.parameters(), *module.buffers())) > _MOST_BYTES:
        raise WastebenchError("This model is larger than the 2 GB that one ONNX file can hold.")
    with warning_filter("ignore"), ExitStack() as quiet:
        for library in ("torch.onnx", "torch.export", "onnxscript", "onnx_ir"):
            quiet.enter_context(errors_only(library))
        try:
            program = torch.onnx.export(
                module,
                (torch.zeros(1, 3, *size),),
                dynamic_shapes=varying,
                opset_version=OPSET,
                verbose=False,
            )
        except torch.onnx.errors.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise WastebenchError(f"torch cannot export this network to ONNX: {cause}") from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = batch.graph
    arrays = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    matrices = {name: graph.rows(array) for name, array in arrays.items() if _is_large(array)}
    return graph.include(model, batch, matrices)[0]


def _is_large(array: np.ndarray) -> bool:
    """Rows of a few numbers, such as a depthwise kernel's, gain little by rounding."""
    is_matrix = array.dtype == np.float32 and array.ndim > 1
    return is_matrix and array.size >= _LEAST_TO_ROUND and array[0].size >= 32
