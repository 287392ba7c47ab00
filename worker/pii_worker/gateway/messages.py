"""Where a request's messages and tools stand, found at the speed of the `json` module."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_LISTS = ("messages", "input", "contents", "system", "tools")
_KEY = re.compile(r'\s*+[{,]\s*+"(\w+)"\s*+:\s*+')
_ELEMENT = re.compile(r"\s*+[\[,]\s*+(?=\{)")
_LIST_END = re.compile(r"\s*+\]")
_DECODER = json.JSONDecoder()


class Message(NamedTuple):
    """`body[start:end]` is an object in the list `under` that key of the body."""

    start: int
    end: int
    under: str


def messages_in(body: str) -> Iterator[Message]:
    """The messages of `body`, as far as it is written plainly. Leaving one out costs only time."""
    at = 0
    try:
        while key := _KEY.match(body, at):
            at = key.end()
            if key[1] not in _LISTS or not _ELEMENT.match(body, at):
                at = _DECODER.raw_decode(body, at)[1]
                continue
            while element := _ELEMENT.match(body, at):
                at = _DECODER.raw_decode(body, element.end())[1]
                yield Message(element.end(), at, key[1])
            if not (end := _LIST_END.match(body, at)):
                return
            at = end.end()
    except (ValueError, RecursionError):
        return  # The parser that follows says what is wrong.
