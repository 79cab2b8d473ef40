"""A trained model as one ONNX file, with its preprocessing and its class names."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from google.protobuf.message import EncodeError
from onnx import helper

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import FLIP_AXES
from wastebench.models.contract import Adapter
from wastebench.models.familiarity import Familiarity
from wastebench.models.graphs.builder import Graph, Value, mean_of
from wastebench.models.graphs.photos import flipped

_PHOTO: list[int | str] = ["height", "width", 3]


@dataclass(frozen=True)
class Abstaining:
    threshold: float
    """The confidence below which there is no label."""
    familiarity: Familiarity


def is_our_onnx(path: Path) -> bool:
    with path.open("rb") as file:
        return b"wastebench" in file.read(32)


def write_onnx(
    model: Adapter,
    bins: Mapping[str, str | None],
    path: Path,
    *,
    int8: bool = False,
    abstaining: Abstaining | None = None,
) -> None:
    """`image`, H × W × 3 bytes of RGB, gives `probabilities`, `index`, `label` and `major`.

    With `abstaining` it also gives `guess`, `abstained` and `unfamiliar`, and where it abstains
    the label and the bin are empty.
    """
    graph = Graph(int8=int8)
    photo = graph.input("image", np.uint8, _PHOTO).cast(np.float32)
    shares = probabilities(model, photo).reshape(-1)
    answer = index = shares.then("ArgMax", keepdims=0)
    graph.output("probabilities", shares, np.float32, [len(model.classes)])
    graph.output("index", index, np.int64, [])
    names = {"classes": model.classes, "bins": [bins.get(name) or "" for name in model.classes]}
    labels, majors = (graph.value([*texts, ""]) for texts in names.values())
    doubts = {}
    if abstaining:
        unfamiliar = abstaining.familiarity.to_graph(photo).then("Greater", 1.0)
        unsure = shares.then("Gather", index).then("Less", float(abstaining.threshold))
        doubts = {"abstained": unsure.then("Or", unfamiliar), "unfamiliar": unfamiliar}
        answer = doubts["abstained"].then("Where", len(model.classes), index)
    graph.output("label", labels.then("Gather", answer), object, [])
    graph.output("major", majors.then("Gather", answer), object, [])
    if abstaining:
        graph.output("guess", labels.then("Gather", index), object, [])
    for name, doubt in doubts.items():
        graph.output(name, doubt, bool, [])
    helper.set_model_props(graph.model(), {key: json.dumps(texts) for key, texts in names.items()})
    try:
        path.write_bytes(graph.model().SerializeToString())
    except EncodeError as error:
        raise WastebenchError(
            "This model is larger than the 2 GB that one ONNX file can hold. Try --int8."
        ) from error


def probabilities(model: Adapter, photo: Value) -> Value:
    """What `model.probabilities` does."""
    if not model.settings.flips:
        return model.to_graph(photo)
    # Tracing takes seconds, so one view's graph is made and then repeated.
    one = Graph(int8=photo.graph.int8)
    shares = model.to_graph(one.input("photo", np.float32, _PHOTO))
    one.output("shares", shares, np.float32, [1, len(model.classes)])
    views = [photo, *(flipped(photo, axes) for axes in FLIP_AXES)]
    return mean_of([photo.graph.include(one.model(), view)[0] for view in views])
