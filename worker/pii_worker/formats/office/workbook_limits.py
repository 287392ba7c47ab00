"""A placeholder is often longer than its value. Excel calls a workbook damaged if a text grows too long."""

import re

from lxml import etree

from pii_worker.formats.office.archive import Archive, Element, attribute_key, sibling_tag, whole_number
from pii_worker.formats.office.names import shortened

LONGEST_STRING = 255

_LONGEST_ATTRIBUTES = {"promptTitle": 32, "errorTitle": 32, "prompt": 255, "error": 255, "tooltip": 255}
_STRING = re.compile(r"""'(?:[^']|'')*+'|"((?:[^"]|"")*+)\"""")
_WORKSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"


def with_short_strings(formula: str) -> str:
    """`formula`, with each string that is too long joined from several."""

    def joined(string: re.Match[str]) -> str:
        if len(string[1] or "") <= LONGEST_STRING:
            return string[0]
        # No placeholder is cut, so that each can still be restored.
        parts = [""]
        for piece in re.findall(r'(?s)<[A-Z]\w{0,90}>|""|.', string[1]):
            parts += [piece] if len(parts[-1] + piece) > LONGEST_STRING else [parts.pop() + piece]
        return "(" + "&".join(f'"{part}"' for part in parts) + ")"

    return _STRING.sub(joined, formula) if len(formula) > LONGEST_STRING else formula


def fit_validations(archive: Archive, workbook: str) -> None:
    """Shorten the messages that have grown too long. Such a list of choices moves to a hidden sheet."""
    lists: dict[str, list[Element]] = {}
    for _, root in archive.roots("worksheet"):
        for element in root.iter("{*}dataValidation", "{*}hyperlink"):
            for key, room in _LONGEST_ATTRIBUTES.items():
                if len(element.get(key, "")) > room:
                    element.set(key, shortened(element.get(key, ""), room))
            for formula in element.iter("{*}formula1", "{*}f") if element.get("type") == "list" else ():
                text = formula.text or ""
                if len(text) > LONGEST_STRING + 2 and text[0] == text[-1] == '"':
                    lists.setdefault(text[1:-1].replace('""', '"'), []).append(formula)
    if lists:
        _move_to_sheet(archive, workbook, lists)


def _move_to_sheet(archive: Archive, workbook: str, lists: dict[str, list[Element]]) -> None:
    sheets = archive.trees[workbook].findall("{*}sheets/{*}sheet")
    link = attribute_key(sheets[0], "id") if sheets else None
    if link is None:
        return
    taken = {sheet.get("name", "").lower() for sheet in sheets} | set(map(str.lower, archive.trees))
    number = next(
        n for n in range(1, 2 * len(taken)) if taken.isdisjoint([f"lists{n}", f"xl/worksheets/lists{n}.xml"])
    )

    def child(parent: Element, name: str, **attributes: str) -> Element:
        return etree.SubElement(parent, sibling_tag(sheets[0], name), attributes)

    root = etree.Element(sibling_tag(sheets[0], "worksheet"), nsmap={None: etree.QName(sheets[0]).namespace})  # type: ignore[dict-item]
    data, row = child(root, "sheetData"), 0
    for text, formulas in lists.items():
        first = row + 1
        for row, choice in enumerate(text.split(","), first):
            cell = child(child(data, "row", r=str(row)), "c", r=f"A{row}", t="inlineStr")
            child(child(cell, "is"), "t").text = choice.strip()
        for formula in formulas:
            formula.text = f"Lists{number}!$A${first}:$A${row}"
    relation = f"{etree.QName(link).namespace}/worksheet"
    name = archive.add(f"xl/worksheets/lists{number}.xml", root, _WORKSHEET, workbook, relation)
    last = max(whole_number(sheet.get("sheetId")) for sheet in sheets)
    entry = {"name": f"Lists{number}", "sheetId": str(last + 1), "state": "hidden", link: name}
    sheets[-1].addnext(etree.Element(sheets[-1].tag, entry))
