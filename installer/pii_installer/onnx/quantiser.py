"""The one quantiser: products in 8 bits, and the conditioning of outliers that keep their error small.

Weights get a scale for each output, and activations a scale for each token. A token's result then depends
on no other token's size, so padding and batching leave it as it is.

Trained models have a few channels far larger than the rest, which would use up a token's 255 levels.
Smoothing moves part of their size into the weights. A Hadamard rotation spreads what is left over a block
of channels. Both are undone in the weights, so only the rounding error changes.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.random import Generator
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from pii_installer.onnx.builder import MICROSOFT, Floats, GraphBuilder, integers, scalar

TINY = 1e-12
SCALE_SUFFIX = ".scale"
_ZERO = np.array(128, np.uint8)
_BLOCKS = (64, 32)
# Conditioning costs time in every run, so it has to cut the error by this factor.
_WORTHWHILE = 1.15
_SAMPLED_OUTPUTS = 256
_ROWS = 8192


@dataclass(frozen=True)
class Conditioning:
    """A change to a product's input that its weights undo. The default changes nothing."""

    smoothing: Floats | None = None
    """A factor for each input channel."""
    block: int = 0
    """The number of channels that are rotated together, if any are."""

    def on_activations(self, rows: Floats) -> Floats:
        """`rows` of the input, changed."""
        return self._rotate(rows if self.smoothing is None else rows * self.smoothing)

    def on_weights(self, rows: Floats) -> Floats:
        """`rows` of the weights, one for each output, changed to match."""
        return self._rotate(rows if self.smoothing is None else rows / self.smoothing)

    def in_graph(self, graph: GraphBuilder, name: str) -> str:
        """Add the nodes that do `on_activations` to the tensor `name` of `graph`."""
        if self.smoothing is not None:
            name = graph.emit("Mul", name, self.smoothing)
        if self.block:
            blocks = graph.emit("Reshape", name, integers(-1, self.block))
            rotated = graph.emit("MatMul", blocks, hadamard(self.block))
            name = graph.emit("Reshape", rotated, graph.emit("Shape", name))
        return name

    def _rotate(self, rows: Floats) -> Floats:
        return (
            (rows.reshape(-1, self.block) @ hadamard(self.block)).reshape(rows.shape) if self.block else rows
        )


@cache
def hadamard(size: int) -> Floats:
    """A rotation that spreads each of `size` channels evenly over all. `size` is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Without mixed signs, a mean that the channels share would pile up in one of them.
    signs = np.random.RandomState(size).choice([-1, 1], (size, 1))
    result: Floats = (matrix * signs / np.sqrt(size)).astype(np.float32)
    return result


def round_weights(
    rows: Floats, saturating: bool, dither: Generator | None = None
) -> tuple[NDArray[np.int8], Floats]:
    """The 8-bit levels of `rows`, and a scale for each row.

    A `saturating` CPU adds neighbouring products in 16 bits. They fit if no two neighbours sum to more than
    128, which keeps about half a bit more than halving every weight does.

    With `dither`, a weight is rounded up or down by chance. Weights that were rounded once and then trained a
    little need this: rounding to the nearest level would put each back where it started.
    """
    peak = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    if saturating:
        pairs = rows[:, :-1:2] + rows[:, 1::2]
        peak = np.maximum(peak, np.maximum(pairs.max(axis=1, initial=0), -pairs.min(axis=1, initial=0)))
    scales: Floats = np.maximum(peak, TINY) / np.float32(127)
    levels = rows / scales[:, None]
    if dither is not None:
        levels = np.floor(levels + dither.random(levels.shape, np.float32)).clip(-127, 127)
    return np.rint(levels, out=levels).astype(np.int8), scales


class Quantised(NamedTuple):
    """The names of two tensors: activations in 8 bits, and each token's largest magnitude."""

    levels: str
    peaks: str


def quantise(graph: GraphBuilder, name: str) -> Quantised:
    """Add the nodes that round the tensor `name` of `graph` to 8 bits, along its last axis."""

    def reduce(op_type: str) -> str:
        if graph.opset >= 18:
            return graph.emit(op_type, name, integers(-1))
        return graph.emit(op_type, name, axes=[-1])

    peaks = graph.emit("Max", reduce("ReduceMax"), graph.emit("Neg", reduce("ReduceMin")), scalar(TINY))
    levels = graph.emit("QuantizeLinear", graph.emit("Div", name, peaks), scalar(1 / 127), _ZERO)
    return Quantised(levels, peaks)


def multiply(
    graph: GraphBuilder,
    source: Quantised,
    weights: Floats,
    *,
    saturating: bool = True,
    dither: Generator | None = None,
    name: str | None = None,
) -> str:
    """Add the product of `source` and `weights`, which are `[outputs, inputs]`, to `graph`.

    `saturating` and `dither` are as for `round_weights`; the default suits every CPU. With a `name`, the
    levels are stored under it and the scales under it plus `SCALE_SUFFIX`.

    The caller adds any bias, since the operator would multiply its own by the token's scale.
    """
    levels, scales = round_weights(weights, saturating, dither)
    stored_levels = graph.add_constant(levels.T, name)
    stored_scales = graph.add_constant(scales / 127, name and name + SCALE_SUFFIX)
    operands = (source.levels, stored_levels, source.peaks, stored_scales)
    return graph.emit("MatMulIntegerToFloat", *operands, _ZERO, domain=MICROSOFT)


def look_up(graph: GraphBuilder, table: Floats, indexes: str, name: str) -> str:
    """Add the rows of `table` at the tensor `indexes` to `graph`. `name` is as for `multiply`."""
    # In parts, since a vocabulary's table can be a quarter of a model.
    parts = [round_weights(rows, saturating=False) for rows in np.array_split(table, 1 + len(table) // _ROWS)]
    levels, scales = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = graph.emit("Gather", graph.add_constant(levels, name), indexes)
    sizes = graph.emit("Gather", graph.add_constant(scales[:, None], name + SCALE_SUFFIX), indexes)
    return graph.emit("Mul", graph.emit("Cast", rows, to=TensorProto.FLOAT), sizes)


def choose_conditioning(samples: Floats, weights: Floats, saturating: bool) -> tuple[Conditioning, float]:
    """The cheapest conditioning that does about as well as the best, and its relative error.

    It is tried on the product of `samples` and `weights`. `saturating` is as for `round_weights`.
    """
    samples = _unit_rows(samples)
    smoothing = smoothing_for(samples, weights)
    conditionings = [Conditioning(), Conditioning(smoothing)]
    for block in [size for size in _BLOCKS if samples.shape[1] % size == 0][:1]:
        conditionings += [Conditioning(None, block), Conditioning(smoothing, block)]
    some = weights[:: max(1, len(weights) // _SAMPLED_OUTPUTS)]
    exact = samples @ some.T
    errors = [_error(conditioning, samples, some, exact, saturating) for conditioning in conditionings]
    return next(
        pair for pair in zip(conditionings, errors, strict=True) if pair[1] <= min(errors) * _WORTHWHILE
    )


def smoothing_for(samples: Floats, weights: Floats) -> Floats:
    """The factors that make each channel as large in the rows of `samples` as in those of `weights`."""
    factors: Floats = np.sqrt(_channel_sizes(weights) / _channel_sizes(_unit_rows(samples)))
    return factors


def _unit_rows(samples: Floats) -> Floats:
    """Each token has its own scale, so each counts the same."""
    result: Floats = samples / np.maximum(np.linalg.norm(samples, axis=1, keepdims=True), TINY)
    return result


def _channel_sizes(rows: Floats) -> Floats:
    squares = np.einsum("ij,ij->j", rows, rows)
    # A channel that is quiet in the samples may not be so in other text.
    sizes: Floats = np.sqrt(squares / max(squares.mean(), TINY) + np.float32(0.05))
    return sizes


def _error(
    conditioning: Conditioning, samples: Floats, weights: Floats, exact: Floats, saturating: bool
) -> float:
    activations, steps = round_weights(conditioning.on_activations(samples), saturating=False)
    levels, scales = round_weights(conditioning.on_weights(weights), saturating)
    rounded = (activations * steps[:, None]) @ (levels * scales[:, None]).T
    return relative_error(exact, rounded)


def relative_error(exact: Floats, rounded: Floats) -> float:
    """How far `rounded` is from `exact`, against how much the rows vary.

    What all tokens share is left out, since it says nothing about any of them.
    """
    spread = float(np.linalg.norm(exact - exact.mean(axis=0)))
    return float(np.linalg.norm(rounded - exact)) / max(spread, TINY)


@cache
def products_saturate() -> bool:
    """Whether this CPU clips 8-bit products, as x86 without VNNI does. Found by trying."""
    depth = 64
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["y"])],
        "saturation",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, [8, depth])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [8, 16])],
        [numpy_helper.from_array(np.full((depth, 16), 127, np.int8), "b")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    (product,) = session.run(None, {"a": np.full((8, depth), 255, np.uint8)})
    return bool((product != 255 * 127 * depth).any())
