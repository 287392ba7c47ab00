"""The two halves of a Privacy Filter layer: their weights, and what they compute, in plain NumPy.

The export runs a sample text through these to see how large each channel is, which decides how it is
rounded. `attention` and `experts` then build the same computation as a fast graph.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pii_installer.export.privacy_filter.checkpoint import Checkpoint
from pii_installer.export.privacy_filter.config import Architecture
from pii_installer.export.sample import softmax
from pii_installer.onnx.builder import Array, Floats


class Linear(NamedTuple):
    """`weight` is `[outputs, inputs]`. With one more axis in front, it holds a matrix for each expert."""

    weight: Floats
    bias: Floats

    def __call__(self, rows: Array) -> Array:
        result: Array = rows @ self.weight.T + self.bias
        return result

    def part(self, index: int | slice) -> "Linear":
        """The outputs, or the expert, at `index`."""
        return Linear(self.weight[index], self.bias[index])


def read_linear(checkpoint: Checkpoint, name: str, outputs: int, inputs: int, *, bias: bool = True) -> Linear:
    """The layer `name` of `checkpoint`, from `inputs` channels to `outputs`. Without `bias`, that is zero."""
    offsets = checkpoint.floats(f"{name}.bias", outputs) if bias else np.zeros(outputs, np.float32)
    return Linear(checkpoint.floats(f"{name}.weight", outputs, inputs), offsets)


def rms_norm(rows: Array, scale: Floats, sizes: Architecture) -> Array:
    """Each of `rows` divided by its root mean square, times `scale`. `sizes` gives the epsilon."""
    result: Array = rows / np.sqrt(np.square(rows).mean(axis=-1, keepdims=True) + sizes.rms_norm_eps) * scale
    return result


def rotary_tables(sizes: Architecture, positions: int) -> tuple[Floats, Floats]:
    """The cosines and sines that turn each pair of a head's channels, for this many `positions`.

    The settings are in `sizes`. YaRN slows the pairs that turned less than `beta_slow` times over the
    original context, leaves those that turned more than `beta_fast` times, and blends the ones between.
    """
    yarn, pairs = sizes.rope_parameters, sizes.head_dim // 2
    low, high = (
        pairs * math.log(yarn.original_max_position_embeddings / (turns * math.tau), yarn.rope_theta)
        for turns in (yarn.beta_fast, yarn.beta_slow)
    )
    if yarn.truncate:
        low, high = math.floor(low), math.ceil(high)
    low, high = max(low, 0), min(high, sizes.head_dim - 1)
    slowed = np.clip((np.arange(pairs) - low) / (high - low or 0.001), 0, 1)
    speeds = yarn.rope_theta ** (-np.arange(pairs) / pairs) * (1 - slowed + slowed / yarn.factor)
    angles = np.outer(np.arange(positions), speeds)
    gain = yarn.attention_factor or 1 + 0.1 * math.log(yarn.factor)
    return (np.cos(angles) * gain).astype(np.float32), (np.sin(angles) * gain).astype(np.float32)


@dataclass(frozen=True)
class Attention:
    """Each token attends to those within `sliding_window` of it, and to a sink that has no value."""

    sizes: Architecture
    norm: Floats
    query: Linear
    key: Linear
    value: Linear
    sinks: Floats
    output: Linear

    @classmethod
    def read(cls, checkpoint: Checkpoint, layer: int) -> Self:
        """The attention of this `layer` of `checkpoint`."""
        sizes, block = checkpoint.architecture, f"model.layers.{layer}"
        width = sizes.hidden_size
        queries, keys = sizes.num_attention_heads * sizes.head_dim, sizes.num_key_value_heads * sizes.head_dim

        def linear(letter: str, outputs: int, inputs: int) -> Linear:
            name = f"{block}.self_attn.{letter}_proj"
            return read_linear(checkpoint, name, outputs, inputs, bias=sizes.attention_bias)

        return cls(
            sizes,
            norm=checkpoint.floats(f"{block}.input_layernorm.weight", width),
            query=linear("q", queries, width),
            key=linear("k", keys, width),
            value=linear("v", keys, width),
            sinks=checkpoint.floats(f"{block}.self_attn.sinks", sizes.num_attention_heads),
            output=linear("o", width, queries),
        )

    def run(self, normed: Array) -> Array:
        """What attention adds to the tokens of one text, whose `normed` rows are given."""
        sizes, tokens = self.sizes, len(normed)
        cosines, sines = rotary_tables(sizes, tokens)

        def heads(linear: Linear) -> Array:
            """`[key heads, heads that share one, tokens, channels]`"""
            rows = linear(normed).reshape(tokens, sizes.num_key_value_heads, -1, sizes.head_dim)
            return rows.transpose(1, 2, 0, 3)

        def turned(rows: Array) -> Array:
            even, odd = rows[..., 0::2], rows[..., 1::2]
            return np.concatenate([even * cosines - odd * sines, odd * cosines + even * sines], axis=-1)

        scores = (
            turned(heads(self.query)) @ turned(heads(self.key)).swapaxes(2, 3) / math.sqrt(sizes.head_dim)
        )
        distances = np.abs(np.subtract.outer(np.arange(tokens), np.arange(tokens)))
        scores[..., distances > sizes.sliding_window] = -np.inf
        sinks = np.broadcast_to(self.sinks.reshape(*scores.shape[:2], 1, 1), (*scores.shape[:3], 1))
        mixed: Array = softmax(np.concatenate([scores, sinks], axis=-1))[..., :-1] @ heads(self.value)
        return self.output(mixed.transpose(2, 0, 1, 3).reshape(tokens, -1))


@dataclass(frozen=True)
class Experts:
    """A router sends each token to a few small gated networks, and weighs their results."""

    sizes: Architecture
    norm: Floats
    router: Linear
    gate_up: Linear
    down: Linear

    @classmethod
    def read(cls, checkpoint: Checkpoint, layer: int) -> Self:
        """The experts of this `layer` of `checkpoint`."""
        sizes, block = checkpoint.architecture, f"model.layers.{layer}"
        count, width, inner = sizes.num_local_experts, sizes.hidden_size, sizes.intermediate_size

        def stacked(name: str, outputs: int, inputs: int) -> Linear:
            weight = checkpoint.floats(f"{block}.mlp.experts.{name}", count, inputs, outputs)
            bias = checkpoint.floats(f"{block}.mlp.experts.{name}_bias", count, outputs)
            return Linear(weight.swapaxes(1, 2), bias)

        return cls(
            sizes,
            norm=checkpoint.floats(f"{block}.post_attention_layernorm.weight", width),
            router=read_linear(checkpoint, f"{block}.mlp.router", count, width),
            gate_up=stacked("gate_up_proj", 2 * inner, width),
            down=stacked("down_proj", width, inner),
        )

    def run(self, normed: Array) -> Array:
        """What the experts add to the tokens whose `normed` rows are given."""
        limit, alpha = self.sizes.swiglu_limit, self.sizes.swiglu_alpha
        scores = self.router(normed)
        chosen = np.argsort(-scores)[:, : self.sizes.num_experts_per_tok]
        shares = softmax(np.take_along_axis(scores, chosen, axis=1))
        result = np.zeros_like(normed)
        for expert in np.unique(chosen).tolist():
            tokens, places = np.nonzero(chosen == expert)
            gate, up = np.split(self.gate_up.part(expert)(normed[tokens]), 2, axis=1)
            gate = np.minimum(gate, limit)
            sigmoid = (1 + np.tanh(alpha * gate / 2)) / 2
            active = gate * sigmoid * (np.clip(up, -limit, limit) + 1)
            result[tokens] += self.down.part(expert)(active) * shares[tokens, places, None]
        return result
