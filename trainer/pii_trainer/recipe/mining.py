"""Choosing what to train on. Reading in INT8 is far cheaper than training, and most windows teach nothing."""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedModel

import pii_manifests  # noqa: F401  (turns telemetry off)

import onnxruntime  # isort: skip
import torch  # isort: skip

from pii_installer.export import bert
from pii_trainer.training.windows import Window

# Without some easy windows the model would drift towards the exceptions.
_RANDOM_SHARE = 0.2
_NOTABLE = 0.15
_KEPT_BEFORE = 48
_KEPT_AFTER = 16


def hardest(model: PreTrainedModel, windows: Sequence[Window], share: float, rng: Random) -> list[Window]:
    """About `share` of `windows`: mostly those with the highest loss for their length."""
    if share >= 1:
        return list(windows)
    losses = _losses(model, windows)
    order = sorted(
        range(len(windows)), key=lambda index: -losses[index].sum() / len(windows[index].ids) ** 0.5
    )
    count = round(share * len(windows))
    hard = count - round(_RANDOM_SHARE * count)
    chosen = [cropped(windows[index], losses[index]) for index in order[:hard]]
    return chosen + [windows[index] for index in rng.sample(order[hard:], count - hard)]


def cropped(window: Window, losses: NDArray[np.float32]) -> Window:
    """Without the tokens that lie far from any mistake. A value is never cut."""
    wrong = np.flatnonzero(losses >= _NOTABLE * losses.max())
    outside = np.flatnonzero(window.allowed[:, 0])
    last = len(window.ids) - 1
    start = outside[outside <= wrong[0] - _KEPT_BEFORE].max(initial=1)
    end = outside[outside >= wrong[-1] + _KEPT_AFTER].min(initial=last)
    kept = np.r_[0, start:end, last]
    return Window(window.ids[kept], window.allowed[kept])


def _losses(model: PreTrainedModel, windows: Sequence[Window]) -> list[NDArray[np.float32]]:
    weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    graph = bert.build(model.config.to_dict(), weights, ["input_ids", "attention_mask"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    losses = []
    for window in windows:
        ids = window.ids[None]
        logits = session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})[0][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        losses.append(np.abs(np.log((odds * window.allowed).sum(axis=1) / odds.sum(axis=1) + 1e-9)))
    return losses
