"""The attributes of an OpenDocument file: free text, formulas, and names that other places refer to."""

import re
from functools import partial

from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.office import criteria
from pii_worker.formats.office.archive import Element, XmlArchive, attribute, attribute_key, local
from pii_worker.formats.office.contents import NUMBER, Contents
from pii_worker.formats.office.names import IDENTIFIER, SHEET, TEXT, Names
from pii_worker.formats.office.runs import Run
from pii_worker.formats.office.sweep import LOOKS_LIKE_TEXT, add_link
from pii_worker.formats.syntax import Replacement

_TOKEN = re.compile(
    r""""(?P<string>(?:[^"]|"")*+)"?
      | (?P<sheet>'(?:[^']|'')*+'|[^\W\d]\w*+|\d\w*+(?=\.\$?[A-Z]))(?=\.\$?[A-Z]|\.\$?\d*:)
      | '(?P<file>(?:[^']|'')*+)'?
      | (?P<number>\d{6,}+(?![\w.])) | (?P<word>\w++)(?!\()""",
    re.VERBOSE,
)
_FORMULA = re.compile(r"formula|condition|expression|.*address(?:es)?|.*-ranges?|print-ranges")
_FREE_TEXT = frozenset(
    ["title", "label", "current-value", "value", "string-value", "key1", "key2", "display-name", "author"]
)
_NAMES = frozenset({"name", "ref-name", "source-field-name", "member-name"})
_DEFINED = ("{*}named-range", "{*}named-expression", "{*}database-range")
# Their attributes are fonts, colours and geometry.
_OF_LOOKS = re.compile(r":xmlns:(?:style|xsl-fo-compatible|svg-compatible|datastyle|config|dr3d|animation):")
_DEFAULT_NAME = re.compile(r"[A-Za-z]+ ?\d+|__\w+|Illustration|Table|Text|Drawing|Figure")


class References:
    """Reads attributes into `contents`. `cells` must be given each cell, with its column."""

    def __init__(self, contents: Contents, archive: XmlArchive) -> None:
        self._contents, self._archive = contents, archive
        self.cells: list[tuple[int, Element]] = []
        self._sheets, self._defined = Names(contents, SHEET), Names(contents, IDENTIFIER)
        self._names = Names(contents, TEXT)
        contents.place = "names"
        for root in archive.trees.values():
            for element in root.iter("{*}table", *_DEFINED):
                run = Run.of(element, attribute_key(element, "name") or "name")
                if not _DEFAULT_NAME.fullmatch(run.text):
                    (self._sheets if local(element) == "table" else self._defined).follow(run)
            for style in (*root.iterfind(".//{*}styles/{*}style"), *root.iter("{*}master-page")):
                if key := attribute_key(style, "display-name"):
                    self._names.get(style.get(key, "")).followers.append(
                        partial(self._rename_style, style, key)
                    )

    def read_attributes(self, element: Element) -> None:
        """Read those of `element`'s attributes that may hold a value."""
        contents, is_cell = self._contents, element.tag.endswith("table-cell")
        for key in map(str, element.attrib):
            name, run = key.rpartition("}")[2], Run.of(element, key)
            if (element, key) in contents.claimed or _OF_LOOKS.search(key):
                continue
            if _FORMULA.fullmatch(name) and local(element) != "equation":
                self._read_formula(run)
            elif is_cell or "style" in name:
                continue
            elif name == "href":
                self._read_link(run)
            elif name in _NAMES:
                if not _DEFAULT_NAME.fullmatch(run.text):
                    self._names.follow(run)
            elif name == "date-value":  # A field's copy of the date that it shows.
                contents.finishers.append(partial(_drop_if_changed, element, key, element.text))
            elif name in _FREE_TEXT:
                label = attribute(element, "name")
                contents.add_run(run, Heading((label,), None) if label else NO_HEADING)
            elif (
                "drawing" not in key and LOOKS_LIKE_TEXT.search(run.text) and "://docs.oasis" not in run.text
            ):
                contents.add_run(run)

    def keep_working(self) -> None:
        """Have the criteria of `SUMIF` and its kin still match once all is masked."""
        formulas = [(cell, key) for _, cell in self.cells if (key := attribute_key(cell, "formula"))]
        self._contents.compares_texts = any(
            criteria.COMPARES_TEXTS.search(one.get(key, "")) for one, key in formulas
        )

        def guard() -> None:
            masked = {
                column
                for column, cell in self.cells
                if re.match(r"\s*<[A-Z]", "".join(map(str, cell.itertext())))
            }
            for cell, key in formulas:
                if key in cell.attrib:
                    cell.set(key, criteria.guarded(cell.get(key, ""), masked, ";"))

        self._contents.checks += [guard] if self._contents.compares_texts else []

    def _read_link(self, run: Run) -> None:
        target = run.text.removeprefix("./").rstrip("/")
        if run.text.startswith("#"):
            name = re.split(r"[|.]", run.text[1:])[0]
            names = self._sheets if name in self._sheets else self._names
            names.get(name).followers.append(lambda new: run.write(run.text.replace(name, new, 1)))
        elif not re.match(r"Pictures/|Object|media/", target) and target not in self._archive.blobs:
            add_link(self._contents, run)

    def _read_formula(self, run: Run) -> None:
        formula = self._contents.claim([run])
        for token in _TOKEN.finditer(formula.text):
            sort = token.lastgroup or ""
            put, text = partial(self._contents.edit, formula, *token.span(sort)), token[sort]
            if sort in ("string", "file"):
                quote = token[0][0]
                self._contents.add_string(text.replace(2 * quote, quote), partial(_put_doubled, put, quote))
            elif sort == "number":
                self._contents.add_value(text, partial(_put_number, put), layers=NUMBER)
            elif sort == "sheet" and (name := re.sub("^'|'$|'(')", r"\1", text)) in self._sheets:
                self._sheets.get(name).followers.append(partial(_put_sheet, put))
            elif sort == "word" and text in self._defined:
                self._defined.get(text).followers.append(put)

    def _rename_style(self, style: Element, key: str, new: str) -> None:
        old, written = attribute(style, "name"), IDENTIFIER.written(new, "")
        for root in self._archive.trees.values():
            for element in root.iter():
                for other, value in element.items():
                    if value == old and "name" in str(other):
                        element.set(other, written)
        style.set(key, new)


def _put_doubled(put: "partial[None]", quote: str, new: str) -> None:
    put(new.replace(quote, 2 * quote))


def _put_sheet(put: "partial[None]", new: str) -> None:
    put("'" + new.replace("'", "''") + "'")


def _put_number(put: "partial[None]", replacements: list[Replacement]) -> None:
    put(f'"{replacements[0][2]}"')


def _drop_if_changed(element: Element, key: str, shown: str | None) -> None:
    if element.text != shown:
        del element.attrib[key]
