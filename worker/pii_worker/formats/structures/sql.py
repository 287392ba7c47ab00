"""The rows of SQL dumps: `INSERT ... VALUES` and PostgreSQL's `COPY ... FROM stdin`.

Column names come from the statement, or else from an earlier `CREATE TABLE`. All statements for one table
share their columns, since many dumps have a statement for each row.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from pii_worker.formats.document import Resume, Segment
from pii_worker.formats.structures import LONGEST_HEADER, Structure, line_start, lines, resume_at_rows
from pii_worker.formats.syntax import Syntax, escapes_by
from pii_worker.text.view import View, without_gutters

Tables = dict[str, list[str]]
"""Column names by table name."""

_PART = r"""(?:[\w$]++|`[^`\n]{1,128}`|"[^"\n]{1,128}"|\[[^\]\n]{1,128}\])"""
_TABLE = rf"(?P<table>{_PART}(?:\.{_PART}){{0,2}})"
_COLUMNS = rf"(?:\((?P<columns>\s*+{_PART}(?:\s*+,\s*+{_PART})*+)\s*+\))?"
_HEAD = re.compile(
    rf"\b(?:(?:INSERT|REPLACE)\s++(?:(?:IGNORE|OR\s++\w++)\s++)?(?:INTO\s++)?{_TABLE}\s*+{_COLUMNS}\s*+"
    r"(?:OVERRIDING \w++ VALUE\s++)?VALUES?\b)",
    re.IGNORECASE,
)
_COPY = re.compile(rf"^COPY {_TABLE} *+{_COLUMNS} *+FROM (?i:stdin);? *+\r?\n", re.MULTILINE)
_CREATE = re.compile(
    rf"\bCREATE\s++(?:(?:TEMP\w*+|UNLOGGED)\s++)?TABLE\s++(?:IF NOT EXISTS\s++)?{_TABLE}\s*+\(", re.IGNORECASE
)
_DEFINITION_TOKEN = re.compile(rf"--[^\n]*+|'[^'\n]*+'|{_PART}|[(),;]")
_CONSTRAINTS = {"primary", "foreign", "unique", "key", "index", "constraint", "check", "fulltext", "spatial"}
# MySQL escapes a quote with a backslash, and others do not. What follows the string shows which it was.
_TOKEN = re.compile(
    r"""\s*+(?:
        (?:[NEne]|_\w++\ ?)?'(?:(?P<escaped>(?:[^'\\]++|''|\\.)*+)'(?=\s*+[,):|])
                                |(?P<string>(?:[^']++|'')*+)')
      | "(?P<quoted>(?:[^"\\\n]++|""|\\.)*+)"(?=\s*+[,)])
      | \$\$(?P<dollars>(?:[^$]++|\$(?!\$))*+)\$\$
      | (?P<comment>--[^\n]*+|/\*[^*]*+\*/)
      | (?P<number>[-+]?\d[\d.]*+(?![\w]))
      | (?P<mark>[(),])
      | (?P<word>[\w.$@]++) | [-+*/:|?%\[\]]
    )""",
    re.VERBOSE | re.DOTALL,
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = (Syntax(escapes_by(r"""''|""|\\['"\\nrt]""", lambda found: _LETTERS.get(found[1], found[1]))),)
_LAYERS = {
    "escaped": _ESCAPED,
    "quoted": _ESCAPED,
    "string": (Syntax(escapes_by("''", lambda _: "'")),),
    "dollars": (),
    "number": (Syntax(quote="'", restores_number=True),),
}
_COPY_FIELD = (Syntax(escapes_by(r"\\[\\nrt]", lambda found: _LETTERS.get(found[1], found[1]))),)
_OPEN_STRING = re.compile(r"\s*+\w?'(?:[^']++|'')*+\Z")
_LONGEST_HEAD = 512
_REST_OF_LINE = re.compile(r"[^\r\n]*+\Z")


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The statements in `text[start:end]` that hold rows."""
    heads = [*_HEAD.finditer(text, start, end), *_COPY.finditer(text, start, end)]
    tables = declared_tables(text[start:end]) if any(not head["columns"] for head in heads) else {}
    for head in sorted(heads, key=re.Match.start):
        if head.start() < start:
            continue
        table = _unquoted(head["table"])
        if head["columns"]:
            names = [_unquoted(name) for name in re.findall(_PART, head["columns"])]
        else:
            names = tables.get(table, [])
        found = (_copy if head.re is _COPY else _insert)(text, head, end, table, names)
        start = found.end
        if found.open_from is not None or any(segment.role == "value" for segment in found.segments):
            yield found


def declared_tables(text: str) -> Tables:
    """The tables that `text` creates."""
    heads = list(_CREATE.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    return {
        _unquoted(head["table"]): _columns(text, head.end(), end)[0]
        for head, end in zip(heads, ends, strict=False)
    }


def resume(text: str, otherwise: Resume, offset: int) -> tuple[int, str]:
    """`otherwise`, but never inside a `CREATE TABLE`, and opening with the earlier ones in short."""
    keep, opening = otherwise(offset)
    heads = list(_CREATE.finditer(text, 0, keep + _LONGEST_HEAD))
    head = next((head for head in reversed(heads) if head.start() < keep), None)
    if head and keep - head.start() <= LONGEST_HEADER and keep < _columns(text, head.end(), len(text))[1]:
        keep, opening = otherwise(head.start())
    if not heads:
        return keep, opening
    short = "".join(
        'CREATE TABLE "{}" ("{}");\n'.format(table, '", "'.join(names))
        for table, names in declared_tables(without_gutters(View(text[:keep])).text).items()
    )
    return keep, short[short.find("CREATE", max(0, len(short) - LONGEST_HEADER)) :] + opening


def _columns(text: str, start: int, end: int) -> tuple[list[str], int]:
    """The names in the definitions that begin at `start`, and where those end."""
    names: list[str] = []
    depth, expects_name = 0, True
    for match in _DEFINITION_TOKEN.finditer(text, start, end):
        token = match[0]
        depth += (token == "(") - (token == ")")
        if depth < 0 or token == ";":
            return names, match.end()
        if token.startswith("--"):
            continue
        if expects_name and token.lower() not in _CONSTRAINTS:
            names.append(_unquoted(token))
        expects_name = token == "," and not depth
    return names, end


def _unquoted(name: str) -> str:
    return name.rpartition(".")[2].strip('`"[]')


def _insert(text: str, head: re.Match[str], end: int, table: str, names: list[str]) -> Structure:
    segments = [Segment(*head.span("table"), role="name")]
    row_starts = []
    depth = column = 0
    at = head.end()
    while token := _TOKEN.match(text, at, end):
        kind, mark = token.lastgroup, token["mark"]
        if not depth and kind != "comment" and mark not in ("(", ","):
            break
        if mark == "(" and not depth:
            row_starts.append(token.start("mark"))
            column = 0
        depth += (mark == "(") - (mark == ")")
        column += mark == "," and depth == 1
        if kind == "comment":
            segments.append(Segment(*token.span(kind)))
        elif kind == "word" and token[kind].upper() != "NULL":
            segments.append(Segment(*token.span(kind), role="name"))
        elif kind in _LAYERS and token[kind]:
            keys = tuple(names[column : column + 1])
            # A function's later argument, such as a date's format, is judged by itself.
            is_later = depth > 1 and text[at - 1] == ","
            segments.append(
                Segment(*token.span(kind), _LAYERS[kind], keys, None if is_later else (table, column))
            )
        at = token.end()
    resume = resume_at_rows(head.start(), row_starts, text[head.start() : min(row_starts, default=0)])
    open_from = row_starts[-1] if depth and _is_cut_short(text, head.start(), at) else None
    return Structure(head.start(), at, segments, resume, open_from=open_from)


def _is_cut_short(text: str, start: int, stopped: int) -> bool:
    """Whether `text` ends inside the statement. A log that quotes half of one goes on with other things."""
    if _REST_OF_LINE.match(text, stopped):
        return True
    opens_line = line_start(text, 0, start) == start
    return (
        opens_line and len(text) - stopped <= LONGEST_HEADER and _OPEN_STRING.match(text, stopped) is not None
    )


def _copy(text: str, head: re.Match[str], end: int, table: str, names: list[str]) -> Structure:
    segments = [Segment(*head.span("table"), role="name")]
    row_starts = []
    stop = head.end()
    for first, last, following in lines(text, head.end(), end):
        line = text[first:last]
        if line == "\\." or (len(names) > 1 and "\t" not in line):
            break
        row_starts.append(first)
        tabs = [first - 1, *(first + tab.start() for tab in re.finditer("\t", line)), last]
        for column, (left, right) in enumerate(pairwise(tabs)):
            if text[left + 1 : right] not in ("", "\\N"):
                keys = tuple(names[column : column + 1])
                segments.append(Segment(left + 1, right, _COPY_FIELD, keys, (table, column)))
        stop = following
    return Structure(head.start(), stop, segments, resume_at_rows(head.start(), row_starts, head[0]))
