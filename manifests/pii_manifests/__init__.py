"""What a model is: descriptors, manifests, kinds, labels and file checks."""

import os

from pii_manifests.errors import ModelError, PiiError
from pii_manifests.kinds import EXTRA_KINDS, KINDS, is_kind_name
from pii_manifests.version import __version__

# Every other package imports this one first, so this precedes any import of ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["EXTRA_KINDS", "KINDS", "ModelError", "PiiError", "__version__", "is_kind_name"]
