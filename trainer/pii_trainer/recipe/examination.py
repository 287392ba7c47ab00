"""Scoring a checkpoint on names in real text, without the rest of the product: is the teacher the better?"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from pii_trainer.evaluation import score
from pii_trainer.recipe import corpora, real_names, student
from pii_trainer.recipe.reading import Tagger
from pii_trainer.synthetic.variation import PERSON
from pii_worker.text.spans import Span
from pii_worker.text.view import without_surrogates


def names_f1(tagger: Tagger, folder: Path) -> dict[str, float]:
    """The overlap F1 of `tagger` on the tuning half of each set in `folder`, and their mean."""
    scores = {}
    for name in real_names.LANGUAGE_OF:
        wholes = real_names.examples(folder / name, "tuning")
        passages = [one for whole in wholes for one in corpora.passages(whole)]
        found = [list(_names(tagger, passage.text)) for passage in passages]
        scores[name] = score(passages, found).micro("overlap").f1 or 0.0
    return {**scores, "mean": fmean(scores.values())}


def _names(tagger: Tagger, text: str) -> Iterator[Span]:
    encoding = tagger.tokenizer.encode(without_surrogates(text))
    ids = np.array(encoding.ids[: student.WINDOW], np.int64)
    in_name = (tagger.share_of(tagger.read(ids), [PERSON]) > 0.5)[1:-1]
    for is_name, run in itertools.groupby(
        zip(in_name, encoding.offsets[1:], strict=False), key=lambda pair: pair[0]
    ):
        if is_name:
            offsets = [place for _, place in run]
            yield Span(offsets[0][0], offsets[-1][1], PERSON)
