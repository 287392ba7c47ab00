"""What differs between model families: labels, biases, scores and contracts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pii_manifests import ModelError
from pii_worker.model.tags import MAX_LABELS, Floats, Grammar, Indexes, Tags, biased_moves

Config = Mapping[str, Any]
Doubles = NDArray[np.float64]


def _probability(logits: Floats, path: Indexes) -> Doubles:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
    result: Doubles = weights[np.arange(len(path)), path] / weights.sum(axis=1)
    return result


def _unchanged(mean: Doubles) -> Doubles:
    return mean


@dataclass(frozen=True, eq=False, kw_only=True)
class Adapter:
    """How to turn one model's logits into scored spans."""

    tags: Tags
    biases: dict[str, float] = field(default_factory=dict)
    """The model's values for the six biases that a policy may replace."""
    fixed_moves: Floats | None = None
    """Biases of the model's own, added to those six."""
    biases_first_token: bool = True
    final_tie_takes_lowest: bool = False
    token_score: Callable[[Floats, Indexes], Doubles] = _probability
    span_score: Callable[[Doubles], Doubles] = _unchanged
    """From the mean of an entity's token scores to a score between 0 and 1."""
    sensitivity_output: str | None = None
    joins_split_characters: bool = False
    adjusts_ips_and_urls: bool = False
    reads_field_prefix: bool = False

    def grammar(self, biases: Mapping[str, float]) -> Grammar:
        """The allowed moves between tags, scored by the model's biases, of which `biases` replace some."""
        tags = self.tags
        moves = biased_moves(tags, {**self.biases, **biases})
        first = moves[tags.outside].copy()
        if not self.biases_first_token:
            first[np.isfinite(first)] = 0
        if self.fixed_moves is not None:
            moves += self.fixed_moves
        last = np.where(np.isfinite(moves[:, tags.outside]), 0, -np.inf).astype(np.float32)
        return Grammar(first, moves, last, tags.outside, self.final_tie_takes_lowest)


def config_labels(config: Config) -> list[str]:
    """The labels in `config`, in the order of the logits. Raises if `id2label` is not valid."""
    table = config.get("id2label")
    if isinstance(table, dict) and 0 < len(table) <= MAX_LABELS:
        labels = [label for index in range(len(table)) if isinstance(label := table.get(str(index)), str)]
        if len(labels) == len(table):
            return labels
    raise ModelError(
        "unsupported_model",
        f'the model\'s config needs `id2label` with the keys "0" to n-1, n at most {MAX_LABELS}; '
        "use a token classifier",
    )


def bias_value(table: Config, key: str, file: str) -> float:
    """The finite number at `key` in `table`. `file` says where that is from, for messages."""
    value = table.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < math.ldexp(1, 100):
        raise ModelError("invalid_model", f"`{key}` in the model's {file} must be a finite number")
    return float(value)
