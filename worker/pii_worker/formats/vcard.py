"""vCard and iCalendar. Both are lines of `NAME;PARAMETER=x:value`, which are folded anywhere.

A library would write the whole file in its own way. Here a line with nothing to mask keeps its bytes.
"""

import binascii
import re
from collections.abc import Iterable, Iterator

from pii_worker.formats import encoding, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.mail.words import codec_for
from pii_worker.formats.parts import Changes, Parts, Place, Writer
from pii_worker.formats.syntax import Syntax, escapes_by

_LINE = re.compile(r"[^\r\n]*+(?:(?:\r\n?|\n)[ \t][^\r\n]*+)*+(?:\r\n?|\n)?")
_FOLD = re.compile(r"(?:\r\n?|\n)[ \t]?")
_PROPERTY = re.compile(r'(?:[\w-]++\.)?([\w-]++)((?:;(?:[^";:]++|"[^"]*+")*+)*+):')
_PARAMETER = re.compile(r';([\w-]+)=(?:"([^"]*+)"|([^";:]*+))')
_PIECE = re.compile(r"(?:[^\\;,]|\\.?)++")
_SCHEME = re.compile(r"(?i)(?:mailto|tel|sip|xmpp|skype|x-apple|geo):")
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/=]*+(?:\r\n?|\n)")
_LONGEST_LINE = 75

_VALUE = Syntax(
    escapes_by(r"\\[\\;,nN:]", lambda escape: "\n" if escape[1] in "nN" else escape[1]),
    lambda value: re.sub(r"\r\n?|\n", r"\\n", re.sub(r"[\\;,]", r"\\\g<0>", value)),
)
_IN_PARAMETER = Syntax(escape=lambda value: " ".join(value.replace('"', "'").split()))
_BARE_PARAMETER = _IN_PARAMETER._replace(
    enclose=lambda value: f'"{value}"' if re.search("[;:,]", value) else value
)

# What each property holds, as the header of a column would say it.
_KEYS = dict.fromkeys(["FN", "N", "NICKNAME", "SORT-STRING", "X-MAIDENNAME", "X-ABRELATEDNAMES"], "full name")
_KEYS |= dict.fromkeys(
    ["X-PHONETIC-FIRST-NAME", "X-PHONETIC-LAST-NAME", "X-SPOUSE", "CN", "SORT-AS"], "full name"
)
_KEYS |= dict.fromkeys(["BDAY", "ANNIVERSARY", "DEATHDATE", "X-ANNIVERSARY", "X-ABDATE"], "date of birth")
_KEYS |= dict.fromkeys(["IMPP", "X-SKYPE", "X-AIM", "X-JABBER", "X-TWITTER", "X-USER"], "username")
_KEYS |= dict.fromkeys(["EMAIL", "ATTENDEE", "ORGANIZER", "SENT-BY"], "email")
_KEYS |= {"TEL": "phone", "ADR": "street", "LABEL": "address"}
# Their values are keywords, and the times of meetings.
_TECHNICAL = re.compile(
    "BEGIN|END|VERSION|PRODID|CALSCALE|METHOD|CLASS|STATUS|TRANSP|SEQUENCE|PRIORITY|ACTION|TRIGGER|REPEAT|REV"
    "|DURATION|CREATED|LAST-MODIFIED|COMPLETED|DUE|DT(?:START|END|STAMP)|[RE]X?(?:RULE|DATE)|RECURRENCE-ID|TZ.*"
    "|FREEBUSY|KIND|X-WR-TIMEZONE|X-LIC-LOCATION|X-MICROSOFT-CDO-.*|TYPE|VALUE|ENCODING|CHARSET|PREF|LANGUAGE"
    "|CUTYPE|ROLE|PARTSTAT|RSVP|FMTTYPE|RANGE|X-NUM-GUESTS"
)
_MACHINE_ID = re.compile(r"(?i)(?:urn:uuid:)?[0-9a-f-]{32,}(?::\w+)?|[0-9a-z_]{20,}@google\.com")


def read(data: bytes, context: Context) -> Document:
    """The properties of the cards or calendars in `data`."""
    return _document(data, context, 1)


def read_in_parts(blocks: Iterable[bytes], context: Context) -> Iterator[Document]:
    """A document for each stretch of whole cards or events, so that a calendar may be of any size."""
    data, line = bytearray(), 1
    for block in blocks:
        data += block
        sizes.check_size(len(data))
        if len(data) > sizes.PART and (end := data.rfind(b"\nBEGIN:", -len(block) - 1) + 1):
            yield _document(bytes(data[:end]), context, line)
            line += data.count(b"\n", 0, end)
            del data[:end]
    yield _document(bytes(data), context, line)


def _document(data: bytes, context: Context, number: int) -> Document:
    # A line may be folded between the bytes of one character.
    data = re.sub(rb"(\r?\n[ \t])([\x80-\xbf]++)", rb"\2\1", data) if b"\0" not in data else data
    text, found = encoding.text_of(data, context.encoding)
    sizes.check_text(len(text))
    parts, writers = Parts(), []
    for line in _lines(text):
        writers.append(_read_line(line, parts, (f"line {number}",), context))
        number += len(_FOLD.findall(line))
    document = parts.document(
        lambda changes: b"".join(encoding.encode((one(changes) for one in writers), found))
    )
    return document._replace(notes=found.notes)


def _lines(text: str) -> Iterator[str]:
    """Each property as it is written. vCard 2.1 continues an encoded value with no space before it."""
    at = 0
    while at < len(text):
        start, at = at, _end(_LINE, text, at)
        head = text[start:at].partition(":")[0].upper()
        while (
            "QUOTED-PRINTABLE" in head
            and at < len(text)
            and text[max(start, at - 3) : at].rstrip().endswith("=")
        ):
            at = _end(_LINE, text, at)
        while "BASE64" in head and _BASE64_LINE.match(text, at):
            at = _end(_BASE64_LINE, text, at)
        yield text[start:at]


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    assert match
    return match.end()


def _read_line(written: str, parts: Parts, place: Place, context: Context) -> Writer[str]:
    body = written.rstrip("\r\n")
    newline, line = written[len(body) :], _FOLD.sub("", body)
    match = _PROPERTY.match(line)
    if match is None:
        return parts.add_field(place, written)
    name, parameters, head = match[1].upper(), match[2].upper(), match[0]
    is_binary = re.search(r"BASE64|ENCODING=B\b", parameters) or re.match(
        "data:.{0,99};base64,", line[len(head) :]
    )
    if is_binary or (name == "GEO" and not context.restores):
        parts.add_unread(place, "a position" if name == "GEO" else "a photo, a key or an attached file")
        return lambda _changes: written * context.keep_unread
    codec = codec_for(charset[1] if (charset := re.search(r"CHARSET=([\w-]+)", parameters)) else None)
    if is_quoted := "QUOTED-PRINTABLE" in parameters:
        value = re.sub(r"=(?:\r\n?|\n)", "", body.partition(":")[2]).encode(errors="replace")
        line = head + binascii.a2b_qp(value).decode(codec, "replace")
    segments = [*_parameters(line, *match.span(2)), *_values(name, line, len(head))]
    if not segments:
        return lambda _changes: written
    write = parts.add_text(place, Document(line, segments, []))

    def write_line(changes: Changes) -> str:
        new = write(changes)
        if new == line:
            return written
        if is_quoted:
            new_head, _, text = new.partition(":")
            value = binascii.b2a_qp(text.encode(codec, "replace"), istext=False).decode()
            return f"{new_head}:{_FOLD.sub(newline or chr(10), value)}{newline}"
        return f"{newline[:2] or chr(10)} ".join(_folded(new)) + newline

    return write_line


def _parameters(line: str, start: int, end: int) -> Iterator[Segment]:
    for match in _PARAMETER.finditer(line, start, end):
        name, is_bare = match[1].upper(), match[2] is None
        if not _TECHNICAL.fullmatch(name) and match[2 + is_bare]:
            key = "email" if "@" in match[0] else _KEYS.get(name)
            layers = (_BARE_PARAMETER if is_bare else _IN_PARAMETER,)
            yield Segment(*match.span(2 + is_bare), layers, (key,) if key else ())


def _values(name: str, line: str, start: int) -> Iterator[Segment]:
    if _TECHNICAL.fullmatch(name) or (name == "UID" and _MACHINE_ID.fullmatch(line, start)):
        return
    start = scheme.end() if (scheme := _SCHEME.match(line, start)) else start
    keys = (_KEYS[name],) if name in _KEYS else (name.removeprefix("X-"),) if name.startswith("X-") else ()
    if name not in ("N", "ADR", "NICKNAME"):
        yield from [Segment(start, len(line), (_VALUE,), keys)] if line[start:].strip() else []
        return
    # As one column, a postcode is masked with its street. Titles, a region and a country point to nobody.
    wanted, column = {"N": (0, 1, 2), "ADR": (0, 1, 2, 3, 5)}.get(name, (0,)), object()
    for field, match in _fields(line, start):
        if field in wanted:
            yield Segment(*match.span(), (_VALUE,), keys, column)


def _fields(line: str, start: int) -> Iterator[tuple[int, re.Match[str]]]:
    """Each piece of a value, with the number of its field."""
    field = 0
    for match in _PIECE.finditer(line, start):
        field, start = field + line.count(";", start, match.start()), match.end()
        yield field, match


def _folded(line: str) -> Iterator[str]:
    """Between placeholders and characters, at most `_LONGEST_LINE` bytes at a time."""
    piece, size = "", 0
    for unit in re.findall(r"(?s)<[A-Z]\w{0,60}>|.", line):
        length = len(unit.encode(errors="replace"))
        if size + length > _LONGEST_LINE:
            yield piece
            piece, size = "", 1
        piece, size = piece + unit, size + length
    yield piece
