"""The parts of a document that are not XML: pictures, embedded files, fonts and macros."""

import base64
import re

from pii_worker.formats import embedded
from pii_worker.formats.context import Context
from pii_worker.formats.office.archive import XmlArchive
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.syntax import Replacement

BLANK_PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGO4CQAA2wDaZNW9eAAAAABJRU5ErkJggg=="
)
"""One grey pixel. It takes the place of a picture that is left out, so that the layout stays."""

_PIXELS = re.compile(r"(?i)\.(?:png|jpe?g|gif|bmp|tiff?|webp)$")
_DRAWING = re.compile(r"(?i)\.(?:[ew]m[fz]|sv[gm]|pict?|eps)$|^(?:.*/)?ObjectReplacements/")
# Some of these would pass for text, in which no detector can see what they show or do.
_NEVER_READ = (
    (_DRAWING, "a drawing, or the picture of an embedded object"),
    (re.compile(r"vbaProject"), "macros"),
    (re.compile(r"(?i)(?:^|/)fonts/"), "a font"),
    (re.compile(r"/activeX/|/embeddings/.*\.bin$|^Object ?\d+$"), "an embedded object"),
)


def is_picture(name: str) -> bool:
    """Whether the part `name` is shown as a picture."""
    return bool(_PIXELS.search(name) or _DRAWING.search(name))


def read(contents: Contents, archive: XmlArchive, name: str, context: Context) -> bool:
    """Add the part `name` to `contents`. If it cannot be read, it is named there, and the result is false."""
    if archive.blobs[name] in (b"", BLANK_PICTURE):
        return True
    why = next((sort for pattern, sort in _NEVER_READ if pattern.search(name)), None)
    try:
        inner = None if why else embedded.read(name, archive.blobs[name], context)
    except embedded.UnreadError as error:
        inner, why = None, str(error)
    if inner is None or inner.new_suffix:
        contents.unread.append(f"{contents.place}: {why or 'an embedded object'}")
        return False
    changes: list[Replacement] = []
    contents.add(inner.document, changes.extend)
    contents.finishers.append(lambda: archive.blobs.update({name: inner.built(changes)}))
    return True
