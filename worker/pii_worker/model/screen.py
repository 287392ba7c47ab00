"""The screen: a tiny model that says which stretches of a long text the main model must read.

It gives each token a score, and a token above the threshold is a hit. The main model's windows are planned as
they are without a screen, and then each is read in the cheapest way that its hits allow:

- With no hit, it is not read.
- With few, only short stretches around them are read, and usually the model is sure that they hold nothing.
  If not, the whole window is read after all, since what it reports depends on how much context it has.
- With many, or with a strong one, it is read whole at once.

So the screen changes a result only by missing a value, which is what its threshold is set against.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pii_worker.errors import InferenceError
from pii_worker.model.tags import Floats
from pii_worker.model.tokens import Tokenizer, Tokens
from pii_worker.model.windows import Window
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Range

SCREEN_FILE = "screen.onnx"
# A text this short, such as a typed prompt, is read whole: the screen could save little on it.
SHORT_TOKENS = 190

_THRESHOLD = 0.06
# Above this, a stretch would too seldom settle the matter to save time, and might hide a value.
_STRONG = 0.4
# The model is asked about tokens this far from a hit, and it reads some context beyond that.
_REACH = 4
_CONTEXT = 6
# Stretches come in few lengths, so that they share batches. Two special tokens make them up to a multiple.
_LENGTH_STEP = 8
_MOST_IN_STRETCHES = 0.65
_SURE = 0.8


class Hits(NamedTuple):
    """The sorted indexes of the tokens that may belong to a value, and of those that are likely to."""

    every: NDArray[np.intp]
    strong: NDArray[np.intp]


class Screen:
    """The screen's `session`. `tokenizer` is its own, or None if it shares the main model's."""

    def __init__(self, session: Any, tokenizer: Tokenizer | None) -> None:
        self._session = session
        self._tokenizer = tokenizer

    def hits(self, text: str, tokens: Tokens, known: Sequence[Range], monitor: Monitor) -> Hits:
        """Those of the main model's `tokens` of `text` that may belong to a value.

        A token inside one of the `known` ranges is never a hit, since that value is reported anyway.
        """
        monitor.check()
        own = tokens if self._tokenizer is None else self._tokenizer.encode([text], monitor)[0]
        logits = self._logits(own)
        for start, end in known:
            # A token may take in the space before it.
            first, last = np.searchsorted(own.ends, (start, end), "right")
            logits[first:last] = -np.inf

        def above(probability: float) -> NDArray[np.intp]:
            is_hit = logits > math.log(probability / (1 - probability))
            if own is tokens:
                return np.flatnonzero(is_hit)
            places = np.concatenate([own.starts[is_hit], own.ends[is_hit] - 1])
            return np.unique(np.minimum(np.searchsorted(tokens.ends, places, "right"), len(tokens.ids) - 1))

        return Hits(above(_THRESHOLD), above(_STRONG))

    def _logits(self, tokens: Tokens) -> Floats:
        if not len(tokens.ids):
            return np.zeros(0, np.float32)
        try:
            logits: Floats = self._session.run(None, {"input_ids": tokens.ids[None].astype(np.int64)})[
                0
            ].ravel()
        except Exception:  # Its message can quote token ids.
            logits = np.zeros(0, np.float32)
        if len(logits) != len(tokens.ids) or not np.isfinite(logits).all():
            raise InferenceError("the screen failed to run; check free memory, or set `screen = false`")
        return logits


def plan_stretches(window: Window, hits: Hits) -> list[Window]:
    """What to read first of `window`, given the `hits` of its text: nothing, stretches or itself."""
    if _within(window, hits.strong):
        return [window]
    runs: list[list[int]] = []
    for hit in _within(window, hits.every):
        if runs and hit - runs[-1][1] <= 2 * (_REACH + _CONTEXT):
            runs[-1][1] = hit
        else:
            runs.append([hit, hit])
    stretches = [_around(first_hit, last_hit, window) for first_hit, last_hit in runs]
    length = sum(stretch.end - stretch.start for stretch in stretches)
    return [window] if length > _MOST_IN_STRETCHES * (window.end - window.start) else stretches


def _within(window: Window, hits: NDArray[np.intp]) -> list[int]:
    first, last = np.searchsorted(hits, (window.keep_start - _REACH // 2, window.keep_end + _REACH // 2))
    return list(hits[first:last].tolist())


def _around(first_hit: int, last_hit: int, window: Window) -> Window:
    start = max(first_hit - _REACH - _CONTEXT, window.start)
    end = last_hit + 1 + _REACH + _CONTEXT
    end = min(end + (start - end - 2) % _LENGTH_STEP, window.end)
    return Window(
        start, end, max(first_hit - _REACH, window.keep_start), min(last_hit + 1 + _REACH, window.keep_end)
    )


def is_settled(stretch: Window, window: Window, logits: Floats, quiet: Sequence[int]) -> bool:
    """Whether `stretch` is all of `window`, or its `logits` surely give each token a `quiet` label."""
    if stretch == window:
        return True
    kept = logits[stretch.keep_start - stretch.start : stretch.keep_end - stretch.start]
    weights = np.exp(kept - kept.max(axis=1, keepdims=True))
    return bool((weights[:, quiet].sum(axis=1) >= _SURE * weights.sum(axis=1)).all())
