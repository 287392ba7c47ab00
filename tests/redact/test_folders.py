"""A folder as one run: its values, its names, what is left out, and the summary."""

import hashlib
import json

import pytest

from benchmarks.robustness import outlook
from benchmarks.robustness.documents import DOCX_PARTS, packed
from pii_worker.commands import terminal
from pii_worker.engine import Engine
from tests.redact.folders import MAIL, PNG, write


def contents(folder):
    return {
        one.relative_to(folder).as_posix(): one.read_bytes() for one in folder.rglob("*") if one.is_file()
    }


@pytest.mark.parametrize("table", ["a.csv", "z.csv"])
def test_a_value_of_any_file_is_masked_in_all_and_each_is_read_once(redact, folder, monkeypatch, table):
    write(folder / "in", {table: "surname,qty\nQuillfeather,4\n", "m.txt": "Ask about Quillfeather."})
    texts, read = [], Engine.read
    monkeypatch.setattr(
        Engine,
        "read",
        lambda self, documents: texts.extend(one.text for one in documents) or read(self, documents),
    )
    assert redact("-f", "in", "-o", "out", as_users_do=True).code == 0
    assert contents(folder / "out") == {
        table: b"surname,qty\n<PRIVATE_PERSON_1>,4\n",
        "m.txt": b"Ask about <PRIVATE_PERSON_1>.",
    }
    assert texts.count("Ask about Quillfeather.") == 1


NAMED = {
    "Maria Keller/CV_MariaKeller.txt": b"a",
    "Maria Keller/maria-keller 2024.csv.txt": b"b",
    f"{MAIL}.txt": b"c",
    "jonas@gmx.de.txt": b"d",
    "IMG_20240312.txt": b"e",
}


def test_names_are_masked_checked_and_restored(redact, folder):
    write(folder / "in", NAMED)
    assert redact("-f", "in", "-o", "out", "--vault", "v.json").code == 0
    assert sorted(contents(folder / "out")) == [
        "IMG_20240312.txt",
        "__EMAIL_1__.txt",
        "__EMAIL_2__.txt",
        "__PRIVATE_PERSON_1__/CV___PRIVATE_PERSON_1__.txt",
        "__PRIVATE_PERSON_1__/__PRIVATE_PERSON_2__ 2024.csv.txt",
    ]
    assert redact("--check", "-f", "in").out.count(b" (its name)\n") == 5
    assert redact("--check", "-f", "out").code == redact("--check", "--keep-names", "-f", "in").code == 0
    assert redact("--restore", "-f", "out", "-o", "back", "--vault", "v.json").code == 0
    assert contents(folder / "back")[f"{MAIL}.txt"] == b"c" and (folder / "back/Maria Keller").is_dir()
    assert redact("-f", "in", "-o", "kept", "--keep-names").code == 0
    assert contents(folder / "kept") == NAMED


def test_two_names_never_collide(redact, folder):
    write(folder / "in", {f"{MAIL}.txt": "1", "jonas@gmx.de.txt": "2", "__email__.txt": "3"})
    for _ in range(2):  # An earlier copy inside the input is still known for one.
        assert redact("-f", "in", "-o", "in/out", "--style", "label").code == 0
    expected = {"__email__.txt": b"3", "__EMAIL__ (2).txt": b"2", "__EMAIL__ (3).txt": b"1"}
    assert contents(folder / "in/out") == expected


def test_a_restored_name_stays_in_its_folder(redact, folder):
    write(
        folder, {"v.json": json.dumps({"<URL_1>": "../a/b", "<URL_2>": ".."}), "in/__URL_2__/__URL_1__": "a"}
    )
    assert redact("--restore", "-f", "in", "-o", "out", "--vault", "v.json").code == 0
    assert list(contents(folder / "out")) == ["_/.._a_b"]


def test_a_lone_value_is_read_under_its_files_name(redact_file):
    assert redact_file("db_password.txt", "marmalade4\n") == "<COMMON_SECRET>\n"
    assert redact_file("VERSION", "marmalade4\n") == "marmalade4\n"


MIXED = {
    "a.docx": packed({**DOCX_PARTS, "word/media/image1.png": PNG}),
    "b.png": PNG,
    "c.msg": outlook.message({"1000": MAIL}),
}


def test_the_summary_says_what_was_done_and_what_was_left_out(redact, folder):
    write(folder / "in", MIXED)
    code, _, err = redact("-f", "in", "-o", "out", as_users_do=True)
    assert code == 1 and sorted(contents(folder / "out")) == ["a.docx", "c.msg.eml"]
    summary = err.replace("\\", "/").rpartition("pii-redact: ")[2].splitlines()
    assert summary[0].startswith("2 of 3 files done, ") and "email 2" in summary[1]
    assert summary[2:] == [
        "  not done (1): a picture, which is read only with the extra ocr: in/b.png",
        "  left out (1): a picture, which is read only with the extra ocr: in/a.docx",
    ]


def test_what_was_not_read_is_copied_on_request(redact, folder):
    write(folder / "in", MIXED)
    code, _, err = redact("-f", "in", "-o", "out", "--keep-unread", as_users_do=True)
    assert code == 0 and contents(folder / "out")["b.png"] == PNG and "copied unread (2)" in err


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_a_picture_inside_a_page_is_left_out(redact, folder, name):
    write(folder, {name: f'<img src="data:image/png;base64,{"iVBO" * 100}"> Hello'})
    code, out, err = redact("-f", name)
    assert (code, out) == (0, b'<img src="data:,"> Hello') and "left out: a picture" in err


def test_a_check_fails_on_a_part_that_masking_would_leave_out(redact, folder):
    write(folder, {"a.zip": packed({"a.png": PNG})})
    assert redact("--check", "-f", "a.zip")[:2] == (3, b"a.zip:1:1 unread (member 1)\n")
    assert redact("--check", "--keep-unread", "-f", "a.zip").code == 0
    assert redact("-f", "a.zip", "--write-baseline", "old.json").code == 0
    assert redact("--check", "-f", "a.zip", "--baseline", "old.json").code == 0


def test_a_long_run_reports_its_progress_where_there_is_no_terminal(redact, folder, monkeypatch):
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", -1)
    write(folder / "in", {"a": "text", "b": "text"})
    assert "working: 50% read" in redact("-f", "in", "-o", "out").err


def test_a_pin_leaves_no_trace_in_a_baseline_however_many_files_hold_it(redact, folder):
    def baseline(pin):
        write(folder / "in", {f"{name}.csv": f"id,pin\n1,{pin}\n" for name in "abcde"})
        assert redact("-f", "in", "--write-baseline", "old.json").code == 0
        return (folder / "old.json").read_text()

    assert baseline("4711") == baseline("0815") and baseline("4711").count("common_secret") == 5


def test_a_baseline_of_format_1_still_holds(redact, folder):
    fingerprint = hashlib.sha256(f"a.txt\0{MAIL}".encode()).hexdigest()[-4:]
    old = {"pii_redact_baseline": 1, "findings": [f"a.txt email {fingerprint}"]}
    for address, code in ((MAIL, 0), ("jonas.keller@fastmail.com", 3)):
        write(folder, {"a.txt": address, "old.json": json.dumps(old)})
        assert redact("--check", "-f", "a.txt", "--baseline", "old.json").code == code
