"""Finding markup that only styles a text: terminal colour codes and HTML tags.

The view reads past it, and masks leave it where it stands. So nothing that could hold a value counts as
markup here: a tag with an `href` or a `title` stays in the view, to be read like any other text.
"""

import re
from collections.abc import Iterator

from pii_worker.text.escapes import Rewrite

_STYLE_CODE = r"\[[\d;:]{0,40}[mK]"
_COLOUR_CODE = (
    rf"(?:\x1b|\\(?:x1[bB]|u001[bB]|0?33|e)|\^\[|#033|[␛←\ufffd]){_STYLE_CODE}|\x1b\(B"
    r"|(?P<cursor>\x1b\[[\d;?]{0,20}[A-Za-z])"
)
_COLOUR = re.compile(_COLOUR_CODE)
# Pasting often loses the escape character. `[5m]` is a duration in a Prometheus query.
_PASTED_COLOUR = re.compile(rf"{_COLOUR_CODE}|\[(?:\d{{1,3}}(?:;\d{{1,3}}){{0,8}}m|[mK](?=\[))(?!\])")
_RESET = re.compile(r"\[(?:00?m|39m|m.{0,6}\[K)")

_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|o:p|q|s|samp|small|span|strike"
    "|strong|tspan|tt|u|var|wbr"
)
_CELLS = "td|th|dd|sub|sup"
_BLOCKS = "blockquote|br|div|dl|dt|h[1-6]|hr|li|ol|p|pre|table|tbody|tfoot|thead|tr|ul"
_ATTRIBUTE = r"""
    \s{1,8} (?: (?:class|style|lang|dir|color|face|size|align|valign|width|height|bgcolor|role|scope)
                = (?: "(?:(?!url\()[^"<>@]){0,400}+" | '(?:(?!url\()[^'<>@]){0,400}+' | [\w#%-]{1,40}+ )
              | [a-z-]{1,30}+ (?: = ["']? (?-i:[a-z0-9#_-]{0,5}+) ["']? )? )"""
_ONE_TAG = rf"""
    < (?: /?(?:{_INLINE}|{_CELLS}|{_BLOCKS}) (?:{_ATTRIBUTE}){{0,12}}+ \s?/?
        | !--\s?-- ) >"""
_TAGS = re.compile(rf"{_ONE_TAG}(?:{_ONE_TAG})*+", re.VERBOSE | re.IGNORECASE | re.ASCII)
_BREAKS_LINE = re.compile(rf"<(?!/dt)/?(?:{_BLOCKS})\b", re.IGNORECASE)
_BREAKS_WORD = re.compile(rf"</?(?:{_CELLS}|dt)\b", re.IGNORECASE)
_IS_HTML = re.compile(r"<(?:/[a-z]|w?br\b|!--)", re.IGNORECASE)
_WORD_BEFORE = re.compile(r"\b[A-Za-z][a-z]{1,20}\Z")
_CAPITALISED_WORD = re.compile(r"[A-Z][a-z]{1,20}\b")


def colour_codes(text: str) -> Iterator[Rewrite]:
    """The terminal codes in `text`, also as logs spell them out.

    One that moves the cursor reads as a space.
    """
    if "\x1b" in text or _RESET.search(text):
        for code in (_COLOUR if "\x1b" in text else _PASTED_COLOUR).finditer(text):
            yield *code.span(), " " if code["cursor"] else ""


def tags(text: str) -> Iterator[Rewrite]:
    """Each run of HTML tags in `text`, as a browser shows it: as nothing, a tab or a line break."""
    # With no closing tag anywhere, `<b>` is more likely a type's argument or part of a password.
    if not _IS_HTML.search(text):
        return
    for run in _TAGS.finditer(text):
        start, end = run.span()
        if _BREAKS_LINE.search(run[0]):
            yield start, end, "\n"
        elif _BREAKS_WORD.search(run[0]):
            yield start, end, "\t"
        elif _CAPITALISED_WORD.match(text, end) and _WORD_BEFORE.search(text, max(0, start - 22), start):
            yield start, end, " "  # A style sheet keeps <b>Name</b>Ada apart.
        else:
            yield start, end, ""
