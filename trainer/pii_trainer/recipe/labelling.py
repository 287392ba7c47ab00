"""Labelling real text with the teacher.

The result is ordinary examples that label names only, so that names can be swapped afterwards and the
student keeps its own opinion of the other kinds. A passage that the teacher is unsure of is dropped.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import numpy as np
from tokenizers import Tokenizer

from pii_trainer.datasets import Example
from pii_trainer.recipe import corpora, student
from pii_trainer.recipe.reading import Reader
from pii_trainer.recipe.teacher import TAGS
from pii_trainer.synthetic.variation import PERSON
from pii_worker.text.spans import Span

# A run of tokens whose probability of being a name peaks between these is in doubt. They are low because the
# teacher is timid in the languages that it saw little of, and what it misses is taught as clean.
_POSSIBLE = 0.13
_SURE = 0.35
# Of the peak. A title or a particle beside a name stays below it.
_EDGE = 0.4
# The student reads six times as fast as the teacher, and learns little from what it is sure of.
_STUDENTS_DOUBT = (0.02, 0.85)
_UNCHOSEN_SHARE = 0.1
_OPENING = [TAGS.index(f"{prefix}-{PERSON}") for prefix in "BS"]
_INNER_CAPITAL = re.compile(r"[a-zà-ÿа-я,] [A-ZÀ-ÞА-Я]\w")

# How many tokens of each unlabelled set are read. Most go to the languages that have the fewest labels.
TOKENS = {
    "zh_commonvoice_wiki.jsonl.gz": 130_000,
    "ja_wikinews.jsonl.gz": 130_000,
    "ko_wikinews.jsonl.gz": 55_000,
    "zh_kdconv.jsonl.gz": 20_000,
    "zh_cold_comments.jsonl.gz": 15_000,
    "fr_wikinews.jsonl.gz": 40_000,
    "ru_wikinews.jsonl.gz": 30_000,
    "it_eltec.jsonl.gz": 25_000,
    "it_commonvoice.jsonl.gz": 8_000,
    "en_enron_forge.jsonl.gz": 15_000,
    "en_oasst1.jsonl.gz": 15_000,
    "en_masc.jsonl.gz": 20_000,
    "en_ssla_complaints.jsonl.gz": 6_000,
    "de_eltec.jsonl.gz": 6_000,
    "pt_eltec.jsonl.gz": 10_000,
    "es_parlamint.jsonl.gz": 6_000,
    "nl_openboek.jsonl.gz": 6_000,
    "ko_assemblylibrary_reviews.jsonl.gz": 8_000,
    "ko_nsmc.jsonl.gz": 5_000,
}


def label(
    path: Path, tokens: int, read: Reader, tokenizer: Tokenizer, is_wanted: Callable[[str], bool] | None
) -> Iterator[Example]:
    """About `tokens` tokens of the set at `path`, labelled by the teacher's `read` and `tokenizer`.

    With `is_wanted`, the passages that it refuses are mostly passed over.
    """
    passages = corpora.unlabelled(path)
    rng = Random(0)
    # Where a script has capitals, a passage with one inside a sentence has more to teach.
    passages.sort(key=lambda passage: rng.random() * (0.25 if _INNER_CAPITAL.search(passage.text) else 1))
    for passage in passages:
        if is_wanted and rng.random() > _UNCHOSEN_SHARE and not is_wanted(passage.text):
            continue
        encoding = tokenizer.encode(passage.text)
        tokens -= len(encoding)
        if tokens < 0:
            return
        spans = names_in(passage.text, encoding.offsets[1:-1], read(np.array(encoding.ids, np.int64))[1:-1])
        if spans is not None:
            yield Example(passage.text, spans, passage.id, frozenset([PERSON]))


def is_doubtful(read: Reader, tokenizer: Tokenizer, text: str) -> bool:
    """Whether the student, given by its `read` and `tokenizer`, is unsure of some token of `text`."""
    in_value = 1 - read(np.array(tokenizer.encode(text).ids[: student.WINDOW], np.int64))[1:-1, 0]
    return bool(((in_value > _STUDENTS_DOUBT[0]) & (in_value < _STUDENTS_DOUBT[1])).any())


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
        peak = in_name[run].max()
        if peak < _SURE:
            return None
        core = [token for token in run if in_name[token] > _EDGE * peak]
        start, end = offsets[core[0]][0], offsets[core[-1]][1]
        name = re.compile(r"\w(?:.*\w)?", re.DOTALL).search(text, start, end)
        if name:
            spans.append(Span(*name.span(), PERSON))
    return tuple(spans)
