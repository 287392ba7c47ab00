"""How text is written inside a document: which escapes it has, and how a placeholder is put there.

Formats nest, so a stretch of a document has a tuple of syntaxes, its *layers*, outermost first. A cell of a
CSV table in a JSON string is decoded as a JSON string and then as a CSV field, and written the other way
round.
"""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pii_worker.text.escapes import json_escapes
from pii_worker.text.view import View, edited

Replacement = tuple[int, int, str]
"""A range of a text, and what is written in its place."""


_to_json = json.JSONEncoder(ensure_ascii=False).encode


def _no_escapes(_text: str) -> Iterable[Replacement]:
    return ()


class Syntax(NamedTuple):
    """One way of writing text.

    Attributes:
        escapes: Finds the escapes in written text, and what each stands for.
        escape: Writes a value. None in a structure that was only found in plain text: there the vault keeps a
            value as it stands, so that restoring gives back the same characters.
        quote: Set for a bare number, which is masked whole. Its placeholder is put between these quotes.
        restores_number: The placeholder says that it was a number, so that restoring can drop the quotes.
        enclose: Quotes a whole field if a restored value makes that necessary.
        write: Writes any text so that it is read back the same, as the opening of a window must be.
    """

    escapes: Callable[[str], Iterable[Replacement]] = _no_escapes
    escape: Callable[[str], str] | None = None
    quote: str | None = None
    restores_number: bool = False
    enclose: Callable[[str], str] | None = None
    write: Callable[[str], str] = str

    def in_plain_text(self) -> "Syntax":
        """This syntax where the text around it is plain, and is restored without knowing of it."""
        quote = self.quote if self.restores_number or self.quote is None else ""
        return self._replace(escape=None, quote=quote, enclose=None)


Layers = tuple[Syntax, ...]


def decoded(written: str, layers: Layers) -> View:
    """The text that `written` stands for under `layers`, with the way back."""
    view = View(written)
    for syntax in layers:
        if syntax.escapes is not _no_escapes:
            view = edited(view, syntax.escapes(view.text))
    return view


def stored(written: str, layers: Layers) -> str:
    """The value that a vault keeps for `written`."""
    for syntax in layers:
        if syntax.escape and (escapes := list(syntax.escapes(written))):
            written = replaced(written, escapes)
    return written


def encoded(value: str, layers: Layers) -> str:
    """`value` as it is written under `layers`. The reverse of `stored`."""
    for syntax in reversed(layers):
        if syntax.quote:
            value = f"{syntax.quote}{value}{syntax.quote}"
        elif syntax.escape:
            value = syntax.escape(value)
    return value


def is_number(layers: Layers) -> bool:
    """Whether a segment with these `layers` is a bare number."""
    return bool(layers) and layers[-1].quote is not None


def replaced(text: str, replacements: Iterable[Replacement]) -> str:
    """`text` with sorted, disjoint `replacements` made."""
    parts: list[str] = []
    at = 0
    for start, end, new in replacements:
        parts += text[at:start], new
        at = end
    return "".join(parts) + text[at:]


def escapes_by(pattern: str, meaning: Callable[[str], str]) -> Callable[[str], Iterator[Replacement]]:
    """A `Syntax.escapes` that finds `pattern`, and reads each match as `meaning(match)`."""
    compiled = re.compile(pattern, re.DOTALL)
    return lambda text: ((*match.span(), meaning(match[0])) for match in compiled.finditer(text))


def escape_json(value: str) -> str:
    """`value` as the inside of a JSON string. A lone surrogate is escaped, since UTF-8 cannot hold it."""
    return _to_json(value)[1:-1].encode(errors="backslashreplace").decode()


_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")


def _entities(text: str) -> Iterator[Replacement]:
    for match in _ENTITY.finditer(text):
        character = html.unescape(match[0])
        if len(character) == 1:
            yield *match.span(), character


def _write_json(text: str) -> str:
    return escape_json(text).replace("'", "\\u0027")  # The string may be Python's, in single quotes.


def _escape_markup(text: str) -> str:
    return html.escape(text, quote=False)


JSON_STRING = Syntax(json_escapes, escape_json, write=_write_json)
JSON_NUMBER = Syntax(quote='"')
MARKUP_TEXT = Syntax(_entities, _escape_markup, write=_escape_markup)
MARKUP_ATTRIBUTE = Syntax(_entities, html.escape)
