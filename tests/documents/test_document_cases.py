"""The files and folders in `cases/`, through pii-redact under its default settings."""

import contextlib
import email
import email.policy
import io
import json
import zipfile
from pathlib import Path

import pypdf
import pytest
from lxml import etree

from pii_worker.commands.redact import main

CASES = Path(__file__).with_name("cases")
EXPECTED = {one["file"]: one for one in map(json.loads, (CASES / "expected.jsonl").read_bytes().splitlines())}
# What only a calculation gives. `test_workbooks.py` looks at the formulas.
CALCULATED = {"12379", "Claims: 1"}


def texts(name, data):
    """All that the file holds, as written and as its program would show it."""
    yield name
    if name.endswith(".pdf"):
        reader = pypdf.PdfReader(io.BytesIO(data))
        yield from (" ".join(page.extract_text().split()) for page in reader.pages)
        yield str(reader.metadata)
    elif zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from texts(member, archive.read(member))
    elif name.endswith(".eml"):
        yield email.message_from_bytes(data, policy=email.policy.default).get_content()
    else:
        yield from (data.decode("utf-8", "replace"), data.decode("cp1252", "replace").replace("\r\n ", ""))
        with contextlib.suppress(etree.XMLSyntaxError):
            yield "".join(etree.fromstring(data).itertext())


def run_case(name, folder):
    case = EXPECTED[name]
    code = main(["-f", str(CASES / name), "-o", f"{folder}/"])
    files = [path for path in folder.rglob("*") if path.is_file()]
    if code and not files and case.get("may_refuse"):
        return False
    held = "\n".join(text for one in files for text in texts(str(one.relative_to(folder)), one.read_bytes()))
    assert code == 0
    assert [value for value in case["hide"] if value in held] == []
    assert [value for value in case["keep"] if value not in held and value not in CALCULATED] == []
    return True


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name, tmp_path):
    run_case(name, tmp_path / "copy")


@pytest.mark.extras
@pytest.mark.parametrize(
    "name", ["scan.pdf", "scan-with-stamp.pdf", "one-scanned-page.pdf", "picture-and-object.docx"]
)
def test_case_with_ocr(name, tmp_path):
    assert run_case(name, tmp_path / "copy")
    assert main(["--check", "-f", str(tmp_path / "copy")]) == 0


@pytest.mark.parametrize(
    "name", ["properties.pdf", "scan-with-stamp.pdf", "one-scanned-page.pdf", "export.zip"]
)
def test_a_check_fails_where_masking_changes_or_refuses(name):
    assert main(["--check", "-f", str(CASES / name)]) in (1, 3)
