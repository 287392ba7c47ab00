"""Training the screen. Lessons are run together into one stream, as texts are in a long conversation."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pii_manifests import KINDS
from pii_trainer.recipe.screen.network import Network
from pii_trainer.recipe.screen.texts import PROSE_WEIGHT, Lesson
from pii_trainer.recipe.student import TAGS
from pii_trainer.training.windows import Window

Rows = NDArray[np.float32]
"""Three rows, with a column for each token: its id, its target and its weight in the loss."""

_ROWS, _ROW_TOKENS = 16, 256
_WARM_UP = 0.03
# A miss is a leak, while a false hit costs a few milliseconds.
_VALUE_WEIGHT = 2.0
_COMMON_PIECES = 45_000
_NEVER = -99.0
_SPELLED_OUT = 0.2
_REPORTED = [tag[2:] in KINDS for tag in TAGS]
_NUMBER = re.compile(r"\d[\w./:-]*")


def encode(lessons: Iterable[Lesson], tokenizer: Tokenizer) -> list[Rows]:
    """`lessons` as tokens. Some are spelled without the rarer pieces, as names outside the vocabulary are."""
    document = json.loads(tokenizer.to_str())
    for piece in document["model"]["vocab"][_COMMON_PIECES:]:
        if len(piece[0]) > 1:
            piece[1] = _NEVER
    coarse = Tokenizer.from_str(json.dumps(document))
    rng = Random(0)
    return [
        _encoded(
            lesson, coarse if rng.random() < _SPELLED_OUT else tokenizer, rng.choice(("\n", "\n", "\n\n", ""))
        )
        for lesson in lessons
        if lesson.text.strip()
    ]


def _encoded(lesson: Lesson, tokenizer: Tokenizer, separator: str) -> Rows:
    text = lesson.text.encode(errors="replace").decode() + separator
    encoding = tokenizer.encode(text, add_special_tokens=False)
    starts, ends = np.array(encoding.offsets).T
    rows = np.zeros((3, len(starts)), np.float32)
    rows[0], rows[2] = encoding.ids, lesson.quiet_weight
    for number in _NUMBER.finditer(text) if lesson.names_only else ():
        rows[2, (starts < number.end()) & (ends > number.start())] = 0
    for start, end, share in lesson.values:
        inside = (starts < end) & (ends > start)
        rows[1, inside] = share
        rows[2, inside] = _VALUE_WEIGHT if share == 1 else lesson.quiet_weight
    return rows


def from_teacher(window: Window) -> Rows:
    """A `window` that the teacher labelled, without its special tokens."""
    assert window.teacher is not None
    in_value = window.teacher[1:-1, _REPORTED].sum(axis=1, dtype=np.float32).clip(0, 1)
    weights = PROSE_WEIGHT + (_VALUE_WEIGHT - PROSE_WEIGHT) * in_value
    return np.array([window.ids[1:-1], in_value, weights], np.float32)


def loudest(network: Network, encoded: Sequence[Rows], share: float) -> list[Rows]:
    """That `share` of the `encoded` lessons on which `network` gives its highest scores."""
    ids = torch.from_numpy(np.concatenate([rows[0] for rows in encoded])).long()
    with torch.no_grad():
        logits = torch.cat([network(part[None])[0] for part in ids.split(_ROWS * _ROW_TOKENS)]).numpy()
    peaks = np.maximum.reduceat(logits, np.cumsum([0, *(rows.shape[1] for rows in encoded[:-1])]))
    return [encoded[index] for index in np.argsort(-peaks)[: round(share * len(encoded))]]


def fit(network: Network, encoded: Sequence[Rows], epochs: int, rate: float, checkpoint: Path) -> None:
    """Train `network` on `encoded` lessons at a peak `rate`, resuming its `epochs` from `checkpoint`."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05)
    done = 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for epoch in range(done, epochs):
        batches = _batches(encoded, np.random.default_rng(epoch))
        for step, (ids, targets, weights) in enumerate(batches):
            progress = (epoch + (step + 0.5) / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = rate * min(progress / _WARM_UP, 1 - progress)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(network(ids.long()), targets, weights)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()
        staged = checkpoint.with_suffix(".partial")
        torch.save((epoch + 1, network.state_dict(), optimiser.state_dict()), staged)
        staged.replace(checkpoint)


def _batches(encoded: Sequence[Rows], rng: np.random.Generator) -> torch.Tensor:
    """`[batch, 3, row, token]`."""
    stream = np.concatenate([encoded[index] for index in rng.permutation(len(encoded))], axis=1)
    whole = stream.shape[1] - stream.shape[1] % (_ROWS * _ROW_TOKENS)
    return torch.from_numpy(stream[:, :whole].reshape(3, -1, _ROWS, _ROW_TOKENS)).transpose(0, 1)
