"""Compression, `--as`, permissions, and runs that are repeated or cut short."""

import errno
import gzip
import io
import os
import stat
import sys

import pytest

from benchmarks.robustness.documents import DOCX_PARTS, packed, pdf_of
from pii_worker.files import outputs
from pii_worker.files.permissions import PRIVATE
from pii_worker.formats import compressed

MAIL = b"maria.keller@fastmail.com"
TABLE = b"id,pin\n1,4711\n"
posix = pytest.mark.skipif(os.name == "nt", reason="needs permission bits")


@pytest.fixture
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_gzip_is_read_by_its_inner_name_and_written_by_the_outputs(redact, folder):
    with gzip.GzipFile(MAIL.decode(), "wb", fileobj=(named := io.BytesIO())) as file:
        file.write(TABLE[:9])
    (folder / "a.csv.gz").write_bytes(named.getvalue() + gzip.compress(TABLE[9:]))
    expected = b"id,pin\n1,<COMMON_SECRET>\n"
    out = redact("-f", "a.csv.gz").out
    assert gzip.decompress(out) == expected and MAIL not in out
    assert redact("-f", "a.csv.gz", "-o", "b.csv").code == redact("-f", "b.csv", "-o", "c.gz").code == 0
    assert (folder / "b.csv").read_bytes() == gzip.decompress((folder / "c.gz").read_bytes()) == expected


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (gzip.compress(MAIL)[:-3], "damaged"),
        (gzip.compress(MAIL) + MAIL, "damaged"),
        (gzip.compress(b"a" * (1 << 20)) * 4000, "expands to over 64 MiB"),
    ],
    ids=["cut short", "text after it", "bomb"],
)
def test_a_bad_gzip_file_is_refused(redact, folder, content, said):
    (folder / "a.gz").write_bytes(content)
    code, _, err = redact("-f", "a.gz", "-o", "out.gz")
    assert code == 1 and said in err
    assert [path.name for path in folder.iterdir()] == ["a.gz"]


def test_gzip_within_its_ratio_may_be_of_any_size(monkeypatch):
    monkeypatch.setattr(compressed, "ALWAYS_ALLOWED", 10)
    content = os.urandom(100_000).hex().encode()
    assert b"".join(compressed.expand([gzip.compress(content)])) == content


def test_documents_in_a_folder_and_in_reports(redact, folder):
    (folder / "in").mkdir()
    (folder / "in/a.docx").write_bytes(packed(DOCX_PARTS))
    (folder / "in/b.pdf").write_bytes(
        pdf_of([f"BT /F 12 Tf 72 700 Td ({one}) Tj ET" for one in ("Hi", "ada@gmx.de")])
    )
    assert redact("-f", "in", "-o", "out").code == 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["a.docx", "b.pdf"]
    assert redact("--check", "-f", "in/b.pdf").out.endswith(b"b.pdf:1:1 email (page 2)\n")
    assert b"<h3>page 2</h3>" in redact("-f", "in/b.pdf", "--format", "html").out
    assert redact("-f", "in/b.pdf", "-o", "c.txt").code == 0
    assert (folder / "c.txt").read_bytes() == redact("-f", "in/b.pdf").out == b"Hi\n\f<EMAIL>\n\f"
    assert (folder / "out/b.pdf").read_bytes().startswith(b"%PDF")
    assert "a file of its own" in redact("-f", "in/a.docx", "in/b.pdf").err


def test_a_pdf_is_never_read_as_plain_text(redact, folder):
    (folder / "a.pdf").write_bytes(pdf_of([""]))
    assert redact("-f", "a.pdf", "--as", "text")[:2] == (1, b"")


def test_as_overrides_the_name(redact_file):
    assert redact_file("a.txt", b"to " + MAIL, "--as", "HTML") == b"to &lt;EMAIL&gt;"
    assert redact_file("a.eml", b"To: " + MAIL, "--as", "text") == b"To: <EMAIL>"
    assert b"redacted.invalid" in redact_file("a.txt", b"To: " + MAIL, "--as", "eml")


@pytest.mark.parametrize(
    "arguments",
    [
        "Write to ada@example.com",
        "Write -ada@example.com",
        "--to=ada@example.com",
        "--check=ada@example.com",
        "-hada@example.com",
        *(
            f"{flag} ada@example.com"
            for flag in ("--style", "--as", "--encoding", "--device x --json-indent")
        ),
    ],
)
def test_a_usage_error_quotes_no_argument(redact, arguments):
    code, _, err = redact(*arguments.split())
    assert code in (0, 2) and "ada@" not in err


def test_an_output_folder_inside_the_input_is_not_read_the_next_time(redact, folder):
    (folder / "in/sub").mkdir(parents=True)
    for name in ("in/sub/a", "in/b"):
        (folder / name).write_bytes(MAIL)
        assert redact("-f", "in", "-o", "in/clean") == (0, b"", "")
    assert sorted(path.name for path in (folder / "in/clean").rglob("*")) == ["a", "b", "sub"]


@posix
def test_a_copy_of_a_private_folder_is_private(redact, folder, usual_umask):
    for name in ("in/own", "in/open", "old/own"):
        (folder / name).mkdir(parents=True)
    for name in ("in/own/a", "in/open/a"):
        (folder / name).write_bytes(MAIL)
    (folder / "in/own").chmod(0o700)
    assert redact("-f", "in", "-o", "out").code == redact("-f", "in", "-o", "old").code == 0
    modes = {"out/own": 0o700, "out/open": 0o755, "out/open/a": 0o644, "old/own/a": 0o600}
    assert {name: mode(folder / name) for name in modes} == modes


@posix
def test_a_copy_keeps_its_group_or_loses_the_groups_rights(redact, folder, usual_umask, monkeypatch):
    others = [4242] if os.geteuid() == 0 else sorted(set(os.getgroups()) - {os.getegid()})
    if not others:
        pytest.skip("needs a second group")
    (folder / "a").write_bytes(MAIL)
    os.chown(folder / "a", -1, others[0])
    (folder / "a").chmod(0o640)
    redact("-f", "a", "-o", "kept")
    assert (mode(folder / "kept"), (folder / "kept").stat().st_gid) == (0o640, others[0])

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    redact("-f", "a", "-o", "lost")
    assert mode(folder / "lost") == 0o600


@posix
def test_a_redirected_file_passes_its_permissions_on(redact, folder, usual_umask, monkeypatch):
    (folder / "a").write_bytes(MAIL)
    (folder / "a").chmod(0o600)
    with (folder / "a").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert redact("-o", "out").code == 0
    assert (mode(folder / "out"), (folder / "out").read_bytes()) == (0o600, b"<EMAIL>")


def test_windows_error_for_a_closed_pipe_is_a_broken_pipe(monkeypatch):
    class Closed(io.BytesIO):
        def write(self, _data):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed()))
    with pytest.raises(BrokenPipeError), outputs.Outputs().open(None, PRIVATE) as write:
        write(b"text")
