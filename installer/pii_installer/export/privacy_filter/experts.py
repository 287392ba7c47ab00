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
    source = Quantised(
        *(emit("Gather", part, tokens) for part in quantise(graph, balance.in_graph(graph, rows)))
    )
    results = _run_sorted(graph, layer, source, counts, balance)

    shares = emit("Unsqueeze", emit("Softmax", best_scores), integers(1))
    return emit("Reshape", emit("MatMul", shares, emit("Gather", results, way_back)), emit("Shape", normed))


def _run_sorted(graph: GraphBuilder, layer: Experts, source: Quantised, counts: str, balance: Balance) -> str:
    """The experts' results for rows that are sorted by expert. `counts` says how many each one has."""
    emit, sizes = graph.emit, layer.sizes
    limit, inner = sizes.swiglu_limit, sizes.intermediate_size

    def by_expert(rows: Quantised) -> enumerate[Quantised]:
        parts = (graph.emit_many(sizes.num_local_experts, "Split", name, counts) for name in rows)
        return enumerate(map(Quantised, *parts))

    def product(rows: Quantised, linear: Linear) -> str:
        return emit("Add", multiply(graph, rows, linear.weight), linear.bias)

    # The formula adds 1 to `up` after clipping it. Here the 1 is in the bias, and the clip is moved to match.
    gates, ups = [], []
    for expert, rows in by_expert(source):
        both = balance.undone(layer.gate_up.part(expert))
        gates.append(product(rows, both.part(slice(inner))))
        ups.append(product(rows, Linear(both.weight[inner:], both.bias[inner:] + 1)))
    gate = emit("Clip", emit("Concat", *gates, axis=0), "", scalar(limit))
    up = emit("Clip", emit("Concat", *ups, axis=0), scalar(1 - limit), scalar(1 + limit))
    active = emit("Mul", emit("QuickGelu", gate, alpha=sizes.swiglu_alpha, domain=MICROSOFT), up)

    # Which of these channels are large differs from token to token, so they are rotated, not smoothed.
    conditioning = Conditioning(block=0 if inner % _ROTATED_CHANNELS else _ROTATED_CHANNELS)
    results = [
        product(rows, Linear(conditioning.on_weights(layer.down.weight[expert]), layer.down.bias[expert]))
        for expert, rows in by_expert(quantise(graph, conditioning.in_graph(graph, active)))
    ]
    return emit("Concat", *results, axis=0)
