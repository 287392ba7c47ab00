"""Keeping what the base knows while it learns something new."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from transformers import PreTrainedModel

from pii_trainer.datasets import Example
from pii_trainer.synthetic import generate
from pii_trainer.training.loop import predict
from pii_trainer.training.windows import Window


def anchored(model: PreTrainedModel, windows: Sequence[Window]) -> list[Window]:
    """The windows, with the model's present opinion as the teacher wherever the labels leave a choice."""
    result = list(windows)
    for index, rows in predict(model, windows):
        allowed = torch.from_numpy(windows[index].allowed)
        teacher = rows.masked_fill(~allowed, -torch.inf).softmax(-1)
        result[index] = replace(windows[index], teacher=teacher.half().numpy())
    return result


def replayed(count: int, seed: int) -> list[Example]:
    """Fresh examples of the ten kinds, like those that the built-in model was trained on."""
    return list(generate(count, seed))
