import io
import json

import pytest

from pii_worker.commands.redact import main


@pytest.fixture
def run(manifest, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            code = main(["--checkpoint", str(manifest), *map(str, arguments)])
        except SystemExit as stop:
            code = stop.code
        return code, *capfd.readouterr()

    return call


def test_the_model_reads_alone(run, never_start):
    text = "ask Alice at ada@fastmail.com"
    assert run(text, "--device", "cpu") == (0, "ask <PRIVATE_PERSON> at ada@fastmail.com\n", "")
    assert run(text, "--output-mode", "redacted")[1] == "ask <REDACTED> at ada@fastmail.com\n"
    assert run(text, "--viterbi-calibration-path", never_start)[1] == f"{text}\n"
    assert "Alice" not in run(text, "--viterbi-calibration-path", never_start, "--decode-mode", "argmax")[1]


def test_each_line_of_a_pipe_is_an_input(run):
    lines = b"to Alice\r\n\nto Zed"
    assert run(stdin=lines)[1] == "to <PRIVATE_PERSON>\n\nto <PRIVATE_PERSON>\n"
    first, second = run("--format", "json", "--json-indent", 1, stdin=lines)[1].split("\n}\n")[:-1]
    assert first.startswith('{\n "schema_version": 1')
    assert [json.loads(part + "}")["text"] for part in (first, second)] == ["to Alice", "to Zed"]


def test_each_file_is_an_input(run, tmp_path):
    (tmp_path / "a.txt").write_bytes("to Alice\r\nto Wu".encode("utf-16"))
    (tmp_path / "empty.txt").touch()
    assert run("-f", "a.txt", "--text-file", "empty.txt", "-o", "out.txt") == (0, "", "")
    assert (tmp_path / "out.txt").read_bytes() == b"to <PRIVATE_PERSON>\r\nto <PRIVATE_PERSON>\n"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["Alice", "--vault", "v.json"], 2, "--vault does not go with --checkpoint"),
        (["Alice", "--check"], 2, "--check does not go"),
        (["Alice", "--format", "html"], 2, "--format html does not go"),
        (["-f", "."], 2, "a folder does not go"),
        (["Alice", "--device", "abacus"], 1, "no device 'abacus'"),
        (["Alice", "--viterbi-calibration-path", "a.txt"], 1, "six biases"),
        (["-f", "a.txt", "-o", "a.txt"], 1, "would overwrite a.txt"),
        (["-f", "a.pdf"], 1, "a.pdf"),
    ],
)
def test_refusals(run, tmp_path, arguments, code, cause):
    (tmp_path / "a.txt").write_text("{}")
    (tmp_path / "a.pdf").write_text("%PDF-1.4\n(Alice) Tj")
    status, out, err = run(*arguments)
    assert (status, out) == (code, "")
    assert cause in err


def test_a_flag_alone_downloads_nothing(capfd, tmp_path):
    assert main(["--device", "cpu", "ask Alice"]) == 1
    out, err = capfd.readouterr()
    assert (out, "run `pii-install privacy-filter`" in err) == ("", True)
    assert not (tmp_path / "store").exists()
