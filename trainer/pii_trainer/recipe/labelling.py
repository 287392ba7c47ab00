"""Labelling real text with the teacher.

The teacher reads the student's own tokens, and gives each a probability for each tag. The student reads five
times as fast, so it first picks out whatever might hold a name. It learns most where the two then disagree,
name or not, so it meets names and their look-alikes at their natural rate.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from pii_trainer.datasets import Example
from pii_trainer.recipe import corpora, mixture, sets, student
from pii_trainer.recipe.reading import Tagger
from pii_trainer.recipe.real_text import in_traditional_script
from pii_trainer.synthetic.variation import PERSON
from pii_trainer.training.windows import UNKNOWN, Window, cut_windows
from pii_worker.text.spans import Span

_SIGN_OF_A_NAME = 0.02
# The share that the teacher reads of the windows with no such sign.
_READ_ANYWAY = 0.35
# The largest difference between the two, in the probability that a token is in a name.
_DISAGREEMENT, _CONTRADICTION = 0.1, 0.4
_KEPT_IF_AGREED = 0.45
_TRADITIONAL = 0.3


def label(path: Path, use: sets.Use, teacher: Tagger, pupil: Tagger) -> Iterator[Window]:
    """The windows of the set at `path` that `pupil` has most to learn from, as `teacher` labels them."""
    rng, tokens = Random(path.name), 1_000 * use.read
    passages = corpora.unlabelled(path)
    rng.shuffle(passages)
    pieces = pupil.tokenizer.get_vocab()
    teachers_id = np.array(
        [teacher.tokenizer.token_to_id(piece) for piece in sorted(pieces, key=pieces.__getitem__)]
    )
    taught = [pupil.tags.index(tag) for tag in teacher.tags]
    for passage in passages:
        if use.language == "zh" and rng.random() < _TRADITIONAL:
            passage = in_traditional_script(passage)
        absent = mixture.absent_kinds(passage.text)
        may_be = np.array([tag[2:] not in absent for tag in pupil.tags])
        unknown = Example(passage.text, (Span(0, len(passage.text), UNKNOWN),))
        for window in cut_windows([unknown], pupil.tokenizer, pupil.tags, student.WINDOW):
            tokens -= len(window.ids)
            own = pupil.read(window.ids)
            in_name = pupil.share_of(own, [PERSON])[1:-1]
            if in_name.max() > _SIGN_OF_A_NAME or rng.random() < _READ_ANYWAY:
                target = _combined(teacher.read(teachers_id[window.ids]), taught, own * may_be)
                gap = np.abs(pupil.share_of(target, [PERSON])[1:-1] - in_name).max()
                yield from [replace(window, teacher=target.astype(np.float16))] * _copies(gap, rng)
        if tokens <= 0:
            return


def _copies(gap: float, rng: Random) -> int:
    if gap > _CONTRADICTION:
        return 2
    return int(gap > _DISAGREEMENT or rng.random() < _KEPT_IF_AGREED)


def _combined(
    teachers: NDArray[np.float32], taught: list[int], own: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The teacher knows only the `taught` tags, so on the others the student keeps its `own` opinion."""
    target = own.copy()
    target[:, taught] = 0
    target[:, taught] = teachers * (1 - target.sum(axis=1, keepdims=True)).clip(0)
    return target
