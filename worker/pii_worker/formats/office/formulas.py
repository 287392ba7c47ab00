"""Excel's formulas, and its other small languages. Only literals and names are read, so they stay valid."""

import re
from collections.abc import Callable
from functools import partial

from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.office.archive import Archive
from pii_worker.formats.office.contents import NUMBER, Contents
from pii_worker.formats.office.names import IDENTIFIER, SHEET, TEXT, Names
from pii_worker.formats.office.runs import Run, Runs
from pii_worker.formats.syntax import Replacement, replaced

_TOKEN = re.compile(
    r"""T\("(?P<masked_number>[^"]*+)"\)
      | "(?P<string>(?:[^"]|"")*+)"?
      | '(?P<quoted_sheets>(?:[^']|'')*+)(?:'!)?
      | (?P<sheets>(?:\[\d++\])?[\w.]++(?::[\w.]++)?)!
      | \[@?(?P<column>(?:[^\[\]']|'.)*+)\]
      | (?P<error>\#[A-Z/0]++[!?]?)
      | (?P<word>[\w.\\$]++)(?P<call>\()?""",
    re.VERBOSE,
)
_BOOK = re.compile(r"\[\d+\]")
# A shorter number is no phone or account.
_LONG_NUMBER = re.compile(r"[0-9]{6,}")
_PAGE_TEXT = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[^&])|(?P<string>(?:[^&]|&&)+)')
_LIST = re.compile(r'"[^"]*"')
_CHOICE = re.compile(r'(?P<string>[^", ][^",]*)')
_FORMAT_TEXT = re.compile(r'\\.|"(?P<string>[^"]{4,})"|"[^"]*"')


class Formulas:
    """Reads formulas into `contents`.

    Attributes:
        sheets: The names of sheets.
        columns: The names of tables' columns and of pivot fields.
        defined: Defined names, and the names of tables. They must be known before a formula is read.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.sheets = Names(contents, SHEET)
        self.columns = Names(contents, TEXT)
        self.defined = Names(contents, IDENTIFIER)

    def read(self, run: Run, heading: Heading = NO_HEADING) -> None:
        """Read the formula in `run`. `heading` is its cell's, and counts if the formula is one literal."""
        formula = self._contents.claim([run])
        for token in _TOKEN.finditer(formula.text):
            put = partial(self._contents.edit, formula, *token.span())
            its_heading = heading if len(token[0]) == len(formula.text) else NO_HEADING
            kind, text = token.lastgroup, token[token.lastgroup or 0]
            if kind == "string":
                self._read_string(formula, token, '"', its_heading)
            elif kind == "masked_number" or (kind == "word" and _LONG_NUMBER.fullmatch(text)):
                self._contents.add_value(text, partial(_put_number, put, text), its_heading, NUMBER)
            elif kind == "word" and text in self.defined:
                self.defined.get(text).followers.append(put)
            elif kind == "sheets" or (kind == "quoted_sheets" and token[0].endswith("'!")):
                self._read_sheets(formula, token)
            elif kind == "column" and not text.startswith("#") and not text.isdecimal():
                self.columns.get(re.sub("'(.)", r"\1", text)).followers.append(
                    partial(_put_column, put, token[0])
                )

    def read_list(self, run: Run) -> None:
        """Read the choices of a validation, which are one string with commas, or else a formula."""
        if _LIST.fullmatch(run.text):
            self._read_strings(run, _CHOICE, '"')
        else:
            self.read(run)

    def read_page_header(self, run: Run) -> None:
        """Read a printed header or footer, in which `&` begins a code."""
        self._read_strings(run, _PAGE_TEXT, "&")

    def read_number_format(self, run: Run) -> None:
        """Read the quoted words of a number format."""
        self._read_strings(run, _FORMAT_TEXT, '"')

    def _read_strings(self, run: Run, pattern: re.Pattern[str], doubled: str) -> None:
        runs = self._contents.claim([run])
        for token in pattern.finditer(runs.text):
            if token["string"]:
                self._read_string(runs, token, doubled, NO_HEADING)

    def _read_string(self, runs: Runs, token: re.Match[str], doubled: str, heading: Heading) -> None:
        def store(new: str) -> None:
            self._contents.edit(runs, *token.span("string"), new.replace(doubled, 2 * doubled))

        self._contents.add_string(token["string"].replace(2 * doubled, doubled), store, heading)

    def _read_sheets(self, formula: Runs, token: re.Match[str]) -> None:
        """One sheet or a range of them, perhaps in another workbook. A new name always needs quotes."""
        written = token["sheets"] or token["quoted_sheets"].replace("''", "'")
        book = _BOOK.match(written)
        prefix = book[0] if book else ""
        names = written.removeprefix(prefix).split(":")

        def rename(index: int, new: str) -> None:
            names[index] = new
            quoted = (prefix + ":".join(names)).replace("'", "''")
            self._contents.edit(formula, *token.span(), f"'{quoted}'!")

        for index, name in enumerate(names):
            self.sheets.get(name).followers.append(partial(rename, index))


def read_chart_references(archive: Archive, contents: Contents) -> None:
    """Outside a workbook, a chart refers to the cells of one that is embedded beside it."""
    contents.place = "a chart"
    formulas = Formulas(contents)
    for _, root in archive.roots("chartSpace"):
        for reference in root.iter("{*}f"):
            formulas.read(Run.of(reference))


def literals_if_constant(formula: str) -> list[str] | None:
    """The strings in `formula`, or None if it refers to a cell or a name."""
    strings = []
    for token in _TOKEN.finditer(formula):
        if token.lastgroup in ("string", "masked_number"):
            strings.append(token[token.lastgroup].replace('""', '"'))
        elif token.lastgroup != "call" and not re.fullmatch(r"[\d.]+|TRUE|FALSE", token[0]):
            return None
    return strings


def _put_number(put: Callable[[str], None], old: str, replacements: list[Replacement]) -> None:
    """`T()` changes nothing, and tells restoring that the text in it was a number."""
    new = replaced(old, replacements).replace('"', '""')
    put(new if _LONG_NUMBER.fullmatch(new) else f'T("{new}")')


def _put_column(put: Callable[[str], None], old: str, new: str) -> None:
    escaped = re.sub(r"['\[\]#@]", r"'\g<0>", new)
    put(f"[@[{escaped}]]" if old.startswith("[@") else f"[{escaped}]")
