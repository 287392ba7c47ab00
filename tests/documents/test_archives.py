"""Files that must be refused, quickly and with a reason."""

import struct
import subprocess
import sys
import tracemalloc

import pytest

from benchmarks.robustness.documents import DOCX_PARTS, XLSX_PARTS, check, packed
from pii_worker.errors import InputError
from pii_worker.formats import FORMATS, context, sizes

COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def with_directory_field(data, offset, value):
    """`data` with a field of its last directory entry overwritten."""
    at = data.rindex(b"PK\x01\x02") + offset
    return data[:at] + value + data[at + len(value) :]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "no complete ZIP archive"),
        (packed(DOCX_PARTS)[:-40], "no complete ZIP archive"),
        (COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "is encrypted; save a copy"),
        (COMPOUND_FILE, "an old format"),
        (with_directory_field(packed(DOCX_PARTS), 8, b"\1"), "is encrypted"),
        (packed({"notes.txt": "a"}), "no Office file"),
        (packed(XLSX_PARTS), "no Word document"),
        (packed({**DOCX_PARTS, "word/header1.xml": "<a>"}), "not valid XML"),
        (packed({**DOCX_PARTS, "WORD/document.xml": "<a/>"}), "two of its parts"),
        (packed({**DOCX_PARTS, "word/.xml": "<a/>"}), "a part has no name"),
        (with_directory_field(packed(DOCX_PARTS), 24, struct.pack("<I", 1 << 30)), "more than 256 MiB"),
        (packed({**DOCX_PARTS, "a.xml": "<a>" + "<a/>" * 4_000_000}), "XML tags"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reason_is_named(data, reason):
    with pytest.raises(InputError, match=reason):
        FORMATS["docx"].read(data)


def test_a_sheet_whose_link_is_no_relationship_is_refused():
    name = "xl/_rels/workbook.xml.rels"
    parts = {**XLSX_PARTS, name: XLSX_PARTS[name].replace("<Relationship ", "<Other ")}
    with pytest.raises(InputError, match="a link between its parts is broken"):
        FORMATS["xlsx"].read(packed(parts))


@pytest.mark.parametrize("part", ["xl/workbook.xml", "xl/_rels/workbook.xml.rels"])
def test_a_sheet_keeps_its_link_under_a_corrupt_namespace(part):
    check("xlsx", packed({**XLSX_PARTS, part: XLSX_PARTS[part].replace("schemas.openxml", "schemas.broken")}))


def test_a_part_that_is_larger_than_it_claims_is_not_expanded():
    data = with_directory_field(packed({**DOCX_PARTS, "a.bin": bytes(32 << 20)}), 24, struct.pack("<I", 10))
    FORMATS["docx"].read(packed(DOCX_PARTS))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="is damaged"):
            FORMATS["docx"].read(data)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_embedded_files_share_the_limit(monkeypatch):
    monkeypatch.setitem(context.LIMITS, "bytes", (1 << 20, context.LIMITS["bytes"][1]))
    inner = packed({**XLSX_PARTS, "a.bin": bytes(600_000)})
    FORMATS["docx"].read(packed({**DOCX_PARTS, "a.xlsx": inner}))
    with pytest.raises(InputError, match="more than 1 MiB"):
        FORMATS["docx"].read(packed({**DOCX_PARTS, "a.xlsx": inner, "b.xlsx": inner}))


def test_a_shared_string_counts_for_each_cell_that_shows_it(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_CHARACTERS", 10_000)
    parts = {
        **XLSX_PARTS,
        "xl/sharedStrings.xml": XLSX_PARTS["xl/sharedStrings.xml"].replace("Pho", "a" * 999),
    }
    parts["xl/sheet1.xml"] = parts["xl/sheet1.xml"].replace("<row>", "<row>" + '<c t="s"><v>0</v></c>' * 20)
    with pytest.raises(InputError, match="10,000 characters"):
        FORMATS["xlsx"].read(packed(parts))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_entity_is_never_followed(tmp_path, encoding):
    (tmp_path / "own.txt").write_text("private")
    part = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "own.txt").as_uri()}">]><a>&e;</a>'
    with pytest.raises(InputError, match="DOCTYPE"):
        FORMATS["docx"].read(packed({**DOCX_PARTS, "customXml/item1.xml": part.encode(encoding)}))


def test_the_worker_and_text_files_load_no_document_library():
    program = """
import sys, pii_worker.commands.worker, pii_worker.commands.redact
from pii_worker import formats
formats.by_content("some text").read("some text")
assert not {"lxml", "pypdf", "pypdfium2", "olefile", "PIL", "rapidocr"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
