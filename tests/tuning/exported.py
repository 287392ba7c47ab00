"""Loading, changing and running the tiny graphs in graphs/."""

from pathlib import Path

import numpy as np
import onnx

from pii_installer.tuning import rewrite
from pii_worker.model.session import open_session

QWEN, LLAMA, BERT = "bidirectional_qwen3_int4", "causal_llama_int4", "bert_int8"


def load(name, *, rounding=True):
    """Without `rounding`, 4-bit products leave their activations in float, so exact rewrites are exact."""
    model = onnx.load(Path(__file__).parent / "graphs" / f"{name}.onnx")
    for node in [] if rounding else nodes(model, "MatMulNBits"):
        set_attribute(node, "accuracy_level", 0)
    return model


def nodes(model, op_type):
    return [node for node in model.graph.node if node.op_type == op_type]


def set_attribute(node, name, value):
    (item,) = (item for item in node.attribute if item.name == name)
    item.CopyFrom(onnx.helper.make_attribute(name, value))


def feeds(model, lengths):
    """Rows of these lengths, padded to the longest with tokens that a heeded mask hides."""
    ids = np.stack([np.random.default_rng(n).integers(0, 256, 512)[: max(lengths)] for n in lengths])
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    values = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    return {item.name: values[item.name] for item in model.graph.input}


def logits(path, inputs):
    """Of the tokens that are not padding."""
    return open_session(path, 1).run(["logits"], inputs)[0][inputs["attention_mask"] == 1]


def rewritten(model, folder, *, int8):
    """The original's path, the rewritten graph's, and what changed."""
    original, tuned = folder / "model.onnx", folder / "out" / "tuned.onnx"
    tuned.parent.mkdir()
    inputs = feeds(model, [61])
    onnx.save(model, original, save_as_external_data=True, location="weights", size_threshold=256)
    found = rewrite.study(rewrite.load(original), folder, inputs)
    return original, tuned, rewrite.write(found, found.sites if int8 else (), tuned)
