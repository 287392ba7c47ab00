import json
import os
from pathlib import Path

import pytest

from pii_worker.files import vault_file

MAIL = "maria.keller@fastmail.com"


def stored(folder):
    return json.loads((folder / "v.json").read_bytes())


def test_the_format_of_version_1(redact, folder):
    redact(f"王小明 {MAIL}", "--vault", "v.json")
    assert (folder / "v.json").read_bytes().decode() == (
        '{\n  "version": 1,\n  "placeholders": {\n'
        f'    "<PRIVATE_PERSON_1>": "王小明",\n    "<EMAIL_1>": "{MAIL}"\n  }}\n}}\n'
    )


@pytest.mark.parametrize(
    "document", ['{"version": 1, "placeholders": {"<ACCOUNT_4>": "mk77"}}', '\ufeff{"<ACCOUNT_4>": "mk77"}']
)
def test_a_later_run_goes_on_from_the_file(redact, folder, document):
    (folder / "v.json").write_bytes(document.encode())
    assert redact(f"mk77 {MAIL}", "--vault", "v.json").out == b"<ACCOUNT_4> <EMAIL_1>\n"
    assert stored(folder) == {"version": 1, "placeholders": {"<ACCOUNT_4>": "mk77", "<EMAIL_1>": MAIL}}


def test_unknown_keys_are_kept(redact, folder):
    (folder / "v.json").write_text('{"version": 1, "placeholders": {}, "note": "mine"}')
    redact(MAIL, "--vault", "v.json")
    assert stored(folder)["note"] == "mine"


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ('{"version": 2, "entries": []}', "newer version"),
        ('{"name": "Maria", "version": "1.0.0"}', "not a vault"),
        ('{"version": 1, "placeholders": {"<EMAIL_1>": "Maria', "not a vault"),
        ("[]", "not a vault"),
    ],
)
def test_what_is_not_a_vault_is_left_as_it_is(redact, folder, document, said):
    (folder / "v.json").write_text(document)
    code, out, err = redact(MAIL, "--vault", "v.json")
    assert (code, out) == (1, b"")
    assert said in err and "Maria" not in err
    assert [path.read_text() for path in folder.iterdir()] == [document]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"\ufeff<EMAIL_1> is not {MAIL}\r\n7 Oak Lane\r\nBath".encode("utf-16-be")),
        ("a.csv", b'who;where\r\n"Jo ""Ace"" Lee";12 Elm Road, Leeds\r\nJo "Ace" Lee;"7 Oak Lane\r\nBath"'),
        ("a.jsonl", b'{"who": "Jo \\"Ace\\" Lee", "at": "7 Oak Lane\\r\\nBath"}\n'),
    ],
)
def test_files_restore_byte_for_byte_and_redact_only_once(redact, redact_file, name, content):
    masked = redact_file(name, content, "--vault", "v.json")
    assert b"Oak" not in masked.replace(b"\0", b"")
    assert redact_file(name, masked, "--vault", "v.json") == masked
    assert redact("-f", name, "--vault", "v.json", "--restore")[:2] == (0, content)


def test_a_value_from_elsewhere_is_quoted_to_fit_a_table(redact, redact_file):
    redact("12 Elm Road, Leeds", "--vault", "v.json")
    restored = redact_file("reply.csv", "id,where\n1,<PRIVATE_ADDRESS_1>\n", "--vault", "v.json", "--restore")
    assert restored == 'id,where\n1,"12 Elm Road, Leeds"\n'


def test_restoring_needs_the_vault_and_tells_of_placeholders_it_lacks(redact, redact_file):
    code, out, err = redact("<EMAIL_1>", "--vault", "v.json", "--restore")
    assert (code, out) == (1, b"") and "no vault at v.json" in err
    redact_file("empty.txt", "", "--vault", "v.json")
    code, out, err = redact("<EMAIL_1>", "--vault", "v.json", "--restore")
    assert (code, out) == (0, b"<EMAIL_1>\n") and "vault lacks" in err


@pytest.mark.parametrize("output", [[], ["-o", "out"]])
def test_no_output_appears_unless_the_vault_was_written(redact, folder, monkeypatch, output):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(vault_file, "write_atomically", full)
    code, out, err = redact(MAIL, "--vault", "v.json", *output)
    assert (code, out) == (1, b"") and "cannot write the vault" in err
    assert not (folder / "out").exists()


def test_a_vault_inside_the_input_folder_is_not_copied(redact, folder):
    (folder / "in").mkdir()
    (folder / "in/a").write_text(MAIL)
    for _ in range(2):
        assert redact("-f", "in", "-o", "out", "--vault", "in/v.json").code == 0
    assert [path.name for path in (folder / "out").iterdir()] == ["a"]


@pytest.mark.skipif(os.name == "nt", reason="a pipe's pauses are not noticed")
def test_runs_that_overlap_share_one_vault(spawn, folder):
    one, two, restorer = (spawn("--vault", "v.json", *more) for more in ([], [], ["--restore"]))

    def say(child, line):
        child.stdin.write(line + b"\n")
        child.stdin.flush()
        return child.stdout.readline().rstrip()

    turns = [
        (one, b"ann@gmx.de", 1),
        (two, b"bob@gmx.de", 2),
        (one, b"cid@gmx.de", 3),
        (two, b"cid@gmx.de", 3),
    ]
    for child, mail, number in turns:
        assert say(child, mail) == b"<EMAIL_%d>" % number
        assert stored(folder)["placeholders"][f"<EMAIL_{number}>"] == mail.decode()
        assert say(restorer, b"<EMAIL_%d>" % number) == mail


def test_runs_that_race_lose_nothing(spawn, redact, folder):
    for name in "ab":
        (folder / name).mkdir()
        for number in range(25):
            (folder / name / str(number)).write_text(f"{name}.keller{number}@gmx.de")
    children = [spawn("-f", name, "-o", f"masked/{name}", "--vault", "v.json") for name in "ab"]
    assert [child.wait() for child in children] == [0, 0]
    assert len(stored(folder)["placeholders"]) == 50
    assert redact("-f", "masked", "-o", "back", "--vault", "v.json", "--restore").code == 0
    for path in folder.glob("[ab]/*"):
        assert (folder / "back" / path.relative_to(folder)).read_text() == path.read_text()


def test_a_folder_saves_the_vault_ever_less_often_and_before_each_output(redact, folder, monkeypatch):
    (folder / "in").mkdir()
    for number in range(100):
        (folder / "in" / str(number)).write_text(" ".join(f"keller{number}.{n}@gmx.de" for n in range(5)))
    saves, write = [], vault_file.write_atomically

    def counted(path, data, mode):
        saved = stored(folder)["placeholders"] if saves else {}
        assert 5 * len(list(folder.glob("out/[0-9]*"))) <= len(saved)
        saves.append(len(data))
        write(path, data, mode)

    monkeypatch.setattr(vault_file, "write_atomically", counted)
    assert redact("-f", "in", "-o", "out", "--vault", "v.json") == (0, b"", "")
    assert len(list(folder.glob("out/*"))) == 100 and len(stored(folder)["placeholders"]) == 500
    # A save for each file would write 50 times the last size.
    assert sum(saves) < 10 * saves[-1]


@pytest.mark.parametrize("mode", [[], ["--restore"]])
def test_the_next_run_removes_what_a_killed_save_left(redact, folder, mode):
    (folder / "v.json").touch()
    for name in (".v.json.0badf00d.tmp", ".v.json.mine.tmp"):
        (folder / name).write_text(MAIL)
    assert redact("nothing", "--vault", "v.json", *mode).code == 0
    assert [path.name for path in folder.glob(".v*")] == [".v.json.mine.tmp"]


def test_a_save_waits_for_a_reader_as_windows_requires(redact, folder, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def busy(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", busy)
    assert redact(MAIL, "--vault", "v.json") == (0, b"<EMAIL_1>\n", "")
    assert stored(folder)["placeholders"] == {"<EMAIL_1>": MAIL}
