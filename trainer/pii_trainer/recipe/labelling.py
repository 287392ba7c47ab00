"""Labelling real text with the teacher.

The teacher reads the student's own tokens, and gives each a probability for each tag. The student reads five
times as fast and learns little from what it is sure of, so it first picks out what is worth the teacher's
time. That is whatever it doubts, name or not, so it meets names and their look-alikes at their natural rate.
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

_DOUBT = (0.02, 0.9)
# The share that the teacher reads of the passages where the student is sure of a name, and of none.
_SURE_OF_A_NAME, _SURE_OF_NONE = 0.35, 0.12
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
            if rng.random() < _chance(pupil.share_of(own, [PERSON])[1:-1]):
                target = _combined(teacher.read(teachers_id[window.ids]), taught, own * may_be)
                yield replace(window, teacher=target.astype(np.float16))
        if tokens <= 0:
            return


def _chance(in_name: NDArray[np.float32]) -> float:
    if ((in_name > _DOUBT[0]) & (in_name < _DOUBT[1])).any():
        return 1.0
    return _SURE_OF_A_NAME if in_name.max() > _DOUBT[0] else _SURE_OF_NONE


def _combined(
    teachers: NDArray[np.float32], taught: list[int], own: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The teacher knows only the `taught` tags, so on the others the student keeps its `own` opinion."""
    target = own.copy()
    target[:, taught] = 0
    target[:, taught] = teachers * (1 - target.sum(axis=1, keepdims=True)).clip(0)
    return target
