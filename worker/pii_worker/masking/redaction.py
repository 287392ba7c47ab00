"""The result of redacting one text. `Client` imports this, so it must not import the detectors."""

import msgspec

from pii_worker.masking.vault import Vault
from pii_worker.text.spans import Span


class Redaction(msgspec.Struct, frozen=True):
    """A masked text.

    Attributes:
        text: The text with placeholders in it.
        spans: The ranges of the input that were replaced.
        vault: The entries that were passed in and the new ones. It restores the text, and replies to it.
        unread: The parts of a chat request that were passed on unchecked, each as "path: reason".
    """

    text: str
    spans: list[Span]
    vault: Vault
    unread: tuple[str, ...] = ()
