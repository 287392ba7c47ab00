"""MultiHeadAttention that is given its mask only when the mask hides something."""

from onnx import NodeProto, TensorProto, helper

from pii_installer.onnx.builder import GraphBuilder, integers
from pii_worker.model.graph import UNMASKED_FROM


def attend_padded(graph: GraphBuilder, masked: NodeProto) -> str:
    """Add `masked`, a MultiHeadAttention node whose last input is a padding mask of ones and zeros."""
    *operands, mask = masked.input
    unmasked = helper.make_node(masked.op_type, operands, [], domain=masked.domain)
    unmasked.attribute.extend(masked.attribute)
    is_unpadded = graph.emit("Cast", graph.emit("ReduceMin", mask, keepdims=0), to=TensorProto.BOOL)
    return attend(graph, is_unpadded, unmasked, masked)


def attend(graph: GraphBuilder, hides_nothing: str, unmasked: NodeProto, masked: NodeProto) -> str:
    """Add attention to `graph`: the node `unmasked` if the tensor `hides_nothing` is true, else `masked`.

    MultiHeadAttention takes its faster flash kernel only when it is given no mask. That kernel rounds
    differently, so short windows, which the worker stacks whether they are padded or not, never take it.
    """
    length = graph.emit("Gather", graph.emit("Shape", graph.inputs[0]), integers(1))
    is_short = graph.emit("Less", length, integers(UNMASKED_FROM))
    return graph.emit_choice(graph.emit("And", graph.emit("Not", is_short), hides_nothing), unmasked, masked)
