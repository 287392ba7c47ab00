"""HTML and XML. Masked, they stay well formed: tags are left whole, and placeholders are escaped."""

import re

from pii_worker.formats.document import Document
from pii_worker.formats.structures.markup import read_markup
from pii_worker.formats.text import compose

_OPENING = re.compile(r"\s*(?:<\?xml\s|<!doctype\s+html|<html[\s>])", re.IGNORECASE)


def read(text: str) -> Document:
    """The texts, attribute values and comments of `text`, which need not be valid."""
    return compose(text, [read_markup(text, 0, len(text), in_plain_text=False)])


def begins(head: str) -> bool:
    """Whether `head` is the start of a whole page or XML document."""
    return _OPENING.match(head) is not None
