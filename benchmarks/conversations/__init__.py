"""Whole conversations through `redact`, turn by turn with one vault."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchmarks.conversations.sessions import Session, count_words, request
from pii_worker import Detector, Text, Vault


@dataclass
class Tally:
    """What happened to some conversations. Masks and words are counted in each one's last request."""

    size: int = 0
    turns: int = 0
    turns_that_changed_history: int = 0
    personal: int = 0
    leaked: int = 0
    false_masks: Counter[str] = field(default_factory=Counter)

    @property
    def false_per_100_kb(self) -> float:
        return self.false_masks.total() * 100_000 / self.size


def run(detector: Detector, sessions: Iterable[Session]) -> Tally:
    """Send each of `sessions` through `detector`, again after each of the user's turns."""
    tally = Tally()
    for messages, personal in sessions:
        vault = Vault()
        sent: list[object] = []
        for count in sorted({*range(1, len(messages), 2), len(messages)}):
            body = request(messages[:count])
            result = detector.redact(Text(body, format="chat"), vault)
            masked = json.loads(result.text)["messages"]
            tally.turns += 1
            tally.turns_that_changed_history += masked[: len(sent)] != sent
            vault, sent = result.vault, masked
        tally.size += len(body.encode())
        tally.personal += count_words(personal, messages)
        tally.leaked += count_words(personal, masked)
        values = (body[span.start : span.end] for span in result.spans)
        tally.false_masks.update(value for value in values if not any(word in value for word in personal))
    return tally
