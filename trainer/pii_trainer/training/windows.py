"""From labelled texts to windows of tokens, each token with the set of tags that may be right for it."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pii_trainer.datasets import Example
from pii_worker.text.spans import Span

UNKNOWN = "?"
"""The label of a span whose tokens may have any tag."""

_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")


@dataclass(frozen=True)
class Window:
    """`allowed[token, tag]` is true for each tag that the labels do not rule out.

    `teacher`, if present, is another model's probability for each token and tag.
    """

    ids: NDArray[np.int64]
    allowed: NDArray[np.bool_]
    teacher: NDArray[np.float16] | None = None


def kinds_of(tags: Iterable[str]) -> list[str]:
    """The kinds that BIOES `tags` name, in order."""
    return list(dict.fromkeys(tag[2:] for tag in tags if tag != "O"))


def cut_windows(
    examples: Iterable[Example], tokenizer: Tokenizer, tags: Sequence[str], size: int
) -> Iterator[Window]:
    """Every token of every example, in windows of at most `size` with the special tokens."""
    before, after = _special_tokens(tokenizer)
    room = size - len(before) - len(after)
    for example in examples:
        encoding = tokenizer.encode(example.text.translate(_SURROGATES), add_special_tokens=False)
        ids = encoding.ids
        if not ids:
            continue
        allowed = allowed_tags(example, encoding.offsets, tags)
        count = -(-len(ids) // room)
        # Equal parts, cut even inside a value: the worker's windows are cut so too.
        for part in range(count):
            start, end = len(ids) * part // count, len(ids) * (part + 1) // count
            yield Window(
                np.array([*before, *ids[start:end], *after], np.int64),
                np.pad(allowed[start:end], ((len(before), len(after)), (0, 0)), constant_values=True),
            )


def allowed_tags(
    example: Example, offsets: Sequence[tuple[int, int]], tags: Sequence[str]
) -> NDArray[np.bool_]:
    """A token in a span has one tag. Any other is O, or any tag of a kind that was not labelled."""
    background = [tag == "O" or (example.kinds is not None and tag[2:] not in example.kinds) for tag in tags]
    allowed = np.tile(np.array(background), (len(offsets), 1))
    starts, ends = np.array(offsets).T
    taken = np.zeros(len(offsets), bool)
    for span in sorted(example.spans, key=_longest_first):
        tokens = np.flatnonzero((starts < span.end) & (ends > span.start) & ~taken)
        if not tokens.size:
            continue
        first, last = tokens[0], tokens[-1]
        taken[first : last + 1] = True
        allowed[first : last + 1] = span.label == UNKNOWN
        if span.label == UNKNOWN:
            continue
        prefixes = "S" if first == last else "B" + "I" * (last - first - 1) + "E"
        allowed[np.arange(first, last + 1), [tags.index(f"{p}-{span.label}") for p in prefixes]] = True
    return allowed


def batches(windows: Sequence[Window], tokens: int, rng: random.Random) -> list[list[int]]:
    """Indexes into `windows`, in shuffled batches of like length and about `tokens` tokens."""
    order = sorted(range(len(windows)), key=lambda index: (len(windows[index].ids), rng.random()))
    result: list[list[int]] = []
    for index in order:
        if not result or (len(result[-1]) + 1) * len(windows[index].ids) > tokens:
            result.append([])
        result[-1].append(index)
    rng.shuffle(result)
    return result


def shuffled_batches(count: int, size: int, rng: random.Random) -> list[list[int]]:
    """The indexes of `count` windows, shuffled, in batches of this `size`."""
    order = rng.sample(range(count), count)
    return [order[start : start + size] for start in range(0, count, size)]


def _longest_first(span: Span) -> tuple[int, int]:
    return span.start - span.end, span.start


def _special_tokens(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    probe = tokenizer.encode("a")
    content = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
    return probe.ids[: content[0]], probe.ids[content[-1] + 1 :]
