"""The Python interface of OpenAI's `opf` package, on ONNX Runtime.

Change `from opf import OPF` to `from pii_worker.opf import OPF`. The spans are the model's own: no rule,
policy, threshold or repair takes part.
"""

from pii_worker.opf.redactor import INHERIT, OPF, DecodeOptions, redact
from pii_worker.opf.results import DetectedSpan, RedactionResult

__all__ = ["INHERIT", "OPF", "DecodeOptions", "DetectedSpan", "RedactionResult", "redact"]
