"""One cell of a sheet: the text that it shows, and how another text is put there.

A changed cell gets a string of its own, since one shared string may be a value in one column and not in
another. Its type always says that it is text, so a placeholder or a restored `=...` is never a formula.

A masked number or date keeps its format and gets the type `str`, which Excel uses only for a formula's
result. That is how restoring knows to make it a number again.
"""

import copy
import re
from collections import Counter
from datetime import date

from lxml import etree

from pii_worker.errors import InputError
from pii_worker.formats.office.archive import Element, detach, sibling_tag, whole_number
from pii_worker.formats.office.contents import NUMBER, Contents
from pii_worker.formats.office.formulas import literals_if_constant
from pii_worker.formats.office.numbers import NumberFormat
from pii_worker.formats.office.runs import Run, Runs, storable
from pii_worker.formats.syntax import Layers, Replacement, Syntax, escapes_by, replaced
from pii_worker.formats.zip_members import DAMAGED

# Excel writes a carriage return as `_x000D_`.
_ESCAPED: Layers = (Syntax(escapes_by("_x00[0-9A-Fa-f]{2}_", lambda escape: chr(int(escape[2:6], 16)))),)
_PLACEHOLDER = re.compile("<[A-Z]")
_LITERAL = re.compile(r'(\d+)|"([^"]+)"')
_DATE_FORMULA = re.compile(r"DATE\((\d{4}), ?(\d\d?), ?(\d\d?)\)")


def string_runs(string: Element) -> Runs:
    """The text of a rich `string`, without its phonetic guide."""
    return Runs(Run.of(one) for one in string.iter("{*}t") if not _is_phonetic(one))


def _text_of(string: Element) -> str:
    is_plain = len(string) == 1 and not len(string[0])
    return string[0].text or "" if is_plain else string_runs(string).text


def _is_phonetic(text: Element) -> bool:
    parent = text.getparent()
    return parent is not None and parent.tag.endswith("}rPh")


class SharedStrings:
    """A workbook's table of `strings`. Those that no cell uses after masking are emptied."""

    def __init__(self, contents: Contents, strings: list[Element]) -> None:
        self._contents, self._strings = contents, strings
        self._texts = list(map(_text_of, strings))
        self._uses: Counter[Element] = Counter()
        contents.claimed.update((text, None) for string in strings for text in string.iter("{*}t"))

    def use(self, index: str | None) -> tuple[Element, str]:
        """The string at `index`, and its text, for one more cell."""
        number = whole_number(index, len(self._strings))
        if number >= len(self._strings):
            raise InputError(DAMAGED.format("a cell refers to a string that is missing"))
        self._uses[self._strings[number]] += 1
        return self._strings[number], self._texts[number]

    def release(self, string: Element) -> None:
        """One cell no longer uses `string`."""
        self._uses[string] -= 1

    def finish_reading(self) -> None:
        """Read the strings that are left over from deleted cells, so that a check reports them."""
        self._contents.place = "unused strings"
        for string, text in zip(self._strings, self._texts, strict=True):
            if not self._uses[string]:
                self._contents.add_value(text, lambda _: None)
        self._contents.finishers.append(self._empty_unused)

    def _empty_unused(self) -> None:
        for string in self._strings:
            if self._uses[string] <= 0:
                string[:] = [etree.Element(sibling_tag(string, "t"))]


class Cell:
    """The cell `element`, shown in `format`.

    Attributes:
        text: What it shows. For a formula, that is its last result.
        layers: How `text` is written.
        formula: The element that holds its formula.
        begins_with_placeholder: As it stands now, after any `write`.
    """

    __slots__ = (
        "_element",
        "_format",
        "_shared",
        "_string",
        "begins_with_placeholder",
        "formula",
        "layers",
        "text",
    )

    def __init__(
        self, contents: Contents, element: Element, format: NumberFormat, shared: SharedStrings
    ) -> None:
        self._element, self._format, self._shared = element, format, shared
        children = {child.tag.rpartition("}")[2]: child for child in element}
        self.formula, self._string = children.get("f"), children.get("is")
        kind, stored = element.get("t", "n"), ""
        if "v" in children:
            stored = children["v"].text or ""
            contents.claimed.add((children["v"], None))
        if self._string is not None:
            self.text = _text_of(self._string)
            contents.claimed.update((text, None) for text in self._string.iter("{*}t"))
        elif kind == "s" and stored:
            self._string, self.text = shared.use(stored)
        elif kind == "n" and stored:
            self.text = format.show(stored)
        elif not stored and self.formula is not None:
            self.text = _constant(self.formula.text or "")
        else:
            self.text = "" if kind in ("b", "e") else stored.removesuffix("T00:00:00")
        is_number = kind in ("n", "d") and self._string is None
        self.layers = NUMBER if is_number else _ESCAPED if "_x00" in self.text else ()
        self.begins_with_placeholder = _PLACEHOLDER.match(self.text) is not None

    def write(self, replacements: list[Replacement]) -> None:
        """Make `replacements` in `text`."""
        element, new = self._element, replaced(self.text, replacements)
        self.begins_with_placeholder = _PLACEHOLDER.match(new) is not None
        if self.formula is not None and self._is_spelt_out_by(self.formula, replacements):
            detach(self.formula)
            self.formula = None
        was_marked = element.get("t") == "str"
        number = self._format.store(new) if was_marked else None
        for old in list(element.iterchildren("{*}v", "{*}is")):
            element.remove(old)
        if self._string is not None:
            self._shared.release(self._string)
        if number is not None:
            self._put("n", "v").text = number
        elif self.formula is not None or self.layers is NUMBER or element.tag.endswith("}cell"):
            self._put("str", "v").text = storable(new)
        elif self._string is None or self._string.find("{*}r") is None:
            Run("", etree.SubElement(self._put("inlineStr", "is"), sibling_tag(element, "t"))).write(new)
        else:
            inline = self._put("inlineStr", "is")
            inline.extend(map(copy.deepcopy, self._string.iterchildren("{*}t", "{*}r")))
            string_runs(inline).write(replacements)

    def overwrite(self, text: str) -> None:
        """Make `text` all that the cell shows."""
        self.write([(0, len(self.text), text)])

    def _put(self, kind: str, tag: str) -> Element:
        self._element.set("t", kind)
        child = etree.Element(sibling_tag(self._element, tag))
        self._element.insert(0 if self.formula is None else 1, child)
        return child

    def _is_spelt_out_by(self, formula: Element, replacements: list[Replacement]) -> bool:
        """`=DATE(1985,3,12)` has no literal to mask, and would bring the value back when it is calculated."""
        literals = None if formula.get("t") or not formula.text else literals_if_constant(formula.text)
        values = [self.text[start:end] for start, end, _ in replacements]
        return literals is not None and not all(any(value in one for one in literals) for value in values)


def _constant(formula: str) -> str:
    """A library that writes a formula stores no result for it."""
    if literal := _LITERAL.fullmatch(formula):
        return literal[1] or literal[2]
    match = _DATE_FORMULA.fullmatch(formula)
    try:
        return date(*map(int, match.groups())).isoformat() if match else ""
    except ValueError:
        return ""
