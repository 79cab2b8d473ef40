"""Writing an ONNX graph as arithmetic on values."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper

OPSET = 20
_IR_VERSION = 10


class Graph:
    """Nodes and constants. Each is kept once, however often it is asked for.

    Args:
        int8: Whether those who add weights should store them in 8 bits.
    """

    def __init__(self, *, int8: bool) -> None:
        self.int8 = int8
        self._model = helper.make_model(
            onnx.GraphProto(name="wastebench"),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
            producer_name="wastebench",
        )
        self._graph = self._model.graph
        self._known: dict[object, Value] = {}

    def input(self, name: str, dtype: type, shape: list[int | str]) -> "Value":
        self._graph.input.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return Value(self, name)

    def output(self, name: str, value: "Value", dtype: type, shape: list[int | str]) -> None:
        self._graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, _element(dtype), shape))

    def value(self, given: Any) -> "Value":
        """`given` as it is, or as a constant. A Python float has single precision."""
        if isinstance(given, Value):
            return given
        array = np.asarray(given, np.float32 if type(given) is float else None, order="C")
        key = array.dtype, array.shape, hashlib.sha256(array.data).digest()
        if key not in self._known:
            self._graph.initializer.append(numpy_helper.from_array(array, self._named(key).name))
        return self._known[key]

    def rows(self, array: np.ndarray) -> "Value":
        """A float32 constant. Under `int8` it is stored in a byte a number, scaled by rows."""
        if not self.int8:
            return self.value(array.astype(np.float32))
        steps, scales = in_steps(array.reshape(len(array), -1), 127)
        return (self.value(steps).cast(np.float32) * scales[:, None]).reshape(*array.shape)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> "Value":
        return self.nodes(1, operator, *inputs, **attributes)[0]

    def nodes(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list["Value"]:
        """The `count` outputs of one node."""
        names = tuple(self.value(one).name for one in inputs)
        keys = [(operator, names, repr(attributes), at) for at in range(count)]
        if keys[0] not in self._known:
            outputs = [self._named(key).name for key in keys]
            self._graph.node.append(helper.make_node(operator, names, outputs, **attributes))
        return [self._known[key] for key in keys]

    def include(
        self, model: onnx.ModelProto, given: "Value", instead: Mapping[str, "Value"] | None = None
    ) -> list["Value"]:
        """The outputs of a model whose one input is `given`, with values `instead` of constants."""
        prefix, replaced = f"{len(self._graph.node)}.", instead or {}
        inner = compose.add_prefix_graph(model.graph, prefix)
        ties = {
            prefix + one.name: replaced.get(one.name) or self.value(numpy_helper.to_array(one))
            for one in model.graph.initializer
        }
        for name, value in (ties | {inner.input[0].name: given}).items():
            self._graph.node.append(helper.make_node("Identity", [value.name], [name]))
        for node in inner.node:
            # torch notes the source files that made each node, with the paths of this machine.
            del node.metadata_props[:]
        self._graph.node.extend(inner.node)
        self._model.functions.extend(
            one for one in model.functions if one not in self._model.functions
        )
        domains = {one.domain for one in self._model.opset_import}
        self._model.opset_import.extend(
            one for one in model.opset_import if one.domain not in domains
        )
        return [Value(self, one.name) for one in inner.output]

    def model(self) -> onnx.ModelProto:
        return self._model

    def _named(self, key: object) -> "Value":
        self._known[key] = Value(self, f"v{len(self._known)}")
        return self._known[key]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Its operators are NumPy's, but that both sides must be of one type."""

    graph: Graph
    name: str
    __array_ufunc__ = None  # So that an array on the left leaves the operator to this.

    def then(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.node(operator, self, *others, **attributes)

    def _after(self, operator: str, first: Any) -> "Value":
        return self.graph.node(operator, first, self)

    __add__ = __radd__ = partialmethod(then, "Add")
    __mul__ = __rmul__ = partialmethod(then, "Mul")
    __sub__ = partialmethod(then, "Sub")
    __rsub__ = partialmethod(_after, "Sub")
    __truediv__ = partialmethod(then, "Div")
    # ONNX divides whole numbers toward zero, so this is for those that are not negative.
    __floordiv__ = partialmethod(then, "Div")
    __matmul__ = partialmethod(then, "MatMul")

    def cast(self, dtype: type) -> "Value":
        return self.then("Cast", to=_element(dtype))

    def clip(self, min: Any = None, max: Any = None) -> "Value":
        raised = self if min is None else self.then("Max", min)
        return raised if max is None else raised.then("Min", max)

    def reshape(self, *shape: int) -> "Value":
        return self.then("Reshape", shape)

    def transpose(self, *axes: int) -> "Value":
        return self.then("Transpose", perm=axes)

    def part(self, start: int, stop: int | None = None, *, axis: int) -> "Value":
        return self.then("Slice", [start], [2**62 if stop is None else stop], [axis])

    def unit_rows(self) -> "Value":
        return self / (self * self).then("ReduceSum", [-1]).then("Sqrt")


def joined(values: list[Value], axis: int) -> Value:
    return values[0].then("Concat", *values[1:], axis=axis)


def mean_of(values: list[Value]) -> Value:
    return values[0].then("Mean", *values[1:])


def in_steps(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers up to ±`most`, and for each row the scale that turns them back."""
    scales = (np.abs(rows).max(axis=1).astype(np.float32) / most).clip(min=1e-20)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def _element(dtype: type) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
