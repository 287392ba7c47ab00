"""Replacing found values by placeholders, and putting them back."""

from pii_worker.masking.placeholders import Style, check_options
from pii_worker.masking.redaction import Redaction
from pii_worker.masking.restoring import Escape, Restored
from pii_worker.masking.vault import ReplyFormat, Restorer, Vault, restore

__all__ = [
    "Escape",
    "Redaction",
    "ReplyFormat",
    "Restored",
    "Restorer",
    "Style",
    "Vault",
    "check_options",
    "restore",
]
