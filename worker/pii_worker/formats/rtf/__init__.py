"""RTF documents, masked in place. Libraries give only their text, and not where it stands."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pii_worker.errors import InputError
from pii_worker.formats import authors, embedded, layout, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.parts import Changes, Parts, Writer, by_piece, cut_at
from pii_worker.formats.rtf.groups import Piece, Story, read_stories
from pii_worker.formats.syntax import Replacement, replaced

_PROSE = re.compile("body|(?:head|foot)er[lrf]?|footnote|annotation|shptxt")
_PEOPLE = ("author", "operator", "manager", "atnauthor", "revtbl")
_NO_TEXT = re.compile(
    "(?:font|color|xmlns|rsid|pgdsc)tbl|list(?:override)?table|sn|generator|latentstyles|atnref|atndate"
    "|atrfstart|atrfend|blipuid|wgrffmtfilter|panose|falt|fname"
)
# Second copies, in forms that cannot be read. A document looks the same without them.
_REMOVED = re.compile("nonshppict|data(?:field|store)|themedata|colorschememapping|svb|atnid|password.*")
_UNREAD = {"object": "an embedded object", "fontemb": "a font", "fontfile": "a font"}
_BINARY = re.compile(r"[0-9A-Fa-f\s]{200,}")
_SIZE = re.compile(r"\\pic(?:[wh](?:goal)?|scale[xy]|crop[tblr])-?\d+")
_AFTER_CONTROL_WORD = re.compile(r"\\[a-zA-Z]+-?\d*\Z")

_Edits = Writer[Sequence[Replacement]]


def read(data: bytes, context: Context) -> Document:
    """The texts of the RTF file `data`."""
    source = data.decode("latin-1")
    if not source.startswith("{\\rtf"):
        raise InputError("is no RTF document; give it the suffix that it needs")
    parts, writers, settled = Parts(), list[_Edits](), 0
    for story in read_stories(source):
        if story.start < settled:
            continue
        text = "".join(piece.text for piece in story.pieces)
        if _REMOVED.fullmatch(story.name):
            settled, writer = story.end, _cut_out(story)
        elif story.name == "pict" or story.name in _UNREAD or _is_binary(story, text):
            if not story.start:
                raise InputError(
                    "has binary data in its text; open it in a word processor, and save it again"
                )
            settled, writer = story.end, _read_binary(story, text, source, parts, context)
        elif _NO_TEXT.fullmatch(story.name) or not text.strip():
            continue
        else:
            writer = _read_story(story, text, source, parts)
            sizes.check_text(parts.characters)
        writers.append(writer)

    def build(changes: Changes) -> bytes:
        return replaced(source, sorted(edit for write in writers for edit in write(changes))).encode(
            "latin-1"
        )

    return parts.document(build)


def _is_binary(story: Story, text: str) -> bool:
    return "bin" in story.words or bool(_BINARY.fullmatch(text) and not _PROSE.fullmatch(story.name))


def _cut_out(story: Story) -> _Edits:
    return lambda _changes: [(story.start, story.end, "{}")]


def _read_binary(story: Story, digits: str, source: str, parts: Parts, context: Context) -> _Edits:
    place, what = ("body",), _UNREAD.get(story.name, "a drawing, or data of an unknown kind")
    if story.name == "pict" and story.words & {"pngblip", "jpegblip"} and story.pieces:
        try:
            inner = embedded.read("picture.png", bytes.fromhex("".join(digits.split())), context)
        except ValueError:
            what = "a picture that is damaged"
        except embedded.UnreadError as error:
            what = str(error)
        else:
            own = parts.add(("a picture",), inner.document)
            sort = "pngblip" if "pngblip" in story.words else "jpegblip"
            opening = f"{{\\pict\\{sort}{''.join(_SIZE.findall(source, story.start, story.pieces[0].start))} "
            return lambda changes: [(story.start, story.end, f"{opening}{inner.built(own(changes)).hex()}}}")]
    parts.add_unread(place, what)
    return (lambda _changes: []) if context.keep_unread else _cut_out(story)


def _read_story(story: Story, text: str, source: str, parts: Parts) -> _Edits:
    pieces = story.pieces
    starts = list(accumulate((len(piece.text) for piece in pieces), initial=0))
    if _PROSE.fullmatch(story.name):
        document = layout.with_cells(text, _cells(pieces, starts, text))
    else:
        # A table of styles or of revisers lists names, each ended by a semicolon.
        pattern = "[^;]+" if story.name in ("stylesheet", "revtbl") else "(?s).+"
        document = Document(text, list(_fields(story.name, re.finditer(pattern, text))), [])
    breaks = [
        edge
        for piece, start in zip(pieces, starts, strict=False)
        if piece.word
        for edge in (start, start + len(piece.text))
    ]
    segments = [piece for segment in document.segments for piece in cut_at(text, segment, breaks)]
    place = story.name if _PROSE.fullmatch(story.name) else "properties and fields"
    own = parts.add((place,), document._replace(segments=segments))

    def edits(changes: Changes) -> Sequence[Replacement]:
        changed = by_piece([piece.text for piece in pieces], own(changes))
        return [_edit(source, pieces[index], new) for index, new in changed.items() if not pieces[index].word]

    return edits


def _fields(name: str, matches: Iterator[re.Match[str]]) -> Iterator[Segment]:
    for match in matches:
        if name not in _PEOPLE:
            if re.search(r"[^\W\d_]|\d{7}" if name != "sv" else r"[^\W\d_][ @.]", match[0]):
                yield Segment(*match.span())
        elif heading := authors.heading_for(match[0]):
            yield Segment(match.start(), match.end(), (), *heading)


def _cells(pieces: Sequence[Piece], starts: Sequence[int], text: str) -> list[Segment]:
    """The cells of the tables. Each ends at its mark. The first of a row begins after the text before it."""
    tables: list[dict[tuple[int, int], tuple[int, int]]] = [{}]
    row = column = start = 0
    is_in_table = False
    for piece, at in zip(pieces, starts, strict=False):
        if piece.word in ("cell", "nestcell"):
            tables[-1][row, column] = start, at
            column, start = column + 1, at + 1
        elif piece.word in ("row", "nestrow"):
            row, column, start, is_in_table = row + 1, 0, at + 1, False
        elif piece.word == "intbl":
            is_in_table = True
        elif piece.text == "\n" and piece.word and not column and not is_in_table:
            start = at + 1
            tables += [{}] if tables[-1] else []
    cells = []
    for table in tables:
        texts = {position: text[slice(*span)] for position, span in table.items()}
        headings, _ = layout.find_headings({at: one for at, one in texts.items() if one.strip()})
        cells += [Segment(table[at][0], table[at][1], (), *one) for at, one in headings.items() if one.keys]
    return sorted(cells, key=lambda cell: cell.start)


def _edit(source: str, piece: Piece, new: str) -> Replacement:
    written = re.sub(r"[\\{}]", r"\\\g<0>", new).replace("\n", "\\line ").replace("\t", "\\tab ")
    written = re.sub(r"[^ -~]+", lambda match: "{\\uc0" + "".join(_unicode(match[0])) + "}", written)
    # A space ends a control word, and is not shown.
    needs_space = _AFTER_CONTROL_WORD.search(source, max(0, piece.start - 45), piece.start)
    return piece.start, piece.end, " " * bool(needs_space) + written


def _unicode(text: str) -> Iterator[str]:
    units = text.encode("utf-16-be", "surrogatepass")
    return (f"\\u{int.from_bytes(units[at : at + 2], signed=True)}" for at in range(0, len(units), 2))
