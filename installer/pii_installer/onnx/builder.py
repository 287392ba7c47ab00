"""The one way in which graphs are written, whether new or rewritten.

A builder starts from a published graph or from an empty one. `emit` adds a node and returns the name of its
result, and `redirect` gives an existing tensor a new producer. Nothing is ever deleted: saving walks back
from the outputs and leaves out what they no longer need.

Weights stay on disk until they are asked for, and new ones go to disk at once, so that building a graph
holds one matrix in memory at a time.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Floats = NDArray[np.float32]

MICROSOFT = "com.microsoft"
OWN_PRODUCER = "pii-worker"
"""How `producer_name` starts in a graph that an export built."""
# ONNX Runtime's shape inference cannot read external tensors, so small ones stay in the graph.
_INLINE_BYTES = 1024
_PAGE = 4096
_CHUNK = 1 << 24


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    """The value of the attribute `name` of `node`, or `default` if it has none."""
    return next((helper.get_attribute_value(item) for item in node.attribute if item.name == name), default)


class GraphBuilder:
    """A graph that is being read and added to. Tensors are referred to by their names."""

    def __init__(self, model: onnx.ModelProto, folder: Path, data: BinaryIO | None = None) -> None:
        """Start from `model`, whose external data is in `folder`.

        Large weights are written to `data`, a new file. Without it they stay inside the graph.
        """
        self._model = model
        self._folder = folder
        self._data = data
        self._written: set[str] = set()
        self._emitted: dict[bytes, NodeProto] = {}
        self._small_constants: dict[bytes, str] = {}
        self._serial = 0
        self.opset: int = next(item.version for item in model.opset_import if item.domain in ("", "ai.onnx"))
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self.inputs = [item.name for item in model.graph.input if item.name not in self.constants]
        self._producers: dict[str, NodeProto] = {}
        for node in model.graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                self.constants[node.output[0]] = node.attribute[0].t
            else:
                self._producers.update(dict.fromkeys(filter(None, node.output), node))

    @classmethod
    def token_classifier(
        cls, producer: str, inputs: Sequence[str], labels: int, data: BinaryIO | None = None
    ) -> "GraphBuilder":
        """An empty graph from integer `inputs` to `logits`, which `redirect` must give a producer.

        `producer` names the code that builds it, `labels` is the width of the logits, and `data` is as above.
        """
        shape = ["batch", "tokens"]
        graph = helper.make_graph(
            [],
            "token_classifier",
            [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in inputs],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [*shape, labels])],
        )
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, producer_name=producer, ir_version=8, opset_imports=opsets)
        return cls(model, Path(), data)

    def nodes(self, *op_types: str) -> list[NodeProto]:
        """The nodes that the outputs need, in running order; only those of `op_types`, if any are given."""
        ordered: dict[int, NodeProto] = {}
        stack = [(item.name, False) for item in reversed(self._model.graph.output)]
        while stack:
            name, ready = stack.pop()
            node = self._producers.get(name)
            if node is None or id(node) in ordered:
                continue
            if ready:
                ordered[id(node)] = node
            else:
                stack += [(name, True), *((source, False) for source in reversed(_reads(node)))]
        return [node for node in ordered.values() if not op_types or node.op_type in op_types]

    def source(self, name: str) -> str:
        """The tensor behind `name`, past the copies and casts to float that exporters leave about."""
        while (node := self._producers.get(name)) is not None and (
            node.op_type == "Identity"
            or (node.op_type == "Cast" and attribute(node, "to") == TensorProto.FLOAT)
        ):
            name = node.input[0]
        return name

    def producer(self, name: str, *op_types: str) -> NodeProto | None:
        """The node that makes the tensor `name`, if it is of one of `op_types`."""
        node = self._producers.get(self.source(name))
        return node if node is not None and node.op_type in op_types else None

    def operands(self, name: str, op_type: str) -> Iterator[tuple[str, str]]:
        """If `name` is made by the commutative operator `op_type`, its two inputs in both orders."""
        if (node := self.producer(name, op_type)) is not None:
            yield node.input[0], node.input[1]
            yield node.input[1], node.input[0]

    def constant(self, name: str) -> TensorProto | None:
        """The stored tensor behind `name`, without its external data, or None if it is computed."""
        return self.constants.get(self.source(name))

    def read(self, name: str) -> Array:
        """The values of the constant `name`."""
        tensor = self.constants[self.source(name)]
        if tensor.data_location == TensorProto.EXTERNAL:
            raw = b"".join(self._chunks(tensor))
            tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=raw)
        return numpy_helper.to_array(tensor)

    def add_constant(self, value: Array, name: str | None = None) -> str:
        """Add `value`, under `name` if one is given, and return its name. Small unnamed values are shared."""
        tensor = numpy_helper.from_array(value)
        is_small = value.nbytes <= _INLINE_BYTES
        if name is None and is_small:
            name = self._small_constants.setdefault(tensor.SerializeToString(), self._new_name("constant"))
        name = name or self._new_name("weight")
        if not is_small and self._data is not None:
            tensor = self._write(tensor)
            self._written.add(name)
        self.constants[name] = tensor
        return name

    def emit(self, op_type: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        """Add an `op_type` node of `domain` with `attributes`, and return the name of its output.

        `inputs` are tensors' names or constant values. If an equal node has been added, that one is used.
        """
        return self.emit_many(1, op_type, *inputs, domain=domain, **attributes)[0]

    def emit_many(
        self, outputs: int, op_type: str, *inputs: str | Array, domain: str = "", **attributes: Any
    ) -> list[str]:
        """Like `emit`, for a node with this number of `outputs`."""
        names = [item if isinstance(item, str) else self.add_constant(item) for item in inputs]
        node = helper.make_node(op_type, names, [], domain=domain, **attributes)
        key = node.SerializeToString()
        if key not in self._emitted:
            node.output.extend(self._new_name(op_type) for _ in range(outputs))
            node.name = node.output[0]
            self._emitted[key] = node
            self._producers.update(dict.fromkeys(node.output, node))
        return list(self._emitted[key].output)

    def emit_choice(self, condition: str, if_true: NodeProto, if_false: NodeProto) -> str:
        """Add an If on the tensor `condition`.

        The nodes `if_true` and `if_false` have no outputs yet, and each gives a float tensor.
        """
        branches: dict[str, Any] = {}
        for key, node in (("then_branch", if_true), ("else_branch", if_false)):
            node.output.append(self._new_name(key))
            result = helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None)
            branches[key] = helper.make_graph([node], key, [], [result])
        return self.emit("If", condition, **branches)

    def redirect(self, old: str, new: str) -> None:
        """Make everything that reads `old` read `new`."""
        self._producers[old] = helper.make_node("Identity", [new], [old], self._new_name("Identity"))

    def add_output(self, name: str, source: str, shape: Sequence[str | int]) -> None:
        """Make the float tensor `source`, which has this `shape`, an output called `name`."""
        self._model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        self.redirect(name, source)

    def save(self, path: Path) -> None:
        """Write the graph to `path`, which must be in the same folder as `data`."""
        path.write_bytes(self.to_model().SerializeToString())

    def to_model(self) -> onnx.ModelProto:
        """The finished graph."""
        nodes = self.nodes()
        needed = {name for node in nodes for name in _reads(node)}
        source = self._model.graph
        graph = helper.make_graph(
            nodes,
            source.name,
            [item for item in source.input if item.name in self.inputs],
            source.output,
            [self._carry(name) for name in self.constants if name in needed],
            # Known shapes let ONNX Runtime apply its own fusions.
            value_info=[item for item in source.value_info if item.name in needed],
        )
        for node in graph.node:
            node.ClearField("metadata_props")
            node.ClearField("doc_string")
        opsets = {MICROSOFT: 1} | {item.domain: item.version for item in self._model.opset_import}
        return helper.make_model(
            graph,
            producer_name=self._model.producer_name,
            ir_version=self._model.ir_version,
            opset_imports=[helper.make_opsetid(domain, version) for domain, version in opsets.items()],
        )

    def _new_name(self, hint: str) -> str:
        while True:
            self._serial += 1
            name = f"pii_{self._serial}_{hint}"
            if name not in self.constants and name not in self._producers:
                return name

    def _carry(self, name: str) -> TensorProto:
        tensor = self.constants[name]
        large = tensor.data_location == TensorProto.EXTERNAL or len(tensor.raw_data) > _INLINE_BYTES
        if large and self._data is not None and name not in self._written:
            tensor = self._write(tensor)
        result = TensorProto()
        result.CopyFrom(tensor)
        result.name = name
        return result

    def _write(self, tensor: TensorProto) -> TensorProto:
        assert self._data is not None
        self._data.write(bytes(-self._data.tell() % _PAGE))
        offset = self._data.tell()
        self._data.writelines(self._chunks(tensor))
        length = self._data.tell() - offset
        result = TensorProto(dims=tensor.dims, data_type=tensor.data_type, data_location=TensorProto.EXTERNAL)
        place = {"location": Path(self._data.name).name, "offset": offset, "length": length}
        for key, value in place.items():
            result.external_data.add(key=key, value=str(value))
        return result

    def _chunks(self, tensor: TensorProto) -> Iterator[bytes]:
        if tensor.data_location != TensorProto.EXTERNAL:
            yield tensor.raw_data
            return
        place = {entry.key: entry.value for entry in tensor.external_data}
        path = self._folder / place["location"]
        start = int(place.get("offset", 0))
        length = int(place.get("length", path.stat().st_size - start))
        with path.open("rb") as file:
            file.seek(start)
            for done in range(0, length, _CHUNK):
                yield file.read(min(_CHUNK, length - done))


def _reads(node: NodeProto) -> list[str]:
    branches = [item.g for item in node.attribute] if node.op_type == "If" else []
    return [*node.input, *(name for branch in branches for inner in branch.node for name in inner.input)]


def integers(*values: int) -> Array:
    """`values` as a constant, such as a shape or a list of axes."""
    return np.array(values, np.int64)


def scalar(value: float) -> Array:
    """`value` as an FP32 constant."""
    return np.array(value, np.float32)
