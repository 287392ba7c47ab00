"""Names that the model rightly or understandably flags, and that a list says to leave alone.

The model labels every person, and is too small to know who is famous or which word is a program.
"""

import re

from pii_worker.text.spans import Span
from pii_worker.vocabulary import names, words

_REACH = 40
_NEARBY = 200
_TITLE = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(words('titles_of_figures'))))}) \Z")
_LABEL = re.compile(r"""(?:[:=：]|<\w+>)[ \t]*["'“]?\Z""")
_END_OF_VALUE = re.compile(r"""["'”]|[ \t]*(?:[\r\n,;&<(|]|\Z)""")
_CODE_BEFORE = r"\b(?:import|install|run|npx|uvx) |`|(?<![\w.])\."
_CODE_AFTER = r"file\b| --?\w|\.(?:json|toml|ya?ml|md)\b"
_WORD = re.compile(r"[A-Za-z][\w+#]*")
_NOUN_AFTER = re.compile(r"(?:['’]s?)? ([A-Za-z]+)")
# In "Did Murphy sign the lease?" the model is surer than this.
_DOUBTFUL = 0.7


def is_public_figure(text: str, name: Span) -> bool:
    """Whether `name` is the whole name of a listed person, in running text."""
    # The model leaves a title out, and some people are listed only with theirs.
    title = _TITLE.search(text, max(0, name.start - _REACH), name.start)
    wholes = (name, name.moved(title.start(), name.end)) if title else (name,)
    return any(
        names.is_public_figure(text[whole.start : whole.end]) and not _is_under_label(text, whole)
        for whole in wholes
    )


def is_software(text: str, name: Span) -> bool:
    """Whether `name` is a known program's, and `text` does not show a person who shares it."""
    word = text[name.start : name.end]
    if not names.is_software(word):
        return False
    if not names.is_also_personal(word):
        return not names.follows_title(text, name.start)
    if names.follows_title(text, name.start) or _is_under_label(text, name):
        return False
    nearby = text[max(0, name.start - _NEARBY) : name.end + _NEARBY]
    return _stands_in_code(word, nearby) or _is_among_programs(word, nearby)


def is_eponym(text: str, name: Span) -> bool:
    """Whether `name` begins a listed term, and neither its score nor a title shows a person."""
    noun = _NOUN_AFTER.match(text, name.end)
    if noun is None or name.score >= _DOUBTFUL:
        return False
    return names.is_eponym(text[name.start : name.end], noun[1]) and not names.follows_title(text, name.start)


def _is_under_label(text: str, name: Span) -> bool:
    """As in "Patient: NAME", which is about whoever bears the name."""
    has_label = _LABEL.search(text, max(0, name.start - _REACH), name.start)
    return bool(has_label and _END_OF_VALUE.match(text, name.end))


def _stands_in_code(word: str, text: str) -> bool:
    """As a command, a package or a file of settings. A home folder or a mailbox would show a person."""
    name = re.escape(word)
    return (
        re.search(rf"(?:{_CODE_BEFORE}){name}\b|\b{name}(?:{_CODE_AFTER})", text, re.IGNORECASE) is not None
    )


def _is_among_programs(word: str, text: str) -> bool:
    others = (other for other in _WORD.findall(text) if other != word and not other.islower())
    return any(names.is_software(other) and not names.could_be_anything(other) for other in others)
