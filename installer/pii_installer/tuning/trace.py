"""One run of the original graph, to learn its shapes and see its activations.

Exporters compute shapes, scales and slice bounds inside the graph, each in its own way. Observing them
spares the rewrites from knowing those ways.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper

from pii_installer.onnx.builder import Array, GraphBuilder


@dataclass(frozen=True)
class Trace:
    tokens: int
    shapes: Mapping[str, tuple[int, ...]]
    fixed: Mapping[str, Array]
    """Factors and slice bounds that the graph computes without reading the text."""
    samples: Mapping[str, Array]
    """The tensors asked for, one row a token."""

    def number(self, graph: GraphBuilder, name: str) -> float | None:
        """The value of a tensor that is one number, the same for every text."""
        if (tensor := graph.constant(name)) is not None:
            return float(graph.read(name).item()) if all(size == 1 for size in tensor.dims) else None
        value = self.fixed.get(name)
        return float(value.item()) if value is not None and value.size == 1 else None


def observe(
    model: onnx.ModelProto, folder: Path, feeds: Mapping[str, Array], sampled: Collection[str]
) -> Trace:
    """Run `model` on one row of tokens."""
    graph = GraphBuilder(model, folder)
    tensors = [name for node in graph.nodes() for name in node.output if name]
    fixed = _fixed_operands(graph)
    wanted = [*(f"{name}/shape" for name in tensors), *fixed, *sampled]

    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.node.extend(helper.make_node("Shape", [name], [f"{name}/shape"]) for name in tensors)
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(wanted))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # This order takes each shape at once. The default takes them last, and so holds every tensor.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    types = {
        item.name: helper.tensor_dtype_to_np_dtype(item.type.tensor_type.elem_type)
        for item in model.graph.input
    }
    results = session.run(None, {name: row.astype(types[name]) for name, row in feeds.items()})
    values = dict(zip((item.name for item in probe.graph.output), results, strict=True))

    return Trace(
        tokens=next(iter(feeds.values())).shape[1],
        shapes={name: tuple(values[f"{name}/shape"].tolist()) for name in tensors},
        fixed={name: values[name] for name in fixed},
        samples={name: values[name].reshape(-1, values[name].shape[-1]) for name in sampled},
    )


def _fixed_operands(graph: GraphBuilder) -> list[str]:
    varying = set(graph.inputs)
    operands: list[str] = []
    for node in graph.nodes():
        if node.op_type != "Shape" and varying.intersection(node.input):
            varying.update(filter(None, node.output))
            if node.op_type in ("Mul", "Div", "Slice"):
                operands += [name for name in node.input if name and name not in varying]
    return [name for name in dict.fromkeys(operands) if graph.constant(name) is None]
