"""Excel workbooks. Cells are read under their headers, and masked in place. See `office`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.grid import NO_HEADER, NO_HEADING
from pii_worker.formats.layout import Position, find_headings
from pii_worker.formats.office import criteria, workbook_limits
from pii_worker.formats.office.archive import Archive, Element, attribute, attribute_key, local, whole_number
from pii_worker.formats.office.cells import Cell, SharedStrings, string_runs
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.office.formulas import Formulas
from pii_worker.formats.office.numbers import GENERAL, NumberFormat, number_format
from pii_worker.formats.office.package import read_package
from pii_worker.formats.office.pivots import read_pivot_cache
from pii_worker.formats.office.runs import Run
from pii_worker.formats.zip_members import DAMAGED

_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})")
_LETTERS = re.compile("[A-Za-z]{1,3}")
_FORMULA_ELEMENTS = frozenset(
    {"f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula"}
    | {"FmlaLink", "FmlaRange", "FmlaMacro"}
)
_FORMULA_ATTRIBUTES = ("location", "refersTo", "formula", "fmlaLink", "fmlaRange", "textlink")
_PAGE_HEADER = re.compile("(?:odd|even|first)(?:Header|Footer)")
_COLUMN_NAMES = {"tableColumn": "name", "cacheField": "name", "slicerCacheDefinition": "sourceName"}
_SHEET_NAMES = {"sheet": "name", "sheetName": "val", "worksheetSource": "sheet"}


def read(data: bytes, context: Context) -> Document:
    """The texts of the XLSX file `data`."""
    return read_package(data, context, lambda archive, contents: _Workbook(archive, contents).read())


class _Workbook:
    def __init__(self, archive: Archive, contents: Contents) -> None:
        books = archive.roots("workbook")
        if not books:
            raise InputError(
                "is no Excel workbook in XML; save it as XLSX, or give it the suffix that it needs"
            )
        self._archive, self._contents = archive, contents
        self._part, self._root = books[0]
        self._formulas = Formulas(contents)
        self._shared = SharedStrings(
            contents, [string for _, root in archive.roots("sst") for string in root]
        )
        self._formats = self._number_formats()
        self._formula_elements: list[Element] = []
        self._maskable: list[tuple[int, Cell]] = []
        self._trees = {
            name: root for name, root in archive.trees.items() if not name.startswith("customXml/")
        }

    def read(self) -> None:
        self._contents.place = "names"
        self._read_declared_names()
        related = self._archive.related(self._part)
        entries = self._root.findall("{*}sheets/{*}sheet")
        sheets = [related.get(attribute(entry, "id"), "") for entry in entries]
        if not all(sheets):
            raise InputError(DAMAGED.format("a sheet is missing"))
        # Whatever its namespace is, a sheet's link is no text.
        self._contents.claimed.update((entry, attribute_key(entry, "id")) for entry in entries)
        places = {part: f"sheet {number}" for number, part in enumerate(sheets, 1)}
        for part in dict.fromkeys([*sheets, *self._trees]):
            for data in self._trees[part].iter("{*}sheetData") if part in self._trees else ():
                self._read_sheet(part, data, places.get(part, "a linked sheet"))
        self._shared.finish_reading()
        self._contents.place = "a pivot table"
        for part, _ in self._archive.roots("pivotCacheDefinition"):
            read_pivot_cache(self._archive, self._contents, part)
        self._contents.place = "comments"
        for _, root in self._archive.roots("comments"):
            for text in root.iter("{*}text"):
                self._contents.add_prose(self._contents.claim(string_runs(text).runs))
        for part, root in self._trees.items():
            self._contents.place = places.get(part, "names and formulas")
            for element in root.iter():
                if not element.tag.endswith(("}c", "}v", "}t", "}si", "}is", "}row")):
                    self._read_references(element)
        self._contents.compares_texts = any(
            criteria.COMPARES_TEXTS.search(formula.text or "") for formula in self._formula_elements
        )
        self._contents.checks.append(self._keep_working)

    def _keep_working(self) -> None:
        """Once all is masked: criteria still match, and no text is longer than Excel allows."""
        workbook_limits.fit_validations(self._archive, self._part)
        masked = {column for column, cell in self._maskable if cell.begins_with_placeholder}
        # A formula may give another cell's placeholder.
        masked |= {column for column, cell in self._maskable if masked and cell.formula is not None}
        for formula in self._formula_elements:
            if formula.text:
                text = criteria.guarded(formula.text, masked)
                formula.text = workbook_limits.with_short_strings(text)

    def _number_formats(self) -> dict[str, NumberFormat]:
        """The format of each cell style, by its number."""
        from_1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in ("1", "true")
        formats = []
        for _, root in self._archive.roots("styleSheet")[:1]:
            codes = {one.get("numFmtId"): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")}
            for style in root.iterfind("{*}cellXfs/{*}xf"):
                number = style.get("numFmtId")
                formats.append(
                    number_format(codes.get(number, ""), whole_number(number), from_1904=from_1904)
                )
        return {str(number): format for number, format in enumerate(formats)}

    def _read_declared_names(self) -> None:
        for root in self._trees.values():
            for element in root.iter(*(f"{{*}}{tag}" for tag in _SHEET_NAMES)):
                self._formulas.sheets.follow(Run.of(element, _SHEET_NAMES[local(element)]))
            for element in root.iter("{*}definedName", "{*}table", "{*}worksheetSource"):
                for run in (Run.of(element, "name"), Run.of(element, "displayName")):
                    if not run.text.startswith("_xl"):
                        self._formulas.defined.follow(run)

    def _read_sheet(self, part: str, data: Element, place: str) -> None:
        contents = self._contents
        cells = list(self._cells(data))
        headings, lacks_header = find_headings({position: cell.text for position, cell in cells if cell.text})
        if lacks_header:
            contents.notes.append(f"{place}: {NO_HEADER}")
        self._maskable += [(column, cell) for (_, column), cell in cells]
        table_headers = dict(self._table_headers(part))
        for position, cell in cells:
            contents.place = f"{place}, cell {_letters(position[1])}{position[0]}"
            heading = headings.get(position, NO_HEADING)
            if cell.text and table_headers.get(position) == cell.text:
                # Excel refuses a table whose header cells differ from its columns' names.
                name = self._formulas.columns.get(cell.text, read=False)
                name.followers.append(cell.overwrite)
                contents.add_string(cell.text, name.change, heading)
            else:
                contents.add_value(cell.text, cell.write, heading, cell.layers)
            if cell.formula is not None:
                self._formulas.read(Run.of(cell.formula), heading)

    def _cells(self, data: Element) -> Iterator[tuple[Position, Cell]]:
        """A row or a cell with no reference follows the one before it."""
        number = 0
        for row in data:
            number, column = whole_number(row.get("r"), number + 1), 0
            for element in row.iterchildren("{*}c", "{*}cell"):
                letters = element.get("r", "").rstrip("0123456789")
                column = criteria.column_number(letters) if _LETTERS.fullmatch(letters) else column + 1
                if len(element):
                    format = self._formats.get(element.get("s", "0"), GENERAL)
                    yield (number, column), Cell(self._contents, element, format, self._shared)

    def _table_headers(self, sheet: str) -> Iterator[tuple[Position, str]]:
        for part in self._archive.related(sheet).values():
            table = self._trees.get(part)
            if table is None or local(table) != "table" or table.get("headerRowCount") == "0":
                continue
            row, first = _position(table.get("ref", "")) or (0, 0)
            for index, column in enumerate(table.iter("{*}tableColumn")):
                yield (row, first + index), column.get("name", "").replace("_x000a_", "\n")

    def _read_references(self, element: Element) -> None:
        """Formulas and names outside the cells: in charts, validations, links and the like."""
        formulas, name = self._formulas, local(element)
        if name in _FORMULA_ELEMENTS:
            self._formula_elements.append(element)
            validation = next(element.iterancestors("{*}dataValidation"), None)
            if attribute(validation, "type") == "list":
                formulas.read_list(Run.of(element))
            elif (element, None) not in self._contents.claimed:
                formulas.read(Run.of(element))
        elif _PAGE_HEADER.fullmatch(name):
            formulas.read_page_header(Run.of(element))
        elif name == "numFmt":
            formulas.read_number_format(Run.of(element, "formatCode"))
        elif name in _COLUMN_NAMES:
            run = Run.of(element, _COLUMN_NAMES[name])
            column = formulas.columns.get(self._contents.claim([run]).text.replace("_x000a_", "\n"))
            column.followers.append(lambda new: run.write(new.replace("\n", "_x000a_")))
        elif name == "Relationship" and element.get("Target", "").startswith("#"):
            formulas.read(Run.of(element, "Target"))
        elif name == "hyperlink" and element.get("display") == element.get("location"):
            formulas.read(Run.of(element, "display"))
        for key in _FORMULA_ATTRIBUTES:
            # With a target, a link's location is the fragment of a URL.
            if key in element.attrib and not (name == "hyperlink" and attribute(element, "id")):
                formulas.read(Run.of(element, key))


def _position(reference: str) -> Position | None:
    match = _REFERENCE.match(reference)
    return None if match is None else (int(match[2]), criteria.column_number(match[1]))


@lru_cache(maxsize=1024)
def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""
