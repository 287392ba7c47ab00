"""Word documents. Paragraphs are read as running text, tables under their headers. See `office`.

A paragraph with tracked deletions is read twice: as it stands, and as it stood. So a value is whole in one of
the two readings even if only a few of its characters were changed. No placeholder lies across the edge of a
tracked change, which lets restoring give the change back as it was.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.layout import Position, find_headings
from pii_worker.formats.office.archive import Archive, Element, attribute, attribute_key, local, whole_number
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.office.formulas import read_chart_references
from pii_worker.formats.office.names import IDENTIFIER, Names
from pii_worker.formats.office.package import read_package
from pii_worker.formats.office.runs import Run, Runs
from pii_worker.formats.office.styles import read_style_names

_Change = Literal["kept", "inserted", "deleted"]

_STORIES = {
    "document": "body",
    "hdr": "a header",
    "ftr": "a footer",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "comments": "comments",
    "glossaryDocument": "building blocks",
}
_CHANGES: dict[str, _Change] = {
    "ins": "inserted",
    "moveTo": "inserted",
    "del": "deleted",
    "moveFrom": "deleted",
}
_BREAKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "rt": " ", "rubyBase": " "}
# Text boxes are read after their paragraph, and a drawing's own text by the sweep.
_NOT_INLINE = frozenset({"pPr", "rPr", "drawing", "pict", "object", "txbxContent"})
_BOOKMARK_ATTRIBUTES = {"bookmarkStart": "name", "hyperlink": "anchor", "name": "val"}
_WORDS_OWN_BOOKMARK = re.compile(r"_(?:Toc|Ref|Hl[kt])\d+|_GoBack|_top|OLE_LINK\d+")
_FIELD_ARGUMENT = re.compile(r'\\[*@#] *(?:"[^"]*"|\S+)|\\\S(?!\S)|"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+)')


class _Piece(NamedTuple):
    run: Run
    change: _Change = "kept"


def read(data: bytes, context: Context) -> Document:
    """The texts of the DOCX file `data`."""
    return read_package(data, context, _read_parts)


def _read_parts(archive: Archive, contents: Contents) -> None:
    stories = [root for _, root in archive.roots(*_STORIES) if "wordprocessingml" in root.tag]
    if not any(local(root) == "document" for root in stories):
        raise InputError("is no Word document; save it as DOCX, or give it the suffix that it needs")
    for root in sorted(stories, key=lambda root: local(root) != "document"):
        contents.place = _STORIES[local(root)]
        for story in (root, *root.iter("{*}txbxContent")):
            _read_story(contents, story)
        for control in root.iter("{*}sdt"):
            _follow_date_picker(contents, control)
    contents.place = "bookmarks"
    bookmarks = Names(contents, IDENTIFIER)
    for root in stories:
        _read_bookmarks(contents, root, bookmarks)
    contents.place = "field codes"
    for root in stories:
        for code in _field_codes(root):
            _read_field_code(contents, contents.claim(code), bookmarks)
    read_chart_references(archive, contents)
    contents.place = "styles"
    read_style_names(archive, contents)


def _read_story(contents: Contents, story: Element) -> None:
    for is_table, blocks in groupby(_blocks(story), key=lambda block: local(block) == "tbl"):
        if is_table:
            for table in blocks:
                _read_table(contents, table)
        else:
            _add(contents, [list(_pieces(paragraph)) for paragraph in blocks])


def _blocks(parent: Element, names: tuple[str, ...] = ("p", "tbl")) -> Iterator[Element]:
    """The nearest elements with these `names`. Content controls and the like may wrap them."""
    for child in parent:
        if local(child) in names:
            yield child
        else:
            yield from _blocks(child, names)


def _pieces(parent: Element, change: _Change = "kept") -> Iterator[_Piece]:
    for child in parent:
        name = local(child)
        if name in _BREAKS:
            yield _Piece(Run(_BREAKS[name]), change)
        if name in ("t", "delText"):
            yield _Piece(Run.of(child), "deleted" if name == "delText" else change)
        elif name == "noBreakHyphen":
            yield _Piece(Run("-", child), change)
        elif name not in _NOT_INLINE:
            yield from _pieces(child, _CHANGES.get(name, change))


def _read_table(contents: Contents, table: Element) -> None:
    cells: dict[Position, list[list[_Piece]]] = {}
    inner_tables = []
    for number, row in enumerate(_blocks(table, ("tr",))):
        column = whole_number(attribute(row.find("{*}trPr/{*}gridBefore"), "val"))
        for cell in _blocks(row, ("tc",)):
            blocks = list(_blocks(cell))
            cells[number, column] = [list(_pieces(block)) for block in blocks if local(block) == "p"]
            inner_tables += [block for block in blocks if local(block) == "tbl"]
            column += max(1, whole_number(attribute(cell.find("{*}tcPr/{*}gridSpan"), "val")))
    texts = {
        position: " ".join(_shown(paragraph) for paragraph in paragraphs).strip()
        for position, paragraphs in cells.items()
    }
    # Merged cells leave gaps between the columns, which do not part tables as they do on a sheet.
    ranks = {
        column: rank for rank, column in enumerate(sorted({at[1] for at, text in texts.items() if text}))
    }
    headings, _ = find_headings({(row, ranks[column]): text for (row, column), text in texts.items() if text})
    for (number, column), paragraphs in cells.items():
        _add(contents, paragraphs, headings.get((number, ranks.get(column, -1)), NO_HEADING))
    for inner in inner_tables:
        _read_table(contents, inner)


def _shown(paragraph: Sequence[_Piece]) -> str:
    """Its text, or if all of that is deleted, what it was."""
    current = "".join(piece.run.text for piece in paragraph if piece.change != "deleted")
    return current or "".join(piece.run.text for piece in paragraph)


def _add(contents: Contents, paragraphs: Sequence[list[_Piece]], heading: Heading | None = None) -> None:
    """Add `paragraphs` as they stand and as they stood. With a `heading`, they are a table's cell."""
    current = [[piece for piece in paragraph if piece.change != "deleted"] for paragraph in paragraphs]
    earlier = [
        list(_as_it_stood(one)) for one in paragraphs if any(piece.change == "deleted" for piece in one)
    ]
    for reading in (current, earlier):
        pieces = [piece for paragraph in reading if paragraph for piece in (_Piece(Run("\n")), *paragraph)][
            1:
        ]
        runs = contents.claim(piece.run for piece in pieces)
        stretches = groupby(pieces, key=lambda piece: piece.change)
        cuts = list(accumulate(sum(len(piece.run.text) for piece in its) for _, its in stretches))[:-1]
        if heading is None:
            contents.add_prose(runs, cuts)
        else:
            contents.add_cell(runs, heading, cuts)


def _as_it_stood(paragraph: Sequence[_Piece]) -> Iterator[_Piece]:
    """The text that was kept is only context here. It is written through the paragraph as it stands."""
    before = (piece for piece in paragraph if piece.change != "inserted")
    for (change, _), group in groupby(before, key=lambda piece: (piece.change, piece.run.element is None)):
        pieces = list(group)
        yield from pieces if change == "deleted" else [_Piece(Run("".join(one.run.text for one in pieces)))]


def _follow_date_picker(contents: Contents, control: Element) -> None:
    """A date control holds its date twice. The copy that is not shown goes when the other is masked."""
    picker = control.find("{*}sdtPr/{*}date")
    key = None if picker is None else attribute_key(picker, "fullDate")
    if picker is None or key is None:
        return
    shown = [text.text for text in control.iter("{*}t")]

    def finish() -> None:
        if shown != [text.text for text in control.iter("{*}t")]:
            del picker.attrib[key]

    contents.finishers.append(finish)


def _read_bookmarks(contents: Contents, root: Element, bookmarks: Names) -> None:
    """Bookmarks, the links to them, and form fields, each of which is named as its bookmark is."""
    for element in (*root.iter("{*}bookmarkStart", "{*}hyperlink"), *root.iterfind(".//{*}ffData/{*}name")):
        key = attribute_key(element, _BOOKMARK_ATTRIBUTES[local(element)])
        if key and local(element) == "hyperlink" and attribute(element, "id"):
            contents.add_run(Run.of(element, key))  # With a target, the anchor is the fragment of a URL.
        elif key and not _WORDS_OWN_BOOKMARK.fullmatch(element.get(key, "")):
            bookmarks.follow(Run.of(element, key))


def _field_codes(root: Element) -> Iterator[list[Run]]:
    """Each field's instruction, such as `HYPERLINK "mailto:..."`, which may lie in several runs."""
    for field in root.iter("{*}fldSimple"):
        yield [Run.of(field, attribute_key(field, "instr") or "instr")]
    for name, elements in groupby(root.iter("{*}fldChar", "{*}instrText", "{*}delInstrText"), key=local):
        if name != "fldChar":
            yield [Run.of(element) for element in elements]


def _read_field_code(contents: Contents, code: Runs, bookmarks: Names) -> None:
    """Its keyword and switches are left alone. Neighbouring words are read together, as a name may be two."""
    spans: list[tuple[int, int]] = []
    for index, token in enumerate(_FIELD_ARGUMENT.finditer(code.text)):
        if token.lastgroup is None or (index == 0 and re.fullmatch("[A-Z]+", token[0])):
            continue
        argument, (start, end) = token[token.lastgroup], token.span(token.lastgroup)
        if argument in bookmarks:
            bookmarks.get(argument).followers.append(partial(contents.edit, code, start, end))
        elif spans and code.text[spans[-1][1] : start].isspace():
            spans[-1] = spans[-1][0], end
        elif not _WORDS_OWN_BOOKMARK.fullmatch(argument):
            spans.append((start, end))
    for start, end in spans:
        contents.add_string(code.text[start:end], partial(contents.edit, code, start, end))
