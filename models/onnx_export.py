"""A trained model as one ONNX file, with its preprocessing and its class names."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch import nn

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import FLIP_AXES
from wastebench.datasets.process import errors_only, warning_filter
from wastebench.models.contract import Adapter
from wastebench.models.preprocessing import Averaged, Flipped

OPSET = 20
DOMAIN = "wastebench"
"""Of nodes that a module defines itself, in its `onnx_function`."""
_MOST_BYTES = 2**31 - 2**24


def inference_module(model: Adapter) -> nn.Module:
    """What `model.probabilities` does."""
    module = model.as_module()
    if not model.settings.flips:
        return module
    return Averaged([module, *(nn.Sequential(Flipped(axes), module) for axes in FLIP_AXES)])


class _FromBytes(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        probabilities = self.module(image.permute(2, 0, 1)[None].float())[0]
        return probabilities, probabilities.argmax(dim=0)


def is_our_onnx(path: Path) -> bool:
    with path.open("rb") as file:
        return b"wastebench" in file.read(32)


def write_onnx(model: Adapter, bins: Mapping[str, str | None], path: Path) -> None:
    """`image`, H × W × 3 bytes of RGB, gives `probabilities`, `index`, `label` and `major`."""
    from onnx import TensorProto, helper

    module = _FromBytes(inference_module(model)).eval().requires_grad_(False)
    if sum(one.nbytes for one in (*module.parameters(), *module.buffers())) > _MOST_BYTES:
        raise WastebenchError("This model is larger than the 2 GB that one ONNX file can hold.")
    with warning_filter("ignore"), ExitStack() as quiet:
        for library in ("torch.onnx", "torch.export", "onnxscript", "onnx_ir"):
            quiet.enter_context(errors_only(library))
        try:
            program = torch.onnx.export(
                module,
                (torch.zeros(300, 400, 3, dtype=torch.uint8),),
                input_names=["image"],
                output_names=["probabilities", "index"],
                dynamic_shapes=({0: "height", 1: "width"},),
                opset_version=OPSET,
                verbose=False,
            )
        except torch.onnx.errors.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise WastebenchError(f"torch cannot export this network to ONNX: {cause}") from error
    assert program is not None
    exported = program.model_proto
    graph = exported.graph
    for function in filter(None, (getattr(one, "onnx_function", None) for one in module.modules())):
        exported.functions.append(function)
        known = {one.domain for one in exported.opset_import}
        exported.opset_import.extend(
            one for one in function.opset_import if one.domain not in known
        )
    names = {"label": model.classes, "major": [bins.get(name) or "" for name in model.classes]}
    for output, texts in names.items():
        encoded: Any = [text.encode() for text in texts]
        graph.initializer.append(
            helper.make_tensor(f"{output}_names", TensorProto.STRING, [len(texts)], encoded)
        )
        graph.node.append(helper.make_node("Gather", [f"{output}_names", "index"], [output]))
        graph.output.append(helper.make_tensor_value_info(output, TensorProto.STRING, []))
    # torch notes on each node the source files that made it, with the paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    exported.producer_name = "wastebench"
    lists = {"classes": names["label"], "bins": names["major"]}
    helper.set_model_props(exported, {key: json.dumps(texts) for key, texts in lists.items()})
    path.write_bytes(exported.SerializeToString())
