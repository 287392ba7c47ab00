"""Redacting the texts of one request."""

from collections.abc import Collection, Mapping, Sequence

import msgspec

from pii_worker.redact.edits import apply_edits
from pii_worker.redact.masker import Detect, Masker
from pii_worker.redact.placeholders import Style
from pii_worker.redact.vault import Vault
from pii_worker.text.spans import Span, Text


class Redaction(msgspec.Struct, frozen=True):
    """The masked `text`, the `spans` of the input that were replaced, and the `vault` that restores them."""

    text: str
    spans: list[Span]
    vault: Vault


def redact_texts(
    texts: Sequence[Text],
    found: Sequence[Sequence[Span]],
    *,
    style: Style = "numbered",
    vault: Mapping[str, str] | None = None,
    key: str | bytes | None = None,
    kinds: Collection[str] = (),
    detect: Detect | None = None,
) -> list[Redaction]:
    """Mask the spans `found` in each text, and every recurrence of their values and the vault's.

    The spans are as the detector gives them. `kinds` are its own, whose placeholders are left alone.
    With `detect`, the masked texts are read again, so that redacting them would change nothing.
    """
    masker = Masker(style, key, kinds=kinds)
    masker.adopt(Vault(vault))
    located = masker.locate(texts, found)
    edits = [masker.replace(text, spans) for text, spans in zip(texts, located, strict=True)]
    if detect is not None:
        edits = masker.settle(texts, edits, detect)
    result = Vault(masker.entries)
    return [
        Redaction(apply_edits(text.text, its), [edit.span for edit in its], result)
        for text, its in zip(texts, edits, strict=True)
    ]
