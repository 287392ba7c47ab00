"""The author of a document, a comment or a change, whom programs name even where there is none."""

import re

from pii_worker.formats.grid import Heading

_NOBODY = re.compile(
    r"(?i)\s*(?:(?:microsoft office |windows )?user|author|unknown(?: author)?|admin(?:istrator)?|owner|none"
    r"|anonymous|python-docx|openpyxl|apache poi|un-named|)\s*"
)


def heading_for(author: str) -> Heading | None:
    """What `author` is read under. None if it stands for nobody."""
    if _NOBODY.fullmatch(author):
        return None
    is_login = " " not in author and re.search(r"[\d._\\]", author)
    return Heading(("username" if is_login else "full name",), None)
