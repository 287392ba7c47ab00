"""A model's output labels, and the moves between them that make a well-formed sequence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pii_manifests import ModelError
from pii_manifests.values import TagScheme

Floats = NDArray[np.float32]
Indexes = NDArray[np.intp]

BIAS_NAMES = (
    "background_stay",
    "background_to_start",
    "end_to_background",
    "end_to_start",
    "inside_to_continue",
    "inside_to_end",
)
MAX_LABELS = 256

_LABEL = re.compile(r"([BIES])[-_]([A-Za-z0-9][A-Za-z0-9_.-]{0,127})")


@dataclass(frozen=True, eq=False)
class Tags:
    """A model's labels, each taken apart into a letter and an entity."""

    scheme: TagScheme
    entities: tuple[str, ...]
    letters: NDArray[np.str_]
    """By label id: O, B, I, E or S."""
    entity_of: Indexes
    """By label id: an index into `entities`, or -1 for O."""
    outside: int
    """The id of O."""

    def having(self, letters: str) -> NDArray[np.bool_]:
        """By label id: whether its letter is one of `letters`."""
        return np.isin(self.letters, list(letters))


@dataclass(frozen=True, eq=False)
class Grammar:
    """What a path scores beside its logits. Minus infinity forbids."""

    first: Floats
    moves: Floats
    """`moves[a, b]` is for going from label a to label b."""
    last: Floats
    outside: int
    final_tie_takes_lowest: bool


def bioes_labels(entities: Sequence[str]) -> list[str]:
    """O, and then the B, I, E and S labels of each of `entities`."""
    return ["O", *(f"{letter}-{entity}" for entity in entities for letter in "BIES")]


def parse_tags(labels: Sequence[str], scheme: TagScheme) -> Tags:
    """`labels` taken apart. Raises `ModelError` unless they are a complete set for `scheme`."""
    matches = [_LABEL.fullmatch(label) for label in labels]
    pairs = [(match[1], match[2]) for match in matches if match]
    entities = tuple(dict.fromkeys(entity for _, entity in pairs))
    wanted = [(letter, entity) for entity in entities for letter in scheme.upper() if letter != "O"]
    if (
        not pairs
        or labels.count("O") != 1
        or len(pairs) != len(labels) - 1
        or sorted(pairs) != sorted(wanted)
    ):
        raise ModelError(
            "unsupported_model",
            f"`id2label` in the model's config must hold O once and each {scheme.upper()} tag of every "
            "entity once, spelled like B-PERSON; use a token classifier with such labels",
        )
    return Tags(
        scheme,
        entities,
        np.array([match[1] if match else "O" for match in matches]),
        np.array([entities.index(match[2]) if match else -1 for match in matches], np.intp),
        labels.index("O"),
    )


def biased_moves(tags: Tags, biases: dict[str, float]) -> Floats:
    """The allowed moves between `tags`, each scored by its entry in `biases`."""
    outside, opens, inside = tags.having("O"), tags.having("BS"), tags.having("BI")
    closed = tags.having("ES" if tags.scheme == "bioes" else "BI")
    same = tags.entity_of[:, None] == tags.entity_of[None, :]
    allowed = {
        "background_stay": np.outer(outside, outside),
        "background_to_start": np.outer(outside, opens),
        "end_to_background": np.outer(closed, outside),
        "end_to_start": np.outer(closed, opens),
        "inside_to_continue": np.outer(inside, tags.having("I")) & same,
        "inside_to_end": np.outer(inside, tags.having("E")) & same,
    }
    moves = np.full(same.shape, -np.inf, np.float32)
    for name, where in allowed.items():
        moves[where] = biases.get(name, 0.0)
    return moves
