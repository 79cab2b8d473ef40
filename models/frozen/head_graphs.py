"""The heads as parts of a graph: from one embedding to one row of probabilities."""

from typing import Any

import numpy as np
from onnx import ModelProto
from onnx.reference import ReferenceEvaluator

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.process import warning_filter
from wastebench.models.frozen.head import KernelHead
from wastebench.models.frozen.sklearn_head import LEAST_SHARE, SklearnHead
from wastebench.models.graphs.builder import OPSET, Value


def kernel_graph(head: KernelHead, embedding: Value) -> Value:
    units = ((embedding - head.mean) / head.deviation).unit_rows()
    landmarks = embedding.graph.rows(head.unit_landmarks(np.float64))
    # The weights are large and nearly cancel, so the sums keep their double precision.
    cosines = units.cast(np.float64).then("Gemm", landmarks.cast(np.float64), transB=1)
    kernel = ((cosines - np.float64(1)) * head.gamma.astype(np.float64)).then("Exp")
    weights = embedding.graph.value(head.weights.astype(np.float32)).cast(np.float64)
    return ((kernel @ weights).cast(np.float32) + head.offsets.astype(np.float32)).then("Softmax")


def estimator_graph(head: SklearnHead, embedding: Value) -> Value:
    standard = (embedding - head.mean.astype(np.float32)) / head.deviation.astype(np.float32)
    scores = embedding.graph.include(_converted(head), standard)[1].cast(np.float32)
    if not head.has_margins:
        scores = (scores + LEAST_SHARE).then("Log")
    places = np.eye(head.class_count, dtype=np.float32)[head.estimator.classes_]
    return (scores.reshape(1, -1) * float(head.sharpness)).then("Softmax") @ places


def _converted(head: SklearnHead) -> ModelProto:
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
    return model
