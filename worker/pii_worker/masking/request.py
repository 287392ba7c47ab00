"""Masking the texts of one request."""

from collections.abc import Sequence

from pii_worker.detect.pipeline import Detection
from pii_worker.masking.edits import apply_edits
from pii_worker.masking.masker import Detect, Masker
from pii_worker.masking.redaction import Redaction
from pii_worker.masking.vault import Vault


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
