"""Cutting a reply into events. It is server-sent events, one JSON body, or Gemini's array of bodies.

No event depends on how the ones before it began, so cutting can stop before any event and go on there later.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.chat.values import Value, parse_value

_LINE_END = r"(?>\r\n|\r|\n)"
_SERVER_SENT = re.compile(rf"(?:[^\r\n]++{_LINE_END})*+{_LINE_END}")
_DATA_LINE = re.compile(r"(?<![^\r\n])data: ?([^\r\n]*+)")
_FIELD = re.compile(r"(?<![^\r\n])(?:data|event|id|retry)?:")
_BETWEEN = re.compile(r"[\s\ufeff,]++|[\[\]]")


class Event(NamedTuple):
    """`text[start:end]` of a reply.

    Attributes:
        kind: A server-sent event, a JSON object, or the blanks, commas and brackets between events.
        data: Its JSON, whose offsets count from `offset`. None for `[DONE]`, a comment and the like.
    """

    start: int
    end: int
    kind: Literal["server-sent", "object", "between"]
    data: Value | None = None
    offset: int = 0


def cut(text: str, start: int, *, partial: bool) -> Iterator[Event]:
    """The events of `text` from `start` on. With `partial` more is to come, so the last may be unfinished.

    An unfinished event is not yielded: it is whatever follows the last one.
    """
    while start < len(text):
        if between := _BETWEEN.match(text, start):
            event = Event(start, between.end(), "between")
        elif text[start] == "{":
            data = parse_value(text, start)
            if data is None:
                return
            event = Event(start, data.node.end, "object", data)
        else:
            whole = _SERVER_SENT.match(text, start)
            if whole is None and partial:
                return
            event = _server_sent(text, start, whole.end() if whole else len(text))
            if whole is None and event.data is None and not ends_stream(text, event):
                return
        yield event
        start = event.end


def ends_stream(text: str, event: Event) -> bool:
    """Whether `event` of `text` is the `[DONE]` or the `]` that ends a stream."""
    written = text[event.start : event.end] if event.data is None else ""
    return written == "]" or "[DONE]" in _DATA_LINE.findall(written)


def _server_sent(text: str, start: int, end: int) -> Event:
    written = text[start:end]
    is_cut_short = any(field.startswith(written) for field in ("data", "event", "id", "retry"))
    if not _FIELD.search(written) and not is_cut_short:
        raise InputError(
            'with `format` "chat" the text must be an API\'s reply, as JSON or as server-sent events; '
            "for a message's own text, leave `format` out"
        )
    # The data may take several lines. Blanking all else leaves one JSON text with every offset in its place.
    parts: list[str] = []
    at = 0
    for line in _DATA_LINE.finditer(written):
        parts += " " * (line.start(1) - at), line[1]
        at = line.end()
    return Event(start, end, "server-sent", parse_value("".join(parts)), start)
