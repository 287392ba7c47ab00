"""Find, redact and restore personal data and credentials in text."""

from importlib import import_module
from typing import TYPE_CHECKING

from pii_manifests import KINDS, ModelError, PiiError, __version__
from pii_worker.errors import (
    BusyError,
    CancelledError,
    InferenceError,
    InputError,
    LimitError,
    PolicyError,
    WorkerError,
    WorkerTimeoutError,
)

if TYPE_CHECKING:
    from pii_worker.client import AsyncClient, Client
    from pii_worker.detector import Detector
    from pii_worker.masking import Redaction, Restorer, Vault
    from pii_worker.policy.settings import Policy
    from pii_worker.text.spans import Span, Text

__all__ = [
    "KINDS",
    "AsyncClient",
    "BusyError",
    "CancelledError",
    "Client",
    "Detector",
    "InferenceError",
    "InputError",
    "LimitError",
    "ModelError",
    "PiiError",
    "Policy",
    "PolicyError",
    "Redaction",
    "Restorer",
    "Span",
    "Text",
    "Vault",
    "WorkerError",
    "WorkerTimeoutError",
    "__version__",
]

# Imported at first use: the worker must set its process up before a native library starts a thread.
_MODULES = {
    "AsyncClient": "client",
    "Client": "client",
    "Detector": "detector",
    "Policy": "policy.settings",
    "Redaction": "masking",
    "Restorer": "masking",
    "Span": "text.spans",
    "Text": "text.spans",
    "Vault": "masking",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
