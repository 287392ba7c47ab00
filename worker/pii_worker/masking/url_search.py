"""Finding the URLs in a text that has placeholders, and that may be only the start of a stream.

The search reads the text's *shape*. There JSON's escapes are undone and a placeholder is one opaque word, so
no character of a value can end a URL or move its host. A shape holds no value, so it may go into `pending`.

Where a URL ends depends on where it stands. In running text that is at white space or a closing quote. What
is fetched with nobody looking, such as a tool's `url` or a picture in Markdown, runs to its own closing mark.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Literal, NamedTuple

Place = tuple[int, int, str]
"""A range of a text, and the placeholder that stands for it."""

Setting = Literal["request", "prose", "tool"]

_LONGEST_URL = 4096
_MOST_HOSTS = 8
_LONGEST_AUTHORITY = 1024
_LONGEST_START = 512

# In a shape, the first two enclose a placeholder's name. The third is a double quote that is not JSON's own.
_OPEN, _CLOSE, _QUOTE = "\x01", "\x02", "\x03"
NAME = re.compile(rf"{_OPEN}(\w+){_CLOSE}")
_PLAIN = {_OPEN: "_", _CLOSE: "_", _QUOTE: "_", '"': _QUOTE}
_IN_PLAIN = re.compile('[\x01-\x03"]')
_IN_JSON = re.compile(r"[\x01-\x03]|\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}

_URL_VALUE = re.compile(r"[a-z][a-z0-9+.-]*://|(?=(?:[a-z0-9-]+\.)+[a-z]{2,}/)", re.IGNORECASE)
# Browsers take any number of slashes after `http:`.
_SCHEME = r"(?:https?:[/\\]*+|:\\?/\\?/)"
_IN_PROSE = rf"(?:(?P<link>\]\(<?)|=(?P<quote>['{_QUOTE}]))(?:{_SCHEME}|//)|{_SCHEME}"
_ARGUMENT = r'(?:(?<![a-z])|(?-i:(?=U)))ur[li]s?"\s{0,40}:[\s\[]{0,40}"'
_ARGUMENTS_SCHEME = re.compile(rf"\s*+(?:{_SCHEME}|[a-z0-9+.-]*+:?//)?", re.IGNORECASE)
# With no scheme, only a query tells a URL from a file's path.
_HOST = rf"(?:[a-z0-9-]{{1,40}}\.){{1,6}}(?:[a-z]{{2,24}}|\d{{1,3}})|{_OPEN}IP_ADDRESS_\w+{_CLOSE}"
_BARE = rf"(?<![\w./\\-])(?=(?P<bare>(?:{_HOST})(?::\d{{1,5}})?(?:/[\w./%-]{{0,160}})?\?\w{{1,40}}=))"
_STARTS = {
    # The narrowest, so that what a reply was allowed to say can never come back as a request's URL.
    "request": re.compile(_SCHEME, re.IGNORECASE),
    "prose": re.compile(_IN_PROSE, re.IGNORECASE),
    "tool": re.compile(f"(?P<argument>{_ARGUMENT})|{_IN_PROSE}|{_BARE}", re.IGNORECASE),
}
_START_SO_FAR = re.compile(
    rf"(?:\]\(?<?|=['{_QUOTE}]?)?(?:h(?:t(?:t(?:ps?)?)?)?)?(?::\\?/?\\?|/)?\Z", re.IGNORECASE
)
_END = re.compile(rf"""[\s"|，。、；！？（）“”「」]|['`{_QUOTE}](?=[^\w?/&={_OPEN}])|\\[nrtubf]|</|<br""")
_LINK_END = re.compile(rf'[^\s"()\\]{{0,{_LONGEST_URL}}}(?=\))|[^\s"]*+')
_AUTHORITY = re.compile(rf"[^/?#]{{0,{_LONGEST_AUTHORITY}}}")
_LIST_MARK = re.compile("[,;)]")


class Url(NamedTuple):
    """`shape[start:end]`, with the mark that opens it.

    Attributes:
        inside: A placeholder from here on is in the URL.
        limit: From here on it is too long, or quotes too many others, to say where it leads.
        authorities: Its own, and those of the URLs that it quotes, as a redirect's query does.
    """

    start: int
    inside: int
    limit: int
    end: int
    authorities: list[tuple[int, int]]


def shape_of(
    before: str, text: str, places: Iterable[Place], values: Mapping[str, str], *, is_json: bool
) -> tuple[str, list[int]]:
    """The shape `before` followed by that of `text`, and where each of `places` begins in it."""
    pattern, parts, starts, at, length = _IN_JSON if is_json else _IN_PLAIN, [before], [], 0, len(before)
    for start, end, placeholder in places:
        between, word = pattern.sub(_plain, text[at:start]), f"{_OPEN}{placeholder[1:-1]}{_CLOSE}"
        # A value that is a URL begins one, with itself for the host.
        written = f"://{word}/" if without_scheme(values[placeholder]) else word
        starts.append(length + len(between) + written.index(_OPEN))
        parts += between, written
        at, length = end, length + len(between) + len(written)
    return "".join(parts) + pattern.sub(_plain, text[at:]), starts


def without_scheme(value: str) -> str:
    """`value` from its authority on if it is a URL, and else ""."""
    scheme = _URL_VALUE.match(value)
    return value[scheme.end() :] if scheme else ""


def urls_in(shape: str, setting: Setting, *, partial: bool = False) -> Iterator[Url]:
    """The URLs of `shape`, in order. With `partial`, one that reaches its end may go on."""
    starts, at = _STARTS[setting], 0
    while start := starts.search(shape, at):
        how = start.groupdict()
        begin = start.end()
        if how.get("argument"):
            begin = _end_of(_ARGUMENTS_SCHEME, shape, begin)
        if closer := '"' if how.get("argument") else how.get("quote"):
            end = _end_of(re.compile(f'[^"{closer}]*'), shape, begin)
        elif how.get("link"):
            end = _end_of(_LINK_END, shape, begin)
        else:
            end = _end_in_text(shape, begin, partial)
        limit = min(end, start.start() + _LONGEST_URL)
        quoted = [one.end() for one in islice(_STARTS["request"].finditer(shape, begin, limit), _MOST_HOSTS)]
        limit = quoted.pop() if len(quoted) == _MOST_HOSTS else limit
        authorities = [(first, _end_of(_AUTHORITY, shape, first, end)) for first in (begin, *quoted)]
        yield Url(start.start(), start.end("bare") if how.get("bare") else begin, limit, end, authorities)
        at = max(end, start.start() + 1)


def remainder(shape: str, last: Url | None, setting: Setting) -> str:
    """What the search must see of `shape`, whose `last` URL is given, to go on with more text."""
    if last and last.end == len(shape):
        url = shape[last.start :]
        longest = _LONGEST_URL + _LONGEST_AUTHORITY
        return url if len(url) < longest + 8 else url[:longest] + url[-8:]
    rest = shape[last.end if last else 0 :]
    if setting == "tool":
        return rest if len(rest) <= _LONGEST_START else f"_{rest[1 - _LONGEST_START :]}"
    begun = _START_SO_FAR.search(rest[-16:])
    return begun[0] if begun else ""


def _end_in_text(shape: str, begin: int, partial: bool) -> int:
    # The authority is looked at first, since a list of hosts would else be searched to its end for each.
    stop = _end_of(_AUTHORITY, shape, begin)
    ended = _END.search(shape, begin, stop + 4)
    stop = min(stop, ended.start()) if ended else stop
    if "@" not in shape[begin:stop] and not (partial and stop == len(shape)):
        ended = _LIST_MARK.search(shape, begin, stop) or ended
    ended = ended or _END.search(shape, stop)
    return ended.start() if ended else len(shape)


def _end_of(pattern: re.Pattern[str], shape: str, start: int, end: int | None = None) -> int:
    match = pattern.match(shape, start, len(shape) if end is None else end)
    return match.end() if match else start


def _plain(match: re.Match[str]) -> str:
    character = match[0]
    if match.lastindex:
        character = chr(int(match[1], 16)) if match[1] else _ESCAPED.get(match[2], match[2])
    return _PLAIN.get(character, character)
