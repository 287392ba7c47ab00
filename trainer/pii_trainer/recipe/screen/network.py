"""The screen's network: a few residual convolutions over the built-in model's tokens.

While it trains, a token's vector is computed from the model's embedding of the piece and from the piece's
shape, so that a rare piece behaves like its common neighbours. The graph stores only the resulting table.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto
from torch import Tensor, nn

from pii_installer.onnx.builder import Array, GraphBuilder, integers

_TABLE_WIDTH = 40  # Each unit adds a byte for every piece to the wheel.
_WIDTH = 64
_DILATIONS = (1, 1, 2, 4, 8)
_LEVELS = 127
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"^▁",
        r"^▁?[A-ZÀ-ÞА-ЯЁ]",
        r"[A-ZÀ-ÞА-ЯЁ]{2}",
        r"[a-z]",
        r"\d",
        r"[^\w▁]|_",
        r"[\n\t]",
        r"[À-ɏ]",
        r"[А-я]",
        r"[\u3400-\u9fff]",
        r"[\u3041-\u3096]",
        r"[\u30a1-\u30ff]",
        r"[\uac00-\ud7a3]",
        *(rf"^▁?[^▁]{{{length}}}$" for length in range(1, 6)),
    )
]


def piece_features(pieces: Sequence[tuple[str, float]], embeddings: Tensor) -> Tensor:
    """A row for each of the `pieces` (text and log probability), which have these `embeddings`."""
    shapes = [
        [*(2.0 * bool(shape.search(text)) for shape in _SHAPES), max(score, -16) / 2 + 6]
        for text, score in pieces
    ]
    centred = embeddings - embeddings.mean(0)
    return torch.cat([0.5 * centred / centred.std(), torch.tensor(shapes)], 1)


class Network(nn.Module):
    """Token ids to one logit each. `features` is from `piece_features`."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.features = features
        self.embed = nn.Sequential(
            nn.Linear(features.shape[1], 192), nn.ReLU(), nn.Linear(192, _TABLE_WIDTH), nn.Tanh()
        )
        self.widen = nn.Conv1d(_TABLE_WIDTH, _WIDTH, 1)
        self.layers = nn.ModuleList(
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=step, dilation=step) for step in _DILATIONS
        )
        self.head = nn.Conv1d(_WIDTH, 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -math.log(10))

    def forward(self, ids: Tensor) -> Tensor:
        """The logits for `ids`, which are `[rows, tokens]`."""
        distinct, places = ids.unique(return_inverse=True)
        hidden = self.widen(
            nn.functional.embedding(places, self.embed(self.features[distinct])).transpose(1, 2)
        )
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        logits: Tensor = self.head(hidden)[:, 0]
        return logits

    def to_graph(self) -> onnx.ModelProto:
        """The same function as a graph from `input_ids` to `logits`, with the table in 8 bits."""
        graph = GraphBuilder.token_classifier("pii-worker screen 1", ["input_ids"], 1)
        with torch.no_grad():
            table = np.rint(self.embed(self.features).numpy() * _LEVELS).astype(np.int8)
        rows = graph.emit("Cast", graph.emit("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        # In two dimensions, for which ONNX Runtime has its fast kernels.
        columns = graph.emit("Unsqueeze", graph.emit("Transpose", rows, perm=[0, 2, 1]), integers(2))
        weight, bias = _weights(self.widen)
        hidden = graph.emit("Conv", columns, weight / _LEVELS, bias)
        for layer, step in zip(self.layers, _DILATIONS, strict=True):
            mixed = graph.emit("Conv", hidden, *_weights(layer), dilations=[1, step], pads=[0, step, 0, step])
            hidden = graph.emit("Add", hidden, graph.emit("Relu", mixed))
        logits = graph.emit("Conv", hidden, *_weights(self.head))
        graph.redirect("logits", graph.emit("Reshape", logits, integers(0, -1, 1)))
        return graph.to_model()


def _weights(layer: nn.Module) -> tuple[Array, Array]:
    weight, bias = (layer.get_parameter(name).detach().numpy() for name in ("weight", "bias"))
    return weight[:, :, None], bias
