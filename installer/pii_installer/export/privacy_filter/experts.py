"""Privacy Filter's mixture of experts as a graph of plain INT8 products.

Each token goes to a few of many experts. The (token, expert) pairs are sorted by expert, so that each expert
gets its tokens as one matrix, which may be empty. After the experts have run, the rows are put back in order
and weighed. The router stays in FP32, since a small error in it can send a token to another expert.

ONNX Runtime has one operator for all this, `QMoE`. It is slower, and can hang in releases before 1.27.1.
"""

import numpy as np

from pii_installer.export.privacy_filter.balance import Balance
from pii_installer.export.privacy_filter.layers import Experts, Linear
from pii_installer.onnx.builder import MICROSOFT, Array, GraphBuilder, integers, scalar
from pii_installer.onnx.quantiser import Conditioning, Quantised, multiply, quantise

_ROTATED_CHANNELS = 32
_SAMPLED_OUTPUTS = 16
# The activations of so many experts are computed together. Those of all would not fit in the CPU's cache.
_GROUP = 8


def add_experts(graph: GraphBuilder, layer: Experts, normed: str, samples: Array) -> str:
    """Add the experts of `layer` to `graph`, reading the tensor `normed`, whose rows are like `samples`."""
    emit, sizes = graph.emit, layer.sizes
    width, per_token = sizes.hidden_size, sizes.num_experts_per_tok
    rows = emit("Reshape", normed, integers(-1, width))

    scores = emit("Gemm", rows, layer.router.weight, layer.router.bias, transB=1)
    best_scores, chosen = graph.emit_many(2, "TopK", scores, integers(per_token))
    pairs = emit("Reshape", chosen, integers(-1))
    _, order = graph.emit_many(2, "TopK", pairs, emit("Shape", pairs), largest=0)
    ones = emit("Expand", integers(1), emit("Shape", pairs))
    counts = emit(
        "ScatterElements", np.zeros(sizes.num_local_experts, np.int64), pairs, ones, reduction="add"
    )
    places = emit("CumSum", ones, np.array(0, np.int64), exclusive=1)
    way_back = emit("Reshape", emit("ScatterElements", order, order, places), integers(-1, per_token))

    balance = Balance.fit(samples, layer.gate_up.weight[:, ::_SAMPLED_OUTPUTS].reshape(-1, width))
    tokens = emit("Div", order, integers(per_token))
    source = Quantised(*(emit("Gather", part, tokens) for part in balance.quantise(graph, rows)))
    inputs = list(enumerate(_split(graph, source, counts, sizes.num_local_experts)))
    groups = [dict(inputs[first : first + _GROUP]) for first in range(0, len(inputs), _GROUP)]
    outputs = [output for group in groups for output in _run_group(graph, layer, group, counts, balance)]
    results = emit("Concat", *outputs, axis=0)

    shares = emit("Unsqueeze", emit("Softmax", best_scores), integers(1))
    return emit("Reshape", emit("MatMul", shares, emit("Gather", results, way_back)), emit("Shape", normed))


def _split(graph: GraphBuilder, rows: Quantised, counts: str, parts: int) -> list[Quantised]:
    # Older runtimes give the peaks of no rows the shape of those rows.
    peaks = graph.emit("Reshape", rows.peaks, integers(-1, 1))
    return list(
        map(Quantised, *(graph.emit_many(parts, "Split", name, counts) for name in (rows.levels, peaks)))
    )


def _run_group(
    graph: GraphBuilder, layer: Experts, group: dict[int, Quantised], counts: str, balance: Balance
) -> list[str]:
    """The results of the experts in `group`, which has their rows. `counts` has every expert's number."""
    emit, sizes = graph.emit, layer.sizes
    limit, alpha, inner = sizes.swiglu_limit, sizes.swiglu_alpha, sizes.intermediate_size

    # The formula adds 1 to `up` after clipping it. Here the 1 is in the bias, and the clip is moved to match.
    gates, ups = [], []
    for expert, rows in group.items():
        weight, bias = layer.gate_up.part(expert)
        gates.append(balance.project(graph, rows, Linear(weight[:inner], bias[:inner])))
        ups.append(balance.project(graph, rows, Linear(weight[inner:], bias[inner:] + 1)))
    gate = emit("Clip", emit("Concat", *gates, axis=0), "", scalar(limit))
    up = emit("Clip", emit("Concat", *ups, axis=0), scalar(1 - limit), scalar(1 + limit))
    active = emit("Mul", emit("QuickGelu", gate, alpha=alpha, domain=MICROSOFT), up)

    # Which of these channels are large differs from token to token, so they are rotated, not smoothed.
    rotation = Conditioning(block=0 if inner % _ROTATED_CHANNELS else _ROTATED_CHANNELS)
    own_counts = emit("Gather", counts, integers(*group))
    parts = _split(graph, quantise(graph, rotation.in_graph(graph, active)), own_counts, len(group))
    results = []
    for expert, rows in zip(group, parts, strict=True):
        weight, bias = layer.down.part(expert)
        results.append(emit("Add", multiply(graph, rows, rotation.on_weights(weight)), bias))
    return results
