"""Choosing what to train on. Reading in INT8 is far cheaper than training, and most windows teach nothing."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from pii_manifests import EXTRA_KINDS
from pii_trainer.recipe.reading import Tagger
from pii_trainer.training.windows import Window

# Without some easy windows the model would drift towards the exceptions.
_RANDOM_SHARE = 0.25
# A label that the model is very sure is wrong often is, so it gets no more weight than this.
_MOST_LOSS = 3.0
# Mistakes among organisations, places and nothing are far the commonest, and matter least.
_WEIGHT_OF_PLACES = 0.1
_NOTABLE = 0.15
_KEPT_BEFORE = 48
_KEPT_AFTER = 16


def hardest(tagger: Tagger, windows: Sequence[Window], share: float, rng: Random) -> list[Window]:
    """About `share` of `windows`: mostly those on which `tagger` has the highest loss for their length."""
    losses = [_losses(tagger, window) for window in windows]
    order = sorted(
        range(len(windows)), key=lambda index: -losses[index].sum() / len(windows[index].ids) ** 0.5
    )
    count = round(share * len(windows))
    hard = count - round(_RANDOM_SHARE * count)
    chosen = [cropped(windows[index], losses[index]) for index in order[:hard]]
    return chosen + [windows[index] for index in rng.sample(order[hard:], count - hard)]


def cropped(window: Window, losses: NDArray[np.float32]) -> Window:
    """`window` without the tokens that lie far from any high value in `losses`. A value is never cut."""
    wrong = np.flatnonzero(losses >= _NOTABLE * losses.max())
    outside = np.flatnonzero(window.allowed[:, 0])
    last = len(window.ids) - 1
    start = outside[outside <= wrong[0] - _KEPT_BEFORE].max(initial=1)
    end = outside[outside >= wrong[-1] + _KEPT_AFTER].min(initial=last)
    kept = np.r_[0, start:end, last]
    return replace(window, ids=window.ids[kept], allowed=window.allowed[kept])


def _losses(tagger: Tagger, window: Window) -> NDArray[np.float32]:
    rows = tagger.read(window.ids)
    is_unreported = np.array([tag == "O" or tag[2:] in EXTRA_KINDS for tag in tagger.tags])
    lenient = window.allowed | (is_unreported & window.allowed[:, is_unreported].any(axis=1, keepdims=True))
    strict_loss, lenient_loss = (
        np.minimum(np.abs(np.log((rows * allowed).sum(axis=1) + 1e-9)), _MOST_LOSS)
        for allowed in (window.allowed, lenient)
    )
    return np.asarray(lenient_loss + _WEIGHT_OF_PLACES * strict_loss)
