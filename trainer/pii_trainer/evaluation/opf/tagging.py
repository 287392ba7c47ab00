"""From spans to each token's tag and back, as `opf eval` does it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pii_worker.model.decoding import token_runs
from pii_worker.model.tags import Indexes, Tags
from pii_worker.model.tokens import Tokens
from pii_worker.text.spans import Span


class Tagged(NamedTuple):
    """A text's tag ids, its `path`, and the spans that they make, in `characters` and in `tokens`."""

    path: Indexes
    characters: list[Span]
    tokens: list[Span]


def path_of(spans: Iterable[Span], tokens: Tokens, tags: Tags) -> Indexes:
    """The tags that `spans` give to `tokens`. A token goes to the span that it overlaps most."""
    ids = {pair: index for index, pair in enumerate(zip(tags.letters, tags.entity_of, strict=True))}
    letters = str.maketrans("ES", "IB") if tags.scheme == "bio" else {}
    kept = without_overlaps(spans)
    owners, shares = np.full(len(tokens.ids), -1), np.zeros(len(tokens.ids), np.int32)
    reach = np.maximum.accumulate(tokens.ends)
    places = [
        slice(reach.searchsorted(one.start, "right"), tokens.starts.searchsorted(one.end)) for one in kept
    ]
    for index, (span, near) in enumerate(zip(kept, places, strict=True)):
        share = np.minimum(tokens.ends[near], span.end) - np.maximum(tokens.starts[near], span.start)
        owners[near][share > shares[near]] = index
        shares[near] = np.maximum(shares[near], share)
    path: Indexes = np.full(len(tokens.ids), tags.outside)
    for index, (span, near) in enumerate(zip(kept, places, strict=True)):
        if len(own := near.start + np.flatnonzero(owners[near] == index)):
            spelled = "B" + "I" * (own[-1] - own[0] - 1) + "E" if len(own) > 1 else "S"
            entity = tags.entities.index(span.label)
            path[own[0] : own[-1] + 1] = [ids[letter, entity] for letter in spelled.translate(letters)]
    return path


def tagged(text: str, tokens: Tokens, path: Indexes, tags: Tags, *, trim: bool, discard: bool) -> Tagged:
    """The spans that `path` makes of the `tokens` of `text`.

    With `trim`, they lose the white space at their ends. With `discard`, those of one label do not overlap.
    """
    by_token = [Span(first, end, tags.entities[entity]) for first, end, entity in token_runs(path, tags)]
    by_character = []
    for span in by_token:
        start, end = int(tokens.starts[span.start]), int(tokens.ends[span.end - 1])
        if trim:
            value = text[start:end]
            start, end = end - len(value.lstrip()), start + len(value.rstrip())
        if start < end:
            by_character.append(span.moved(start, end))
    if discard:
        groups = ([span for span in by_character if span.label == label] for label in tags.entities)
        by_character = _in_order(span for group in groups for span in without_overlaps(group))
    return Tagged(path, by_character, by_token)


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """`spans` in order, less each that overlaps one before it. Of two that start alike, the longer stays."""
    kept: list[Span] = []
    for span in _in_order(spans):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def tag_names(tags: Tags) -> Sequence[str]:
    """The name of each of `tags`, such as `B-secret`."""
    pairs = zip(tags.letters, tags.entity_of, strict=True)
    return ["O" if letter == "O" else f"{letter}-{tags.entities[entity]}" for letter, entity in pairs]


def _in_order(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span.start, -span.end))
