"""The root of every failure, and the failures that concern a model's files."""

from typing import Literal

Reason = Literal[
    "model_missing",
    "checksum_mismatch",
    "invalid_manifest",
    "invalid_model",
    "unsupported_model",
    "runtime_too_old",
    "provider_unavailable",
]


class PiiError(Exception):
    """Any failure. The message names cause and remedy, and never quotes the text being read."""


class ModelError(PiiError):
    """A model or its manifest cannot be used; `reason` says why in one stable word."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


def why(error: OSError | ValueError) -> str:
    """Why a file or a program could not be opened. A path with a NUL or a surrogate gives a `ValueError`."""
    return error.strerror if isinstance(error, OSError) and error.strerror else "not a valid path"
