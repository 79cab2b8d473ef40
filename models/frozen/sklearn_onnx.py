"""A scikit-learn head inside an exported model.

torch writes a placeholder for the estimator, and skl2onnx's graph becomes that node's function.
"""

import itertools
from typing import Any

import numpy as np
import torch
from onnx import FunctionProto, helper
from onnx.reference import ReferenceEvaluator
from torch import nn

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.process import warning_filter
from wastebench.models.frozen.sklearn_head import LEAST_SHARE, SklearnHead
from wastebench.models.onnx_export import DOMAIN, OPSET

_numbers = itertools.count()


class ExportedEstimator(nn.Module):
    def __init__(self, head: SklearnHead) -> None:
        super().__init__()
        self.head, self.onnx_function = head, _as_function(head)
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(one)) for one in (head.mean, head.deviation)
        )
        self.places = nn.Buffer(torch.eye(head.class_count)[head.estimator.classes_.tolist()])

    def forward(self, embedding: torch.Tensor) -> torch.Tensor:
        scores = torch.onnx.ops.symbolic(
            f"{DOMAIN}::{self.onnx_function.name}",
            [(embedding - self.mean) / self.deviation],
            dtype=torch.float32,
            shape=(1, len(self.places)),
            version=1,
        )
        if not self.head.has_margins:
            scores = (scores + LEAST_SHARE).log()
        return (self.head.sharpness * scores).softmax(dim=1) @ self.places


def _as_function(head: SklearnHead) -> FunctionProto:
    from skl2onnx import to_onnx

    name = type(head.estimator).__name__
    trial = np.random.default_rng(0).normal(size=(3, len(head.mean))).astype(np.float32)
    options: dict[str, Any] = {"zipmap": False} | ({"raw_scores": True} if head.has_margins else {})
    try:
        with warning_filter("ignore"):
            model = to_onnx(head.estimator, trial[:1], options=options, target_opset=OPSET)
            graph, evaluator = model.graph, ReferenceEvaluator(model)
            found: Any = evaluator.run(None, {graph.input[0].name: trial})
    except Exception as error:  # The converter raises many types for what it does not cover.
        raise WastebenchError(f"skl2onnx cannot export this {name} head to ONNX.") from error
    scores = found[1] if head.has_margins else np.log(found[1] + LEAST_SHARE)
    expected = head.scores(trial)
    if scores.shape != expected.shape or not np.allclose(scores, expected, 1e-3, 1e-3):
        raise WastebenchError(f"In ONNX this {name} head would answer differently. Use another.")
    constants = [
        helper.make_node("Constant", [], [one.name], value=one) for one in graph.initializer
    ]
    return helper.make_function(
        DOMAIN,
        f"{name}{next(_numbers)}",
        [graph.input[0].name],
        [graph.output[1].name],
        [*constants, *graph.node],
        [helper.make_opsetid("", OPSET), *(one for one in model.opset_import if one.domain)],
    )
