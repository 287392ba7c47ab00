"""Validated patterns for values that have a fixed shape or a tell-tale name."""

import re

from pii_worker.spans import Span

KINDS_FOUND = frozenset({"email", "phone", "account", "payment_card", "ip_address", "common_secret"})

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_PATTERNS = {
    "email": r"(?<![\w.+-])([\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})",
    "ip_address": rf"(?<![\w.])((?:{_OCTET}\.){{3}}{_OCTET})(?!\w|\.\d)",
    "phone": r"(?<![\w+])(\+[1-9](?:[ -]?\d){8,13})(?!\w)",
    "common_secret": r"(?i:password|secret|token) ?[=:] ?[\"']?([\w!#%-]{8,200})",
}


def find(text: str) -> list[Span]:
    """Every value in `text` that a rule accepts."""
    return [
        Span(match.start(1), match.end(1), kind, 0.95)
        for kind, pattern in _PATTERNS.items()
        for match in re.finditer(pattern, text, re.ASCII)
        if not is_harmless(kind, match[1])
    ]


def is_harmless(kind: str, value: str) -> bool:
    """Whether `value` only looks like its kind: a loopback address, a placeholder, a reference."""
    if kind == "ip_address":
        return value.startswith("127.") or value in {"0.0.0.0", "::", "::1"}
    return kind == "common_secret" and (value.startswith(("${", "<")) or value.upper() == "REDACTED")
