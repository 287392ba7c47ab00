"""Exact constrained Viterbi that takes Python steps only where the labels are in doubt.

Most tokens are so plainly O that the best path provably passes through O there. Those anchors cut the text
into short stretches, each decoded alone.
"""

import numpy as np
from numpy.typing import NDArray

from pii_worker.model.tags import Floats, Grammar, Indexes

_ROUNDING = 1e-3


def best_path(logits: Floats, grammar: Grammar) -> Indexes:
    """The label ids of the path through `logits` that scores highest among those that `grammar` allows."""
    path: Indexes = logits.argmax(axis=1)
    if not len(path):
        return path
    doubtful = _doubtful(logits, path, grammar)
    if not doubtful.any():
        return path
    anchored = anchors(logits, grammar)
    edges = np.flatnonzero(np.diff(anchored, prepend=True, append=True)).reshape(-1, 2)
    doubts_before = np.concatenate(([0], np.cumsum(doubtful)))
    # The move out of a stretch counts against the anchor that follows it.
    needed = doubts_before[np.minimum(edges[:, 1] + 1, len(path))] > doubts_before[edges[:, 0]]
    after_outside, before_outside = grammar.moves[grammar.outside], grammar.moves[:, grammar.outside]
    for start, end in edges[needed].tolist():
        first = after_outside if start else grammar.first
        if end < len(path):
            path[start:end] = _search(logits[start:end], first, grammar.moves, before_outside, True)
        else:
            path[start:] = _search(
                logits[start:], first, grammar.moves, grammar.last, grammar.final_tie_takes_lowest
            )
    return path


def _doubtful(logits: Floats, greedy: Indexes, grammar: Grammar) -> NDArray[np.bool_]:
    """Where each token's top label may not be on the best path. Without biases, a well-formed run is."""
    if _bias_range(grammar) != (0, 0):
        return np.ones(len(greedy), np.bool_)
    doubtful: NDArray[np.bool_] = np.isinf(
        np.concatenate((grammar.first[greedy[:1]], grammar.moves[greedy[:-1], greedy[1:]]))
    )
    final = logits[-1]
    doubtful[-1] |= np.isinf(grammar.last[greedy[-1]]) or np.count_nonzero(final == final.max()) > 1
    return doubtful


def _bias_range(grammar: Grammar) -> tuple[float, float]:
    biases = np.concatenate((grammar.moves.ravel(), grammar.first))
    return float(biases[np.isfinite(biases)].min()), float(biases.max())


def anchors(logits: Floats, grammar: Grammar) -> NDArray[np.bool_]:
    """Tokens that are O on the best path under `grammar`, whatever comes before or after `logits`.

    Take a run of tokens that each prefer O by a positive margin. An entity inside the run gains by becoming
    O. One that reaches in from outside gains by stopping at the run's edge token, once the margins won exceed
    what relabelling that token, and the biases of the changed moves, can cost.
    """
    lowest, highest = _bias_range(grammar)
    slack = 2 * (highest - lowest) + _ROUNDING
    outside = grammar.outside
    rival = np.maximum(
        logits[:, :outside].max(axis=1, initial=-np.inf),
        logits[:, outside + 1 :].max(axis=1, initial=-np.inf),
    )
    margin = (logits[:, outside] - rival).astype(np.float64) - (highest - grammar.moves[outside, outside])
    in_run = margin > 0
    runs = np.flatnonzero(np.diff(in_run, prepend=False, append=False)).reshape(-1, 2)
    left, right = runs[:, 0], runs[:, 1] - 1
    won = np.concatenate(([0.0], np.cumsum(np.where(in_run, margin, 0))))
    left_needs = won[left + 1] + np.ptp(logits[left], axis=1) + slack
    right_needs = won[right] - np.ptp(logits[right], axis=1) - slack
    tokens = np.flatnonzero(in_run)
    run = np.repeat(np.arange(len(runs)), right - left + 1)
    result = np.zeros(len(logits), np.bool_)
    result[tokens] = (
        (margin[tokens] > slack) & (won[tokens] > left_needs[run]) & (won[tokens + 1] < right_needs[run])
    )
    return result


def _search(logits: Floats, first: Floats, moves: Floats, last: Floats, tie_takes_lowest: bool) -> list[int]:
    into = np.ascontiguousarray(moves.T, np.float64)
    labels = np.arange(len(into))
    came_from = np.empty(logits.shape, np.uint8)
    score = first + logits[0].astype(np.float64)
    for token in range(1, len(logits)):
        candidates = into + score
        came_from[token] = best = candidates.argmax(axis=1)
        score = candidates[labels, best] + logits[token]
    score += last
    path = [int(score.argmax() if tie_takes_lowest else len(score) - 1 - score[::-1].argmax())]
    for token in range(len(logits) - 1, 0, -1):
        path.append(came_from.item(token, path[-1]))
    return path[::-1]
