"""Keeping a chat reply from sending a value to a stranger.

The model chooses where a placeholder goes, and a page that it has read can choose for it. So a placeholder in
a URL is restored only if the request had its value in a URL to that host, or the host is loopback.

What a request had is recorded in its vault, as *permits*. A permit looks like any other entry, so it travels
wherever a vault does: from turn to turn, through the protocol, into a file.
"""

import hashlib
import ipaddress
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pii_worker.formats.syntax import JSON_STRING, Replacement, decoded
from pii_worker.masking import placeholders, spellings, url_search
from pii_worker.masking.url_search import Place, Setting, Url

_AFTER_HOST = re.compile(r"(?::\d*)?[^\w\x02]{0,16}\Z")
_IP_V6 = re.compile(r"\[([^\]]*)\](?::\d*)?\W{0,16}")
_PATH = re.compile("[/?#].*", re.DOTALL)


class Verdict(NamedTuple):
    """What the URLs of a text allow.

    Attributes:
        allowed: The replacements to make.
        withheld: The placeholders that stay.
        end: The text from here on must wait for a URL's host.
        before: What to pass to `judge` with the text that follows.
    """

    allowed: list[Replacement]
    withheld: list[str]
    end: int
    before: str


def permits(request: str, edits: Iterable[Replacement], values: Mapping[str, str]) -> dict[str, str]:
    """The entries that record which `values` stood in URLs in `request`, which is JSON or a JSON string.

    Only `edits` count. A placeholder that `request` shows already may be one that was withheld last turn.
    """
    places = [
        (start, end, shown.placeholder)
        for start, end, written in edits
        for shown in placeholders.shown_in(written)
        if shown.placeholder in values
    ]
    if not places:
        return {}
    shape, starts = url_search.shape_of("", request, places, values, is_json=True)
    return dict(
        _permit(places[index][2], host)
        for url in url_search.urls_in(shape, "request")
        for index in _inside(url, starts)
        if starts[index] < url.limit
        for host in _strangers(shape, url, starts[index], places[index][2], values)
    )


def opening(argument: str) -> str:
    """The first `before` for the text of a tool's `argument`."""
    return f'"{argument[-40:]}":"'


def judge(
    before: str,
    text: str,
    found: Sequence[Replacement],
    values: Mapping[str, str],
    *,
    is_json: bool,
    is_tool: bool,
    partial: bool,
) -> Verdict:
    """Which of the replacements `found` in a reply's `text` may be made. With `partial`, more is to come."""
    if not found and not partial:
        return Verdict([], [], len(text), "")
    setting: Setting = "tool" if is_tool else "prose"
    places = [(start, end, _placeholder(text[start:end], is_json)) for start, end, _ in found]
    shape, starts = url_search.shape_of(before, text, places, values, is_json=is_json)
    urls = list(url_search.urls_in(shape, setting, partial=partial))
    end = len(text)
    if partial and urls and (waiting := _before_host(shape, urls[-1], starts)) < len(places):
        end = places[waiting][0]
        shape, starts = url_search.shape_of(before, text[:end], places[:waiting], values, is_json=is_json)
        found, urls = found[:waiting], list(url_search.urls_in(shape, setting, partial=True))
    withheld = {
        index: places[index][2]
        for url in urls
        for index in _inside(url, starts)
        if not _is_allowed(shape, url, starts[index], places[index], values)
    }
    return Verdict(
        [one for index, one in enumerate(found) if index not in withheld],
        list(withheld.values()),
        end,
        url_search.remainder(shape, urls[-1] if urls else None, setting) if partial else "",
    )


def _placeholder(written: str, is_json: bool) -> str:
    mark = spellings.marks("", partial=False).search(decoded(written, (JSON_STRING,) if is_json else ()).text)
    assert mark is not None
    return spellings.placeholder_of(mark["body"])


def _inside(url: Url, starts: Sequence[int]) -> range:
    return range(bisect_left(starts, url.inside), bisect_left(starts, url.end))


def _before_host(shape: str, url: Url, starts: Sequence[int]) -> int:
    """The index of the first placeholder in an authority that has not ended, as in `https://me:<SECRET_1>`."""
    unfinished = (first for first, last in url.authorities if last == len(shape))
    return bisect_left(starts, next(unfinished, len(shape)))


def _is_allowed(shape: str, url: Url, at: int, place: Place, values: Mapping[str, str]) -> bool:
    return at < url.limit and all(
        _permit(place[2], host)[0] in values for host in _strangers(shape, url, at, place[2], values)
    )


def _strangers(shape: str, url: Url, at: int, placeholder: str, values: Mapping[str, str]) -> Iterator[str]:
    """The other machines that `url` would tell of the `placeholder` which stands `at` that offset."""
    for first, last in url.authorities:
        if first > at:
            return
        authority = shape[first:last].rstrip("\\")
        # Parsers disagree on which side of a backslash the host is, so then all of it counts.
        written = authority if "\\" in authority else _host(authority)
        host = url_search.NAME.sub(lambda name: _as_host(values.get(f"<{name[1]}>", "?")), written).lower()
        alone = url_search.NAME.fullmatch(written)
        # An address that is itself the host is where the call goes, and tells nobody anything.
        is_itself = alone and f"<{alone[1]}>" == placeholder and _is_address(values[placeholder])
        if host and not is_itself and not is_loopback(host):
            yield host


def _host(authority: str) -> str:
    host = authority.rpartition("@")[2]
    bracketed = _IP_V6.fullmatch(host)
    return bracketed[1] if bracketed else _AFTER_HOST.sub("", host)


def _as_host(value: str) -> str:
    url = url_search.without_scheme(value)
    return _host(_PATH.sub("", url)) if url else value


def _is_address(value: str) -> bool:
    return bool(url_search.without_scheme(value)) or _ip_address(value) is not None


def is_loopback(host: str) -> bool:
    """Whether the name or address `host`, in lower case and without brackets, is this machine's."""
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _permit(placeholder: str, host: str) -> tuple[str, str]:
    text = f"{placeholder} may go in a URL to {host}"
    return f"<URL_PERMIT_{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:16]}>", text
