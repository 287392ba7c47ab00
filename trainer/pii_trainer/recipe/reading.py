"""Reading with a model in training. In INT8 that is several times as fast as in PyTorch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedModel

import pii_manifests  # noqa: F401  (turns telemetry off)

import onnxruntime  # isort: skip
import torch  # isort: skip

from pii_installer.export import bert

Reader = Callable[[NDArray[np.int64]], NDArray[np.float32]]


def reader(model: PreTrainedModel) -> Reader:
    """A function from one window's ids to the probability that `model` gives each tag of each token."""
    weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    graph = bert.build(model.config.to_dict(), weights, ["input_ids", "attention_mask"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])

    def read(ids: NDArray[np.int64]) -> NDArray[np.float32]:
        logits = session.run(None, {"input_ids": ids[None], "attention_mask": np.ones_like(ids[None])})[0][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    return read
