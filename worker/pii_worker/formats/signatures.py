"""Telling a document by its first bytes, decoded as Latin-1, without loading the library that reads it."""

import re

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
"""The container of Outlook's messages, of the old Office formats, and of encrypted new ones."""

_PICTURE = re.compile(
    r"(?s)\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}\0|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}"
)
# In a ZIP archive, each part's name stands 30 bytes after the start of its header.
_OFFICE_PART = re.compile(r"(?s)PK\x03\x04.{26}(?:word/|xl/|ppt/|mimetypeapplication/vnd\.oasis)")
_CARD = re.compile(r"(?i)[\xef\xbb\xbf\xfe\xff]{0,3}\s*BEGIN:V(?:CARD|CALENDAR)\s")
_NOTEBOOK = re.compile(r'\s*\{\s*"cells":\s*\[\s*\{\s*"(?:cell_type|attachments)"')


def is_zip(head: str) -> bool:
    """Whether `head` is the start of a ZIP archive, which an Office file is too."""
    return head.startswith(("PK\3\4", "PK\5\6"))


def is_office(head: str) -> bool:
    """Whether the ZIP archive that begins with `head` is a document."""
    return _OFFICE_PART.search(head) is not None


def is_compound(head: str) -> bool:
    """Whether `head` is the start of a `COMPOUND_FILE`."""
    return head.startswith(COMPOUND_FILE.decode("latin-1"))


def is_pdf(head: str) -> bool:
    """Whether `head` is the start of a PDF."""
    return re.match(r"(?:\xef\xbb\xbf)?\s*%PDF-\d", head) is not None


def is_rtf(head: str) -> bool:
    """Whether `head` is the start of an RTF document."""
    return head.startswith("{\\rtf")


def is_picture(head: str) -> bool:
    """Whether `head` is the start of a PNG, JPEG, GIF, TIFF, WebP or BMP file."""
    return _PICTURE.match(head) is not None


def is_card(head: str) -> bool:
    """Whether `head` is the start of a vCard or an iCalendar, which may be in UTF-16."""
    return _CARD.match(head[:200].replace("\0", "")) is not None


def is_notebook(head: str) -> bool:
    """Whether `head` is the start of a notebook as Jupyter saves it."""
    return _NOTEBOOK.match(head) is not None
