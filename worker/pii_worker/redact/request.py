"""The result of redacting one text of a request."""

from collections.abc import Sequence

import msgspec

from pii_worker.detect.pipeline import Detection
from pii_worker.redact.edits import apply_edits
from pii_worker.redact.masker import Detect, Masker
from pii_worker.redact.vault import Vault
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


def redact_detected(
    detections: Sequence[Detection], masker: Masker, detect: Detect | None
) -> list[Redaction]:
    """Mask `detections` with `masker`. The results share one vault. `detect` is as for `Masker.mask`."""
    edits = masker.mask(detections, detect)
    vault = Vault(masker.entries)
    return [
        Redaction(
            apply_edits(detection.document.text, its),
            [edit.span for edit in its],
            vault,
            detection.document.unread,
        )
        for detection, its in zip(detections, edits, strict=True)
    ]
