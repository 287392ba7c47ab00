"""From a text's logits to its entities.

The result is that of one pass over the whole text, but rows are let go as soon as nothing later can change
their labels, so memory does not grow with the text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pii_worker.model.adapters import Adapter
from pii_worker.model.tags import Floats, Grammar, Indexes, Tags
from pii_worker.model.tokens import Tokens
from pii_worker.model.viterbi import anchors, best_path

_BLOCK_TOKENS = 16_384
_SEARCH_TOKENS = 512


class Entity(NamedTuple):
    """In code points, before any repair."""

    start: int
    end: int
    name: str
    score: float


def decode(
    rows: Iterable[Floats], tokens: Tokens, adapter: Adapter, grammar: Grammar, *, argmax: bool = False
) -> Iterator[Entity]:
    """The entities in a text, from its `tokens` and its logits, which come in `rows` as consecutive parts.

    `adapter` names and scores them. The tags are the best path that `grammar` allows, or with `argmax` each
    token's top one.
    """
    follows = np.zeros(len(tokens.ids), np.bool_)
    if adapter.joins_split_characters:
        follows[1:] = tokens.starts[1:] < np.maximum.accumulate(tokens.ends)[:-1]
    for done, logits in _blocks(rows, follows, adapter.tags, grammar):
        if done:  # The token before a later block is O.
            grammar = replace(grammar, first=grammar.moves[grammar.outside])
        block_follows = follows[done : done + len(logits)]
        scores = _per_character(logits, block_follows, adapter.tags, grammar)
        path = scores.argmax(axis=1) if argmax else best_path(scores, grammar)
        if len(path) < len(logits):
            path = path[np.cumsum(~block_follows) - 1]
            path[block_follows] = _continuation(adapter.tags)[path[block_follows]]
        yield from _entities(path, logits, done, tokens, adapter)


def _blocks(
    rows: Iterable[Floats], follows: NDArray[np.bool_], tags: Tags, grammar: Grammar
) -> Iterator[tuple[int, Floats]]:
    """The rows again, cut after tokens that are sure to be O, each block with its first token's index."""
    held: list[Floats] = []
    done = seen = 0
    next_try = _BLOCK_TOKENS
    for part in rows:
        held.append(part)
        seen += len(part)
        if next_try <= seen < len(follows):
            logits = np.concatenate(held)
            cut = _last_cut(logits, follows[done : seen + 1], tags, grammar)
            if cut:
                yield done, logits[:cut]
            held = [logits[cut:]]
            done += cut
            next_try = seen + max(_BLOCK_TOKENS, seen - done)
    if held:
        yield done, held[0] if len(held) == 1 else np.concatenate(held)


def _last_cut(logits: Floats, follows: NDArray[np.bool_], tags: Tags, grammar: Grammar) -> int:
    """`follows` reaches one token past `logits`, to tell whether their last character is whole."""
    leaders = np.flatnonzero(~follows)[-_SEARCH_TOKENS:]
    whole = slice(leaders[0], leaders[-1])
    if len(leaders) < 2:
        return 0
    sure = np.flatnonzero(anchors(_per_character(logits[whole], follows[whole], tags, grammar), grammar))
    return int(leaders[sure[-1] + 1]) if len(sure) else 0


def _continuation(tags: Tags) -> Indexes:
    """By label: the label that carries it on."""
    inside = tags.having("IO")
    result: Indexes = ((tags.entity_of[:, None] == tags.entity_of[None, :]) & inside).argmax(axis=1)
    return result


def _per_character(logits: Floats, follows: NDArray[np.bool_], tags: Tags, grammar: Grammar) -> Floats:
    """Tokens that share a character score as one, since the later can only carry the label on."""
    if not follows.any():
        return logits
    carried = _continuation(tags)
    scores = logits.copy()
    scores[follows] = logits[follows][:, carried] + grammar.moves[carried, carried]
    return np.add.reduceat(scores, np.flatnonzero(~follows))


def token_runs(path: Indexes, tags: Tags) -> list[tuple[int, int, int]]:
    """Each entity on a `path` of `tags`: its first token, the token after its last, and its class's index."""
    inside, firsts = _openings(path, tags)
    starts = inside[firsts]
    ends = starts + np.diff(firsts, append=len(inside))
    return list(zip(starts.tolist(), ends.tolist(), tags.entity_of[path[starts]].tolist(), strict=True))


def _openings(path: Indexes, tags: Tags) -> tuple[Indexes, Indexes]:
    """The tokens that are not O, and which of those open an entity.

    It also reads the ill-formed paths that argmax gives: a tag that continues nothing opens an entity.
    """
    inside = np.flatnonzero(path != tags.outside)
    entity, letter = tags.entity_of[path[inside]], tags.letters[path[inside]]
    opens = (letter == "B") | (letter == "S")
    opens[:1] = True
    opens[1:] |= (np.diff(inside) > 1) | (np.diff(entity) != 0) | (letter[:-1] == "E") | (letter[:-1] == "S")
    return inside, np.flatnonzero(opens)


def _entities(
    path: Indexes, logits: Floats, shift: int, tokens: Tokens, adapter: Adapter
) -> Iterator[Entity]:
    tags = adapter.tags
    if (path == tags.outside).all():
        return
    inside, firsts = _openings(path, tags)
    labels = path[inside]
    entity = tags.entity_of[labels]
    sums = np.add.reduceat(adapter.token_score(logits[inside], labels), firsts)
    scores = adapter.span_score(sums / np.diff(firsts, append=len(inside)))
    starts, ends = tokens.starts[inside + shift], tokens.ends[inside + shift]
    is_empty = starts >= ends
    starts = np.minimum.reduceat(np.where(is_empty, np.iinfo(np.int32).max, starts), firsts)
    ends = np.maximum.reduceat(np.where(is_empty, 0, ends), firsts)
    for start, end, index, score in zip(
        starts.tolist(), ends.tolist(), entity[firsts].tolist(), scores.tolist(), strict=True
    ):
        if start < end:
            yield Entity(start, end, tags.entities[index], round(score, 6))
