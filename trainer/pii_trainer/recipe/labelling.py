"""Labelling real text with the teacher.

The result is ordinary examples that label names only, so that names can be swapped afterwards and the
student keeps its own opinion of the other kinds. A passage that the teacher is unsure of is dropped.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from tokenizers import Tokenizer

from pii_trainer.datasets import Example
from pii_trainer.recipe import corpora
from pii_trainer.recipe.reading import Reader
from pii_trainer.recipe.teacher import TAGS
from pii_trainer.synthetic.variation import PERSON
from pii_worker.text.spans import Span

# A token is in a name above the first probability. A run of tokens that peaks between the two is in doubt.
_POSSIBLE = 0.3
_SURE = 0.65
_OPENING = [TAGS.index(f"{prefix}-{PERSON}") for prefix in "BS"]
_INNER_CAPITAL = re.compile(r"[a-zà-ÿа-я,] [A-ZÀ-ÞА-Я]\w")

# How many tokens of each unlabelled set are read. Most go to the languages that have the fewest labels.
TOKENS = {
    "zh_commonvoice_wiki.jsonl.gz": 190_000,
    "ja_wikinews.jsonl.gz": 110_000,
    "ko_wikinews.jsonl.gz": 55_000,
    "zh_kdconv.jsonl.gz": 20_000,
    "zh_cold_comments.jsonl.gz": 25_000,
    "fr_wikinews.jsonl.gz": 35_000,
    "ru_wikinews.jsonl.gz": 25_000,
    "it_eltec.jsonl.gz": 22_000,
    "it_commonvoice.jsonl.gz": 8_000,
    "en_enron_forge.jsonl.gz": 18_000,
    "en_oasst1.jsonl.gz": 22_000,
    "pt_eltec.jsonl.gz": 10_000,
    "es_parlamint.jsonl.gz": 12_000,
    "ko_nsmc.jsonl.gz": 10_000,
}


def label(path: Path, tokens: int, read: Reader, tokenizer: Tokenizer) -> Iterator[Example]:
    """About `tokens` tokens of the set at `path`, labelled by the teacher's `read` and `tokenizer`."""
    passages = corpora.unlabelled(path)
    rng = Random(0)
    # Where a script has capitals, a passage with one inside a sentence has more to teach.
    passages.sort(key=lambda passage: rng.random() * (0.25 if _INNER_CAPITAL.search(passage.text) else 1))
    for passage in passages:
        encoding = tokenizer.encode(passage.text)
        tokens -= len(encoding)
        if tokens < 0:
            return
        spans = names_in(passage.text, encoding.offsets[1:-1], read(np.array(encoding.ids, np.int64))[1:-1])
        if spans is not None:
            yield Example(passage.text, spans, passage.id, frozenset([PERSON]))


def names_in(text: str, offsets: list[tuple[int, int]], rows: np.ndarray) -> tuple[Span, ...] | None:
    """The names in `text`, from its tokens' `offsets` and tag probabilities (`rows`). None if in doubt."""
    in_name = 1 - rows[:, 0]
    runs: list[list[int]] = []
    for token in np.flatnonzero(in_name > _POSSIBLE).tolist():
        start = offsets[token][0]
        opens = rows[token, _OPENING].sum() > in_name[token] / 2 and not text[start - 1 : start].isalpha()
        if runs and runs[-1][-1] == token - 1 and not opens:
            runs[-1].append(token)
        else:
            runs.append([token])
    spans = []
    for run in runs:
        if in_name[run].max() < _SURE:
            return None
        start, end = offsets[run[0]][0], offsets[run[-1]][1]
        name = re.compile(r"\w(?:.*\w)?", re.DOTALL).search(text, start, end)
        if name:
            spans.append(Span(*name.span(), PERSON))
    return tuple(spans)
