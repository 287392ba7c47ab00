"""A request body as a `Document`.

Each string, and each object of data, is a passage of its own. Detection caches by passage, so a conversation
that is sent again costs only what is new in it.
"""

import re
from collections.abc import Callable
from functools import cache

from pii_manifests import KINDS
from pii_worker.errors import InputError
from pii_worker.formats import json as json_format
from pii_worker.formats import text as text_format
from pii_worker.formats.chat.outline import Field, outline
from pii_worker.formats.document import Document, Segment, nested, shifted
from pii_worker.formats.structures import records
from pii_worker.formats.structures.json_tree import parse
from pii_worker.formats.syntax import JSON_NUMBER, JSON_STRING, Syntax, decoded, escape_json

_NUMBER = JSON_NUMBER._replace(restores_number=True)
_WRITING = records.Writing(JSON_STRING, _NUMBER)
_WITHOUT_BRACKETS = {
    # OpenAI refuses a message whose `name` holds an angle bracket.
    "speaker": Syntax(JSON_STRING.escapes, lambda placeholder: escape_json(placeholder.strip("<>"))),
    # Gemini takes only lower case, digits, `_` and `-` in a label.
    "label": Syntax(JSON_STRING.escapes, lambda placeholder: escape_json(placeholder.strip("<>").lower())),
}
_MASKED = re.compile(rf"(?:{'|'.join(KINDS)}|redacted)(?:_\d{{1,9}}|_[0-9a-f]{{16}})?", re.IGNORECASE)
_OPENS_JSON = re.compile(r"\s*+[\[{]")
_DEEPEST_STRING_IN_STRING = 4


def read(text: str) -> Document:
    """The segments of the request body `text`, and the parts of it that cannot be read."""
    found = outline(text)
    if not found.is_request:
        raise InputError(
            'a text with `format` "chat" must be a request body, with `messages`, `input` or `contents`; '
            'for other JSON, use "json"'
        )
    segments: list[Segment] = []
    passages: list[Segment] = []
    for start, field in found.fields:
        inner = read_field(field)
        segments += shifted(inner.segments, start)
        passages += shifted(inner.passages, start)
    return Document(text, segments, passages, unread=tuple(dict.fromkeys(map(str, found.unread))))


def by_model(text: str) -> Callable[[int], bool]:
    """Says whether the model wrote what is at an offset of the request `text`. Most requests never ask."""
    turns = cache(lambda: outline(text).by_model)
    return lambda at: turns().covers(at, at + 1)


def throughout(is_by_model: bool) -> Callable[[int], bool]:
    """As `by_model`, for one field, which has one author."""
    return lambda _: is_by_model


def read_field(field: Field) -> Document:
    """The document for one `field` of a request, whose text is the field as it is written."""
    source, form, name = field
    keys = (name,) if name else ()
    if form == "number":
        return Document(source, [Segment(0, len(source), (_NUMBER,), keys)], [])
    if form in _WITHOUT_BRACKETS:
        whole = Segment(0, len(source), (_WITHOUT_BRACKETS[form],), keys)
        return Document(source, [] if _MASKED.fullmatch(source) else [whole], [])
    if form == "string":
        outer = Segment(0, len(source), (JSON_STRING,), keys)
        view = decoded(source, outer.layers)
        inner = _any_document(view.text)
        return Document(source, nested(inner.segments, outer, view), nested(inner.passages, outer, view))
    inner = _any_document(source)
    return inner.under(name) if name else inner


def _any_document(text: str) -> Document:
    """JSON, JSON Lines, JSON that was cut short, or prose."""
    if document := _json_document(text, _DEEPEST_STRING_IN_STRING):
        return document
    return json_format.read(text, _WRITING) if json_format.begins(text) else text_format.read(text)


def _json_document(text: str, depth: int) -> Document | None:
    """The document for `text` if it is one object or array. JSON in strings is opened `depth` deep."""
    parsed = parse(text, 0, len(text)) if _OPENS_JSON.match(text) else None
    if parsed is None or not parsed.is_complete or text[parsed.stopped :].strip():
        return None
    structure = records.structure(text, parsed, _WRITING)
    segments: list[Segment] = []
    for segment in structure.segments:
        inner = None
        if depth and segment.role == "value" and _OPENS_JSON.match(text, segment.start, segment.end):
            view = decoded(text[segment.start : segment.end], segment.layers)
            inner = _json_document(view.text, depth - 1)
        segments += [segment] if inner is None else nested(inner.segments, segment, view)
    return text_format.compose(text, [structure._replace(segments=segments)])
