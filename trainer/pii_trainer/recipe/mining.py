"""Choosing what to train on. Reading in INT8 is far cheaper than training, and most windows teach nothing."""

from collections.abc import Sequence
from random import Random

import numpy as np
from transformers import PreTrainedModel

import pii_manifests  # noqa: F401  (turns telemetry off)

import onnxruntime  # isort: skip
import torch  # isort: skip

from pii_installer import bert_graph
from pii_trainer.training.windows import Window

# Without some easy windows the model would drift towards the exceptions.
_RANDOM_SHARE = 0.2


def hardest(model: PreTrainedModel, windows: Sequence[Window], share: float, rng: Random) -> list[Window]:
    """About `share` of `windows`: mostly those with the highest loss for their length."""
    if share >= 1:
        return list(windows)
    losses = _losses(model, windows)
    order = sorted(range(len(windows)), key=lambda index: -losses[index] / len(windows[index].ids) ** 0.5)
    count = round(share * len(windows))
    hard = count - round(_RANDOM_SHARE * count)
    return [windows[index] for index in (*order[:hard], *rng.sample(order[hard:], count - hard))]


def _losses(model: PreTrainedModel, windows: Sequence[Window]) -> list[float]:
    weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    graph = bert_graph.build(model.config.to_dict(), weights, ["input_ids", "attention_mask"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    losses = []
    for window in windows:
        ids = window.ids[None]
        logits = session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})[0][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        losses.append(float(-np.log((odds * window.allowed).sum(axis=1) / odds.sum(axis=1) + 1e-9).sum()))
    return losses
