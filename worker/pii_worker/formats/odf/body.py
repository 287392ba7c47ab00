"""The paragraphs and tables of one XML part, and then every other text in it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from lxml import etree

from pii_worker.formats import authors
from pii_worker.formats.context import Context
from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.layout import Position, find_headings
from pii_worker.formats.odf.references import References
from pii_worker.formats.office.archive import Element, attribute, attribute_key, detach, local, whole_number
from pii_worker.formats.office.contents import NUMBER, Contents
from pii_worker.formats.office.formulas import literals_if_constant
from pii_worker.formats.office.runs import TAIL, Run, Runs, storable
from pii_worker.formats.syntax import Replacement, replaced

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_CELLS = ("{*}table-cell", "{*}covered-table-cell")
_OWNERS = (
    *_CELLS,
    *_PARAGRAPHS,
    "{*}annotation",
    "{*}note-body",
    "{*}text-box",
    "{*}custom-shape",
    "{*}deletion",
)
_BREAKS = {"s": " ", "tab": "\t", "line-break": "\n"}
_PEOPLE = frozenset({"creator", "initial-creator", "printed-by"})
_MEASURES = frozenset(
    [
        "generator",
        "date",
        "creation-date",
        "print-date",
        "editing-cycles",
        "editing-duration",
        "language",
        "note-citation",
    ]
)
_STORED = ("value", "date-value", "time-value", "currency", "string-value")


def read_body(contents: Contents, root: Element, references: References, context: Context) -> None:
    """Add all that is text under `root` to `contents`."""
    for element in list(root.iter("{*}binary-data", "{*}creator-initials", "{*}sender-initials")):
        if local(element) == "binary-data":
            contents.unread.append(f"{contents.place}: a picture or an object that is written into the XML")
            contents.claimed.add((element, None))
        if local(element) != "binary-data" or not context.keep_unread:
            detach(element)
    stories: dict[Element, list[Element]] = {}
    for paragraph in root.iter(*_PARAGRAPHS):
        stories.setdefault(next(paragraph.iterancestors(*_OWNERS), root), []).append(paragraph)
    for table in root.iter("{*}table"):
        _read_table(contents, table, stories, references)
    for paragraphs in stories.values():
        contents.add_prose(_claim(contents, paragraphs))
    for element in root.iter():
        references.read_attributes(element)
        if element.text and element.text.strip() and (element, None) not in contents.claimed:
            _read_text(contents, element)
        if element.tail and element.tail.strip() and (element, TAIL) not in contents.claimed:
            contents.add_run(Run.of(element, TAIL))


def _claim(contents: Contents, paragraphs: Sequence[Element]) -> Runs:
    return contents.claim([run for one in paragraphs for run in (Run("\n"), *_runs(one))][1:])


def _runs(parent: Element) -> Iterator[Run]:
    """A note, a comment or a frame within a paragraph is read apart."""
    yield Run.of(parent)
    for child in parent:
        if local(child) in _BREAKS:
            yield Run(_BREAKS[local(child)])
        elif child.tag.startswith(_TEXT) and local(child) != "note":
            yield from _runs(child)
        yield Run.of(child, TAIL)


def _read_text(contents: Contents, element: Element) -> None:
    name, run = local(element), Run.of(element)
    if name in _PEOPLE:
        if heading := authors.heading_for(run.text):
            contents.add_run(run, heading)
    elif name == "user-defined":

        def store(text: str) -> None:
            run.write(text)
            element.attrib.pop(attribute_key(element, "value-type") or "", "")

        contents.add_string(run.text, store, Heading((attribute(element, "name"),), None))
    elif name not in _MEASURES:
        contents.add_run(run)


def _cells(table: Element) -> Iterator[tuple[Position, Element]]:
    """A row or a cell that is repeated stands there once, and empty ones leave a gap."""
    rows = (row for row in table.iter("{*}table-row") if next(row.iterancestors("{*}table")) is table)
    for number, row in enumerate(rows):
        column = 1
        for cell in row.iterchildren(*_CELLS):
            yield (number, column), cell
            column += max(1, whole_number(attribute(cell, "number-columns-repeated")))


def _read_table(
    contents: Contents, table: Element, stories: dict[Element, list[Element]], references: References
) -> None:
    cells = {at: (cell, _claim(contents, stories.pop(cell, []))) for at, cell in _cells(table)}
    numbers = {at: _number(cell, runs.text) for at, (cell, runs) in cells.items()}
    texts = {at: numbers[at] or runs.text for at, (_, runs) in cells.items()}
    headings, _ = find_headings({at: text for at, text in texts.items() if text.strip()})
    for at, (cell, runs) in cells.items():
        heading = headings.get(at, NO_HEADING)
        if numbers[at]:
            contents.add_value(numbers[at], partial(_write_number, cell, numbers[at]), heading, NUMBER)
        else:
            contents.add_cell(runs, heading)
        if key := attribute_key(cell, "string-value"):
            contents.add_run(Run.of(cell, key), heading)
        references.cells.append((at[1], cell))


def _number(cell: Element, shown: str) -> str:
    """A date as in ISO 8601. A number as it is shown, unless that hides some of its digits."""
    if date := attribute(cell, "date-value"):
        return date.removesuffix("T00:00:00")
    stored = attribute(cell, "value")
    return shown if stored and re.sub(r"\D", "", stored) in re.sub(r"\D", "", shown) else stored


def _write_number(cell: Element, old: str, replacements: list[Replacement]) -> None:
    for key in map(str, cell.attrib):
        name = key.rpartition("}")[2]
        is_constant = (
            name == "formula" and literals_if_constant(cell.get(key, "").partition("=")[2]) is not None
        )
        if name in _STORED or is_constant:
            del cell.attrib[key]
        elif name == "value-type":
            cell.set(key, "string")
    for paragraph in list(cell.iterchildren(*_PARAGRAPHS)):
        detach(paragraph)
    etree.SubElement(cell, _PARAGRAPHS[0]).text = storable(replaced(old, replacements))
