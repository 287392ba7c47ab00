"""The sample text that an export runs through a model in NumPy, to fit its rounding to real activations."""

from pathlib import Path

import numpy as np

from pii_installer.export.files import TOKENIZER
from pii_installer.onnx.builder import Array
from pii_installer.probes import PROBES, SAMPLE
from pii_manifests import ModelError
from pii_worker.model.tokens import Tokenizer
from pii_worker.monitor import Monitor


def sample_ids(folder: Path, vocabulary: int, most: int) -> list[int]:
    """At `most` so many of its tokens, by the tokenizer in `folder`, for a model with this `vocabulary`."""
    tokenizer = Tokenizer(folder / TOKENIZER)
    if tokenizer.size > vocabulary:
        raise ModelError(
            "invalid_model",
            f"{TOKENIZER} has more tokens than the model knows; put the model's own tokenizer beside it",
        )
    (sample,) = tokenizer.encode(["\n".join([SAMPLE, *PROBES])], Monitor())
    ids: list[int] = sample.ids[:most].tolist()
    return ids


def softmax(scores: Array) -> Array:
    """The softmax of `scores` along their last axis."""
    weights: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
