"""Rewrite a published graph's projections as INT8 products."""

from collections.abc import Sequence

from pii_installer.onnx.builder import GraphBuilder
from pii_installer.onnx.quantiser import Conditioning, multiply, quantise
from pii_installer.tuning.projections import Projection, read_matrix


def rewrite_group(
    graph: GraphBuilder, group: Sequence[Projection], conditioning: Conditioning, saturating: bool
) -> None:
    """Replace a `group` of projections of `graph` that read one tensor, which is quantised once for them all.

    `conditioning` is applied to that tensor, and `saturating` is as for `round_weights`. Joining the weights
    as well gains nothing: splitting the result costs what the single product saves.
    """
    source = quantise(graph, conditioning.in_graph(graph, group[0].source))
    for projection in group:
        weights = conditioning.on_weights(read_matrix(graph, projection))
        output = multiply(graph, source, weights, saturating=saturating)
        if projection.bias:
            output = graph.emit("Add", output, projection.bias)
        graph.redirect(projection.output, output)
