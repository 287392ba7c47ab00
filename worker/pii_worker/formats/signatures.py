"""Telling a document by its first bytes, decoded as Latin-1, without loading the library that reads it."""

import re


def is_docx(head: str) -> bool:
    """Whether `head` is the start of a Word document."""
    return _holds_folder(head, "word")


def is_xlsx(head: str) -> bool:
    """Whether `head` is the start of an Excel workbook."""
    return _holds_folder(head, "xl")


def is_pdf(head: str) -> bool:
    """Whether `head` is the start of a PDF."""
    return re.match(r"%PDF-\d", head) is not None


def _holds_folder(head: str, folder: str) -> bool:
    """In a ZIP archive, each part's name stands 30 bytes after the start of its header."""
    return head.startswith("PK\3\4") and re.search(f"(?s)PK\3\4.{{26}}{folder}/", head) is not None
