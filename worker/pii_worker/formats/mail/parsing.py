"""Parsing a message into its parts with the standard library, within limits."""

from collections import Counter
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32

from pii_worker.errors import InputError, LimitError
from pii_worker.formats.context import Context
from pii_worker.formats.parts import Parts

DEEPEST = 30
"""How deep parts and attached messages may lie inside each other."""

MAX_PARTS = 10_000
MAX_HEADERS = 100_000

# The standard library takes quadratic time over parameters and encoded words.
_LONGEST_WITH_PARAMETERS = 1 << 13
_LONGEST_HEADER = 1 << 17


class _RawPolicy(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        longest = _LONGEST_WITH_PARAMETERS if has_parameters(name) else _LONGEST_HEADER
        if len(value) > longest:
            raise InputError(f"has a header of over {longest >> 10} KiB, so it is damaged; mend or remove it")
        return value


_RAW = _RawPolicy()


class Part(Message):
    """Hides attached messages from the parser, which would read one in base64 as if it were text."""

    def get_content_type(self) -> str:
        return "application/octet-stream" if self.media_type.startswith("message/") else self.media_type

    @property
    def media_type(self) -> str:
        return super().get_content_type()

    @property
    def lines(self) -> bytes:
        """The body as it was written. `get_payload` would decode it, leniently."""
        return as_bytes(vars(self)["_payload"] or "")


class Whole:
    """What a message shares with those that are attached to it."""

    def __init__(self, parts: Parts, context: Context) -> None:
        self.parts, self.context = parts, context
        self._counts: Counter[str] = Counter()

    def count(self, what: str, most: int, more: int = 1) -> None:
        self._counts[what] += more
        if self._counts[what] > most:
            raise LimitError(
                "mail_parts", most, f"has more than {most:,} {what}, which is over the limit; split it"
            )


def parse(data: bytes, whole: Whole) -> Part:
    """The tree of the message `data`. Parsing stops as soon as there are too many parts."""

    def new_part(policy: Compat32 = _RAW) -> Part:
        whole.count("parts", MAX_PARTS)
        return Part(policy)

    try:
        message = BytesParser(new_part, policy=_RAW).parsebytes(data)
    except RecursionError:
        raise too_deep() from None
    except (ValueError, TypeError, LookupError):
        raise InputError("has a Content-Type header that cannot be parsed; mend or remove it") from None
    assert isinstance(message, Part)
    return message


def has_parameters(name: str) -> bool:
    """Whether the header `name` is written as `value; name=...`."""
    return name.lower() in ("content-type", "content-disposition")


def as_bytes(text: str) -> bytes:
    """The bytes that the parser gave as `text`."""
    return text.encode(errors="surrogateescape")


def too_deep() -> LimitError:
    """The error for parts that are nested past the limit."""
    return LimitError(
        "mail_depth", DEEPEST, f"has parts nested over {DEEPEST} deep; save the inner ones apart"
    )
