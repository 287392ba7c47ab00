"""HTML and XML: text and attribute values are segments, under the names of their elements.

Markup is read as running text, which keeps a label beside its value. Only a plain table, with a header and
one text in each cell, is read cell by cell. The standard library's parsers do not say where an attribute
stood, so tags are found here.
"""

import re
from collections.abc import Iterator

from pii_worker.formats.document import Role, Segment
from pii_worker.formats.grid import read_grid
from pii_worker.formats.structures import LONGEST_HEADER, Structure, between, markup_resume, trimmed
from pii_worker.formats.structures.markup_resume import Mark, Position, Table
from pii_worker.formats.syntax import MARKUP_ATTRIBUTE, MARKUP_TEXT, Layers
from pii_worker.vocabulary import field_names

_TOKEN = re.compile(
    r"""<!--(?P<comment>.*?)(?:-->|\Z) | <!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z) | <[?!](?P<note>[^<>]*+)>
      | <(?P<closes>/?)(?P<name>[^\W\d][\w:.-]*+)(?=[\s/>])
        (?P<attributes>(?:[^<>"']++|"[^"]*+"|'[^']*+'){0,400}+)>""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(
    r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++)))?|(["'].*)""", re.DOTALL
)
_OPEN_TAG = re.compile(r"""<[^\W\d][\w:.-]*+(?:\s++(?:[\w:.-]++=[^<>]*+)?)?\Z""")
_TABLE_START = re.compile(r"<table\b[^<>]*+>(?=\s*+<(?:t[rhb]|caption|col))", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)table\b[^<>]*+>", re.IGNORECASE)
_HTML = re.compile(
    "a|abbr|article|aside|b|blockquote|body|br|button|caption|center|code|col|colgroup|d[dlt]|div|em|font"
    "|footer|form|h[1-6r]|head|header|html|i|img|input|label|li|link|main|mark|meta|nav|[ou]l|option|p|pre"
    "|script|section|select|small|span|strong|style|su[bp]|table|tbody|t[dhr]|textarea|tfoot|thead|u"
)
_STYLING = frozenset({"class", "style", "width", "height", "align", "valign", "colspan", "rowspan", "scope"})
_MOST_KEYS = 3


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The HTML tables in `text[start:end]`, which is otherwise plain text."""
    while opening := _TABLE_START.search(text, start, end):
        depth, start = 0, end
        for tag in _TABLE_TAG.finditer(text, opening.start(), end):
            depth += -1 if tag[1] else 1
            if not depth:
                start = tag.end()
                break
        yield read_markup(text, opening.start(), start, in_plain_text=True)


def read_markup(text: str, start: int, end: int, *, in_plain_text: bool) -> Structure:
    """All of `text[start:end]` as markup. In plain text, placeholders are not escaped."""
    reader = _Reader(text, in_plain_text)
    reader.read(start, end)
    passages = [Segment(*rest) for rest in between(start, end, reader.plain_tables)]
    last = text.rfind("<", max(reader.marks[-1].content, end - LONGEST_HEADER), end)
    tag = _OPEN_TAG.match(text, last) if last >= 0 and end == len(text) else None
    return Structure(
        start,
        end,
        reader.segments,
        lambda offset: reader.resume(min(offset, tag.start()) if tag else offset),
        passages=passages,
        open_from=tag.start() if tag else None,
        is_table=reader.ends_in_table,
    )


class _Reader:
    def __init__(self, text: str, in_plain_text: bool) -> None:
        self.segments: list[Segment] = []
        self.plain_tables: list[tuple[int, int]] = []
        self.marks: list[Mark] = []
        self.ends_in_table = False
        self._identity = object()  # Sets its columns apart from those of other markup in the text.
        self._text = text
        self._is_xml = text.startswith(("<?xml", "\ufeff<?xml"))
        self._text_layers: Layers = (MARKUP_TEXT.in_plain_text() if in_plain_text else MARKUP_TEXT,)
        self._attribute_layers: Layers = (
            MARKUP_ATTRIBUTE.in_plain_text() if in_plain_text else MARKUP_ATTRIBUTE,
        )
        # Elements that are not HTML's own: each one's name, what it calls its text, and its tag.
        self._open: list[tuple[str, str, str]] = []
        self._tables: list[Table] = []
        self._outer_position: Position | None = None
        self._last_tag = self._announced = ""

    def read(self, at: int, end: int) -> None:
        self._mark(at, at)
        while token := _TOKEN.search(self._text, at, end):
            self._add_text(at, token.start(), self._text_layers)
            at = token.end()
            if token["name"] is None:
                first, last = token.span(token.lastgroup or 0)
                self._mark(token.start(), first)
                self._add_text(first, last, ())
                if last < at:
                    self._mark(at, at)
                continue
            self._mark(token.start(), at, opens_row=token["name"].lower() == "tr" and not token["closes"])
            if token["closes"]:
                self._close(token["name"], at)
            else:
                self._start(token)
                if token["name"].lower() in ("script", "style") and not self._is_xml:
                    closing = re.compile(f"</{token['name']}", re.IGNORECASE).search(self._text, at, end)
                    at = closing.start() if closing else end
                    self._add_text(token.end(), at, ())
        self._add_text(at, end, self._text_layers)
        self.ends_in_table = bool(self._tables)
        while self._tables:
            self._end_table(end)

    def resume(self, offset: int) -> tuple[int, str]:
        keep, opening = markup_resume.resume(self._text, self.marks, offset)
        return keep, '<?xml version="1.0"?>' * (self._is_xml and keep > 0) + opening

    def _mark(self, start: int, content: int, *, opens_row: bool = False) -> None:
        open_tags = "".join([tag for _, _, tag in self._open[-_MOST_KEYS:]])
        self.marks.append(Mark(start, content, open_tags, self._position(opens_row)))

    def _position(self, is_between_rows: bool = False) -> Position | None:
        if not self._tables:
            return None
        table = self._tables[-1]
        cells = None if is_between_rows or not table.rows else len(table.rows[-1])
        return Position(table, len(table.rows), cells, self._outer_position)

    def _add_text(self, start: int, end: int, layers: Layers) -> None:
        cell = trimmed(self._text, start, end, layers)
        if cell.start == cell.end:
            return
        keys = tuple(key for element in self._open[-_MOST_KEYS:] for key in element[:2] if key)
        column = (self._identity, keys) if keys else None
        if self._announced and (self._last_tag == "dd" or field_names.says_nothing(self._last_tag)):
            keys, column = (*keys, self._announced), None
        is_naming = self._last_tag == "dt" or field_names.is_naming(self._last_tag)
        self._announced = self._text[cell.start : cell.end][: field_names.LONGEST_NAME] if is_naming else ""
        if self._tables and self._tables[-1].cell is not None:
            self._tables[-1].cell.append(len(self.segments))
        self.segments.append(Segment(*cell, keys, column))

    def _start(self, tag: re.Match[str]) -> None:
        name = self._last_tag = tag["name"].lower()
        called = self._add_attributes(tag)
        if name == "table":
            for outer in self._tables[-1:]:
                outer.is_nested = True
            self._outer_position = self._position()
            self._tables.append(Table(tag.start(), is_nested=bool(self._tables)))
        elif self._tables and name in ("tr", "td", "th"):
            self._start_cell(self._tables[-1], name, tag)
        elif not _HTML.fullmatch(name) and not tag["attributes"].endswith("/"):
            self._open.append((tag["name"], called, tag[0] if called else f"<{tag['name']}>"))

    def _add_attributes(self, tag: re.Match[str]) -> str:
        """Returns what the tag calls its value, as `<add key="PIN" value="1234">` does."""
        found = [
            one for one in _ATTRIBUTE.finditer(self._text, *tag.span("attributes")) if one.lastindex != 1
        ]
        names = [one[one.lastindex or 0] for one in found if field_names.is_naming(one[1] or "")]
        called = max(names, key=field_names.is_personal, default="")[: field_names.LONGEST_NAME]
        for one in found:
            name = one[1] or ""
            start, end = one.span(one.lastindex or 0)
            keys = (called or tag["name"], name) if field_names.says_nothing(name) else (name,)
            if start < end:
                role: Role = "name" if name.lower() in _STYLING else "value"
                self.segments.append(
                    Segment(
                        start, end, self._attribute_layers, keys, (self._identity, tag["name"], keys), role
                    )
                )
        return called

    def _start_cell(self, table: Table, name: str, tag: re.Match[str]) -> None:
        if name == "tr" or not table.rows:
            table.rows.append([])
            table.row_starts.append(tag.start())
            table.cell = None
        if name != "tr":
            table.cell = []
            span = re.search(r"colspan\W{1,3}(\d\d?)", tag["attributes"], re.IGNORECASE)
            table.rows[-1] += [table.cell, *([] for _ in range(int(span[1]) - 1 if span else 0))]
            # A header goes on below a first row of merged cells.
            table.first_is_header &= len(table.rows) > 1 or (name == "th" and not span)

    def _close(self, name: str, end: int) -> None:
        self._last_tag = "/"
        if self._open and self._open[-1][0] == name:
            self._open.pop()
        elif self._tables and name.lower() == "table":
            self._end_table(end)
        elif self._tables and name.lower() in ("td", "th"):
            self._tables[-1].cell = None

    def _end_table(self, end: int) -> None:
        table = self._tables.pop()
        self._outer_position = self._outer_position and self._outer_position.outer
        rows = [[" ".join(map(self._content, cell)) for cell in row] for row in table.rows]
        grid = read_grid(rows, first_is_header=table.first_is_header)
        for row, headings in zip(table.rows, grid.headings, strict=True):
            for cell, heading in zip(row, headings, strict=True):
                for index in cell:
                    self.segments[index] = Segment(*self.segments[index][:3], *heading)
        table.header_rows = grid.header_rows
        if (
            grid.header_rows
            and not table.is_nested
            and all(len(cell) < 2 for row in table.rows for cell in row)
        ):
            self.plain_tables.append((table.start, end))

    def _content(self, index: int) -> str:
        segment = self.segments[index]
        return self._text[segment.start : min(segment.end, segment.start + 2 * field_names.LONGEST_NAME)]
