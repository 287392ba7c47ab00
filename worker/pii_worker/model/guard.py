"""AstrLink Guard's span contract: snap IP addresses to their literal, and split credentials out of URLs."""

import ipaddress
import re

from pii_worker.text.spans import Span

_MAX_IP_SPAN = 256
_IP_LIKE = re.compile(
    r"(?<![\w:.])(?:[0-9A-Fa-f]{0,4}:){2,8}(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{0,4})(?:%[\w-]+)?(?!\w)"
    r"|(?<![\w.])[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?!\w|\.[0-9])",
    re.ASCII,
)
_OPENING = re.compile(r"""[\s(\[{<"'`（【“‘]*""")
_CLOSING = re.compile(r"""\]?(?::[0-9]{1,5})?[\s)\]}>"'`,;.:!?）】”’，；。]*""")
_IN_URL = re.compile(r"://\S*\Z")
_VERSION_CUE = re.compile(r"""(?:\b(?:version|ver|release|build|v)|版本号?)[\s:=："'.]*\Z""", re.IGNORECASE)

_SLOT = r"%[sdv]|\$?\{\w*\}"
_DYNAMIC_URL = re.compile(
    rf"[A-Za-z][A-Za-z0-9+.-]*://([^\s:/@]+):([^\s/@]+)@(?:{_SLOT})(?::(?:{_SLOT}|[0-9]{{1,5}}))?/?"
)


def adjust(text: str, spans: list[Span]) -> list[Span]:
    """The sorted `spans` of `text`, adjusted. Scores are kept."""
    result: list[Span] = []
    for index, span in enumerate(spans):
        low = result[-1].end if result else 0
        high = spans[index + 1].start if index + 1 < len(spans) else len(text)
        changed = [span]
        if span.label == "ip_address":
            changed = [_snapped(text, span)]
        elif span.label == "url" and low <= span.start and span.end <= high:
            changed = _credentials(text, span)
        result += changed if low <= changed[0].start and changed[-1].end <= high else [span]
    return result


def _snapped(text: str, span: Span) -> Span:
    if span.end - span.start > _MAX_IP_SPAN:
        return span
    touched = [
        match.span()
        for match in _IP_LIKE.finditer(text, max(0, span.start - 80), span.end + 80)
        if match.start() < span.end and match.end() > span.start and _is_ip(match[0])
    ]
    if len(touched) != 1:
        return span
    start, end = touched[0]
    before = text[max(0, start - 80) : start]
    if _IN_URL.search(before) or _VERSION_CUE.search(before):
        return span
    if _OPENING.fullmatch(text[span.start : start]) and _CLOSING.fullmatch(text[end : span.end]):
        return span.moved(start, end)
    return span


def _is_ip(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return True


def _credentials(text: str, span: Span) -> list[Span]:
    match = _DYNAMIC_URL.fullmatch(text, span.start, span.end)
    before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
    if (
        match is None
        or any(re.search(_SLOT, credential) for credential in match.groups())
        or (before and (before.isalnum() or before in "_+./:@%-"))
        or (after and not after.isspace() and after not in "\"'`),;]}")
    ):
        return [span]
    return [
        Span(*match.span(1), "account", span.score, span.source),
        Span(*match.span(2), "common_secret", span.score, span.source),
    ]
