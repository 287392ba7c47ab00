"""`format=flowed` (RFC 3676), where a line that ends in a space goes on in the next, even in a word."""

import re
from collections.abc import Iterator

from pii_worker.formats.syntax import Replacement
from pii_worker.text.view import View, edited

_LINE = re.compile(r"(>*+ ?)([^\r\n]*+)(?:\r\n?|\n|\Z)")


def unwrapped(text: str, *, deletes_space: bool) -> View:
    """`text` with each paragraph on one line. With `deletes_space`, the space before a break goes too."""
    return edited(View(text), _soft_breaks(text, deletes_space))


def _soft_breaks(text: str, deletes_space: bool) -> Iterator[Replacement]:
    last: re.Match[str] | None = None
    for line in _LINE.finditer(text):
        is_open = last and last[2].endswith(" ") and last[2] != "-- "
        if last and is_open and last[1].strip() == line[1].strip() and line[2] not in ("", "-- "):
            yield last.end(2) - deletes_space, line.start(2), ""
        last = line
