"""Where the values of a JSON document lie in its text."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.json_shape import check_shape

_TOKEN = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"([ \t\r\n]*+:)?|(-?[0-9][0-9.eE+-]*+)', re.DOTALL)


class Leaf(NamedTuple):
    """A string value without its quotes, or a number."""

    start: int
    end: int
    is_string: bool


def leaves(document: str) -> Iterator[Leaf]:
    """The non-empty strings and the numbers of a valid document, in order. Keys are left out."""
    for match in _TOKEN.finditer(document):
        if match[3] is not None:
            yield Leaf(*match.span(), is_string=False)
        elif match[2] is None and match.start(1) < match.end(1):
            yield Leaf(*match.span(1), is_string=True)


def check_document(document: str) -> None:
    """Raise unless `document` is one JSON value, after an optional BOM."""
    check_shape(document.encode(errors="surrogatepass"))
    try:
        # Values are dropped as they are read: only the syntax matters, and huge integers would be refused.
        json.loads(
            document.removeprefix("\ufeff"), parse_int=_drop, parse_float=_drop, object_pairs_hook=_drop
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
    else:
        return
    raise InputError(
        f'a text with `format` "json" is not valid JSON at {place}; mend it or leave `format` out'
    )


def _drop(_value: object) -> None:
    return None
