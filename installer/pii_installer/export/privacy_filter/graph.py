"""The whole Privacy Filter graph, written half a layer at a time.

A sample text goes through each half in NumPy as its nodes are added, so that they can be fitted to real
activations. No more than one layer's weights are in memory.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto

from pii_installer.export.privacy_filter.attention import Blocks, add_attention
from pii_installer.export.privacy_filter.checkpoint import Checkpoint
from pii_installer.export.privacy_filter.experts import add_experts
from pii_installer.export.privacy_filter.layers import Attention, Experts, read_linear, rms_norm
from pii_installer.onnx.builder import OWN_PRODUCER, Floats, GraphBuilder
from pii_installer.progress import progress_bar

_PRODUCER = f"{OWN_PRODUCER} privacy filter graph 2"


def write_graph(checkpoint: Checkpoint, sample_ids: Sequence[int], path: Path, data_path: Path) -> None:
    """Write the graph of `checkpoint` to `path`, and its weights to `data_path`, in the same folder.

    `sample_ids` are the tokens of a text like those that the model will read.
    """
    sizes = checkpoint.architecture
    labels = len(sizes.id2label)
    head = read_linear(checkpoint, "score", labels, sizes.hidden_size)
    with data_path.open("wb") as data, progress_bar("Exporting", sizes.num_hidden_layers, "layer") as bar:
        graph = GraphBuilder.token_classifier(_PRODUCER, ["input_ids", "attention_mask"], labels, data)
        stream = _Stream(graph, checkpoint, sample_ids)
        for layer in range(sizes.num_hidden_layers):
            # The first layer's queries do not bear rounding. The others' lose nothing by it.
            stream.attend(Attention.read(checkpoint, layer), rounded=layer > 0)
            stream.consult(Experts.read(checkpoint, layer))
            bar.update()
        normed = stream.normed(checkpoint.floats("model.norm.weight", sizes.hidden_size))
        graph.redirect("logits", graph.emit("Add", graph.emit("MatMul", normed, head.weight.T), head.bias))
        graph.save(path)


class _Stream:
    """The model's hidden state, both as a tensor of the graph and as the sample's rows."""

    def __init__(self, graph: GraphBuilder, checkpoint: Checkpoint, sample_ids: Sequence[int]) -> None:
        self._graph, self._sizes = graph, checkpoint.architecture
        table = checkpoint.floats(
            "model.embed_tokens.weight", self._sizes.vocab_size, self._sizes.hidden_size
        )
        # The runtime maps this table from its file, so only the rows that are used take memory.
        rows = graph.emit("Gather", table.astype(np.float16), "input_ids")
        self._hidden = graph.emit("Cast", rows, to=TensorProto.FLOAT)
        self._sample = table[list(sample_ids)]
        self._blocks = Blocks.plan(graph, self._sizes)

    def normed(self, scale: Floats) -> str:
        epsilon = self._sizes.rms_norm_eps
        return self._graph.emit("SimplifiedLayerNormalization", self._hidden, scale, axis=-1, epsilon=epsilon)

    def attend(self, layer: Attention, *, rounded: bool) -> None:
        rows = rms_norm(self._sample, layer.norm, self._sizes)
        change = add_attention(
            self._graph, self._blocks, layer, self.normed(layer.norm), rows if rounded else None
        )
        self._hidden = self._graph.emit("Add", self._hidden, change)
        self._sample += layer.run(rows)

    def consult(self, layer: Experts) -> None:
        rows = rms_norm(self._sample, layer.norm, self._sizes)
        change = add_experts(self._graph, layer, self.normed(layer.norm), rows)
        self._hidden = self._graph.emit("Add", self._hidden, change)
        self._sample += layer.run(rows)
