"""Reading each kind of header, and writing it back in that kind's syntax.

A placeholder is not a valid address, so it becomes the local part of one: `"<EMAIL_1>"@redacted.invalid`.
Reading such an address gives the placeholder again, which lets masked mail be restored or masked twice.
"""

import re
from collections.abc import Callable
from email.message import Message
from email.utils import encode_rfc2231, getaddresses, quote
from typing import NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.file_names import split_suffixes
from pii_worker.formats.mail.words import (
    ENCODED_WORD,
    LOST,
    codec_for,
    decode_words,
    encode_words,
    one_line,
    unfolded,
)
from pii_worker.formats.parts import Changes, Parts, Place, Writer

_NO_DOMAIN = "@redacted.invalid"
_ADDRESS_HEADER = re.compile(
    r"(?:resent-|x-original-)?(?:from|sender|to|cc|bcc)|return-path"
    r"|(?:reply|delivered|envelope|errors|mail-followup|mail-reply|disposition-notification|return-receipt)-to"
)
_ID_HEADERS = ("message-id", "resent-message-id", "in-reply-to", "references", "content-id")
_DATED_HEADERS = ("date", "resent-date", "received", "x-received")
_PARAMETER_HEADERS = ("content-type", "content-disposition")
_FILE_NAMES = ("name", "filename")
_TECHNICAL_PARAMETERS = ("boundary", "charset", "format", "delsp", "micalg", "protocol", "type", "size")
_TECHNICAL_VALUE = re.compile(r"1\.0|[78]bit|binary|base64|quoted-printable", re.IGNORECASE)

_DATE = re.compile(
    r"(?:^|;)\s{0,20}(?:[A-Z][a-z]{2}, {1,2})?\d{1,2} [A-Z][a-z]{2} \d{2,4} \d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
    r"(?: [+-]\d{4}| [A-Z]{1,5})?(?: \([A-Z+\d:-]{1,9}\))? *\Z"
)
_ENVELOPE_DATE = re.compile(r" {1,2}[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]?\d \d\d:\d\d[\d:+ A-Z-]{0,20}\Z")
_GROUP = re.compile(r'("[^"]*+"|[^":<@,]++) *+:(.*);\s*+')
_WORD = re.compile(r"\w+")
_PLAIN_ADDRESS = re.compile(r"""[^\s"<>(),;:\\@]+@[^\s"<>(),;:\\@]+""")
_BARE_WORD = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{ENCODED_WORD}')
_IDS = re.compile(r"(?:\s*+<[^<>\s]*+>,?)++\s*+")
_PLACEHOLDER_IN_ID = re.compile(r"\{([A-Z][A-Za-z0-9_]*+)\}")
_PLAIN_NAME = re.compile(r"[A-Za-z-]{1,40}")
# The standard library's address parser takes quadratic time on some input.
_LONGEST_PARSED = 1 << 16


class Parameters(NamedTuple):
    """A header such as Content-Type, decoded: `value; name=...`."""

    value: str
    named: list[tuple[str, str]]

    @classmethod
    def parse(cls, raw: str) -> "Parameters":
        """The parameters in a header's `raw` value."""
        holder = Message()
        holder["header"] = unfolded(raw)
        try:
            (value, _), *named = holder.get_params([("", "")], header="header")
        except (TypeError, ValueError):
            raise InputError("has a header whose parameters are damaged; mend or remove it") from None
        return cls(value, [(name.lower(), _parameter_text(text)) for name, text in named if name])

    def file_name(self) -> str:
        """The name of the attached file, or ""."""
        return next((text for name, text in self.named if name in _FILE_NAMES), "")

    def with_suffix(self, suffix: str) -> "Parameters":
        """These parameters, with `suffix` added to the file's name."""
        named = [(name, text + suffix if name in _FILE_NAMES else text) for name, text in self.named]
        return self._replace(named=named)

    def written(self) -> str:
        """The header's value, folded with LF."""
        parts = [encode_words(self.value)]
        for name, text in self.named:
            line = one_line(text)
            encoded = f'="{quote(line)}"' if line.isascii() else f"*={encode_rfc2231(line, 'utf-8')}"
            parts.append(name + encoded)
        return ";\n ".join(parts)


class _Fields:
    """The texts in one header. If none changes, the header stays as it was written."""

    def __init__(self, parts: Parts, place: Place) -> None:
        self._parts, self._place = parts, place
        self.read: list[tuple[str, Writer[str]]] = []

    def add(self, text: str, key: str | None = None) -> Writer[str]:
        self.read.append((text, self._parts.add_field(self._place, text, key)))
        return self.read[-1][1]


def read_header(name: str, raw: str, parts: Parts, place: Place) -> Writer[str]:
    """Put the texts of the header `name` in `parts`. The writer gives what takes the place of `raw`."""
    place = (*place, f"header {name}" if _PLAIN_NAME.fullmatch(name) else "a header")
    kind, line, fields = name.lower(), unfolded(raw), _Fields(parts, place)
    if _TECHNICAL_VALUE.fullmatch(line.strip()):
        return lambda _changes: raw
    write: Writer[str] | None = None
    if kind in _PARAMETER_HEADERS:
        write = _parameters(Parameters.parse(raw), fields)
    elif kind in _ID_HEADERS and _IDS.fullmatch(line):
        write = _ids(line, fields)
    elif _ADDRESS_HEADER.fullmatch(kind) and len(line) <= _LONGEST_PARSED:
        write = _addresses(line, fields)
    rewrite = write or _free_text(name, line, fields)
    if any(LOST in text for text, _ in fields.read):
        parts.warn(place, "holds bytes that are not valid in its character set; they are left out")
        return rewrite
    return lambda changes: raw if all(new(changes) == old for old, new in fields.read) else rewrite(changes)


def read_envelope(raw: str, parts: Parts, place: Place) -> Writer[str]:
    """As `read_header`, for the line `From sender date` that begins each message in a mailbox."""
    line = unfolded(raw).removeprefix("From ")
    sender, date = _before(_ENVELOPE_DATE, line)
    address = _bare_address(sender)
    write = parts.add_field((*place, "envelope"), address)

    def written(changes: Changes) -> str:
        new = write(changes)
        return f"From {line if new == address else _written_address(new) + date}"

    return written


def _free_text(name: str, line: str, fields: _Fields) -> Writer[str]:
    # A mail is not valid without its date, which is when it was sent and nobody's own.
    text, date = _before(_DATE, line) if name.lower() in _DATED_HEADERS else (line, "")
    write = fields.add(decode_words(text), None if name.lower() == "subject" else name)
    return lambda changes: encode_words(write(changes) + date, name)


def _addresses(line: str, fields: _Fields) -> Writer[str] | None:
    """None if the parser would skip some of `line`, which then is read as free text."""
    group = _GROUP.fullmatch(line)
    listed = group[2] if group else line
    # An encoded word may hold a comma that it should have escaped.
    listed = _BARE_WORD.sub(lambda match: match[1] or f'"{quote(match[0])}"', listed)
    try:
        pairs = [pair for pair in getaddresses([listed]) if any(pair)]
    except RecursionError:
        return None
    if sorted(_WORD.findall(listed)) != sorted(_WORD.findall(" ".join(map(" ".join, pairs)))):
        return None
    group_name = fields.add(decode_words(group[1].strip('"'))) if group else None
    mailboxes = [_mailbox(name, address, fields) for name, address in pairs]

    def written(changes: Changes) -> str:
        text = ",\n ".join(write(changes) for write in mailboxes)
        return f"{_written_name(group_name(changes))}: {text};" if group_name else text

    return written


def _mailbox(name: str, address: str, fields: _Fields) -> Writer[str]:
    if not name and "@" not in address:
        name, address = address.strip('"'), ""
    name = decode_words(name)
    write_name = fields.add(name, "email" if "@" in name else "full name")
    write_address = fields.add(decode_words(_bare_address(address)), "email")
    return lambda changes: (
        f"{_written_name(write_name(changes))} <{_written_address(write_address(changes))}>".lstrip()
    )


def _bare_address(address: str) -> str:
    if not address.endswith(_NO_DOMAIN):
        return address
    return re.sub(r'\\(.)|"', r"\1", address.removesuffix(_NO_DOMAIN))


def _written_address(address: str) -> str:
    address = one_line(address)
    return address if _PLAIN_ADDRESS.fullmatch(address) else f'"{quote(address)}"{_NO_DOMAIN}'


def _written_name(name: str) -> str:
    return f'"{quote(one_line(name))}"' if name and name.isascii() else encode_words(name)


def _ids(line: str, fields: _Fields) -> Writer[str]:
    """An ID cannot hold angle brackets or quotes, so a placeholder stands there in braces."""
    ids = [one.removesuffix(_NO_DOMAIN) for one in re.findall(r"<([^>]*)>", line)]
    writers = [fields.add(_PLACEHOLDER_IN_ID.sub(r"<\1>", one)) for one in ids]

    def written(text: str) -> str:
        text = "".join(one_line(text).replace("<", "{").replace(">", "}").split())
        return f"<{text}>" if "@" in text else f"<{text}{_NO_DOMAIN}>"

    return lambda changes: "\n ".join(written(write(changes)) for write in writers)


def _parameters(parameters: Parameters, fields: _Fields) -> Writer[str]:
    is_plain = re.fullmatch(r"[A-Za-z]+(?:/[\w.+-]+)?", parameters.value)
    write_value = _fixed(parameters.value) if is_plain else fields.add(parameters.value)
    writers: list[tuple[str, Writer[str], str]] = []
    for name, text in parameters.named:
        stem = split_suffixes(text)[0] if name in _FILE_NAMES else text
        write = _fixed(text) if name in _TECHNICAL_PARAMETERS else fields.add(stem)
        writers.append((name, write, text[len(stem) :]))
    return lambda changes: Parameters(
        write_value(changes), [(name, write(changes) + suffix) for name, write, suffix in writers]
    ).written()


def _parameter_text(value: str | tuple[str | None, str | None, str]) -> str:
    if isinstance(value, str):
        return decode_words(value)
    charset, _language, text = value
    return text.encode("latin-1", "replace").decode(codec_for(charset), "replace")


def _before(ending: re.Pattern[str], line: str) -> tuple[str, str]:
    """`line` cut in two where `ending` matches."""
    match = ending.search(line)
    return (line[: match.start()], match[0]) if match else (line, "")


def _fixed(text: str) -> Callable[[object], str]:
    return lambda _changes: text
