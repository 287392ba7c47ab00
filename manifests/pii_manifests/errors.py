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
    """A model or its manifest cannot be used.

    Attributes:
        reason: Why, in one stable word.
        astrlink_code: The word that AstrLink's own worker prints for this failure, if it has one.
    """

    def __init__(self, reason: Reason, message: str, astrlink_code: str | None = None) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.astrlink_code = astrlink_code

    def __str__(self) -> str:
        return str(self.args[1])


def why(error: OSError | ValueError) -> str:
    """Why a file or a program could not be opened. `error` is a `ValueError` for a NUL in its path."""
    return error.strerror if isinstance(error, OSError) and error.strerror else "not a valid path"
