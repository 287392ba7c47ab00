"""Inputs, outputs and exit codes."""

import os
import stat

import pytest

from tests.redact.folders import write

MAIL = "maria.keller@fastmail.com"
posix = pytest.mark.skipif(os.name == "nt", reason="needs links and permission bits")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "to <EMAIL>"),
        (["--style", "numbered"], "to <EMAIL_1>"),
        (["--vault", "v.json"], "to <EMAIL_1>"),
        (["--style", "redacted"], "to <REDACTED>"),
        (["--style", "mask"], "to " + "*" * len(MAIL)),
        (["--labels", "opf"], "to <PRIVATE_EMAIL>"),
    ],
)
def test_text(redact, arguments, expected):
    assert redact(f"to {MAIL}", *arguments) == (0, f"{expected}\n".encode(), "")


@pytest.mark.parametrize(
    "saved", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n", "s3cret\r\n".encode("utf-16")]
)
def test_a_key_file_gives_the_hashes_of_its_key(redact, folder, rules_only, saved):
    (folder / "key").write_bytes(saved)
    expected = rules_only.redact(MAIL, style="hash", key="s3cret").text
    assert redact(MAIL, "--style", "hash", "--key-file", "key").out.decode() == f"{expected}\n"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["a", "-f", "b"], "not both"),
        (["a", "--restore"], "--vault"),
        (["a", "--restore", "--vault", "v", "--check"], "--check"),
        (["a", "--check", "--format", "html"], "--format"),
        (["a", "--vault", "v", "--style", "label"], "cannot be restored"),
        (["a", "--style", "hash"], "--key-file"),
        (["a", "--key-file", "k"], "--style hash"),
        (["a", "--encoding", "hex"], "--encoding"),
        (["-f", "."], "-o"),
        (["--check", "-f", ""], "empty"),
        (["--check", "."], "use -f"),
    ],
)
def test_wrong_usage(redact, arguments, named):
    code, out, err = redact(*arguments)
    assert (code, out) == (2, b"")
    assert named in err.splitlines()[-1]


def test_a_file_name_given_as_text_gets_a_hint(redact, folder):
    write(folder, {"a.txt": MAIL})
    code, out, err = redact("a.txt")
    assert (code, out) == (0, b"a.txt\n") and "use -f" in err


def test_a_folder_is_mirrored_and_one_bad_file_stops_no_other(redact, folder):
    write(folder, {"in/a.txt": MAIL, "in/b.bin": "\0\1", "in/sub/.env": f"TO={MAIL}", "in/.git/config": MAIL})
    code, out, err = redact("-f", "in", "-o", "out")
    assert (code, out) == (1, b"")
    assert "b.bin" in err and err.count("\n") == 1
    assert contents(folder / "out") == {"a.txt": "<EMAIL>", "sub/.env": "TO=<EMAIL>"}


def test_several_inputs_keep_their_names_and_share_numbers(redact, folder):
    write(folder, {"one/a": f"jonas@gmx.de {MAIL}", "b": MAIL})
    code, _, err = redact("-f", "one", "missing", "-f", "b", "-o", "out", "--style", "numbered")
    assert code == 1 and "missing" in err
    assert contents(folder / "out") == {"one/a": "<EMAIL_1> <EMAIL_2>", "b": "<EMAIL_2>"}


def test_two_inputs_never_go_to_one_output(redact, folder):
    write(folder, {"one/a": "1", "two/a": "2"})
    code, _, err = redact("-f", "one/a", "two/a", "-o", "out")
    assert code == 1 and "would both go to" in err
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "-f in/a -o in/a",
        "-f in/a -o in",
        "-f in/a -o in/sub/../a",
        "-f in -o in",
        "-f in -o in/sub",
        "-f in/sub -o in",
        "-f in --format html -o in/a",
        "-f in --check -o in/a",
        "-f in/a --vault in/a",
        "-f in/a --vault new -o new",
        "-f in/a --style hash --key-file in/sub/a -o in/sub/a",
        pytest.param("-f in/a -o soft", marks=posix),
        pytest.param("-f soft -o in/a", marks=posix),
        pytest.param("-f in/a -o hard", marks=posix),
        pytest.param("-f in -o linked", marks=posix),
    ],
)
def test_an_input_is_never_overwritten(redact, folder, arguments):
    write(folder, {"in/a": MAIL, "in/sub/a": MAIL, "in/sub/sub/a": MAIL})
    if os.name != "nt":
        (folder / "soft").symlink_to("in/a")
        (folder / "hard").hardlink_to("in/a")
        (folder / "linked").symlink_to("in")
    before = contents(folder)
    code, _, err = redact(*arguments.split())
    assert code == 1 and ("would overwrite" in err or "both an input" in err)
    assert contents(folder) == before


def test_nor_through_a_redirection(spawn, folder):
    write(folder, {"a": MAIL})
    with (folder / "a").open("rb") as reading, (folder / "a").open("ab") as appending:
        children = [spawn("-o", "a", stdin=reading), spawn("-f", "a", stdout=appending)]
        assert [child.wait() for child in children] == [1, 1]
    assert contents(folder) == {"a": MAIL}


@posix
def test_the_file_behind_dev_stdout_is_added_to_and_not_replaced(spawn, folder):
    write(folder, {"log": "earlier\n"})
    with (folder / "log").open("ab") as log:
        assert spawn(MAIL, "-o", "/dev/stdout", stdout=log).wait() == 0
    assert contents(folder) == {"log": "earlier\n<EMAIL>\n"}


def test_a_new_output_folder_may_lie_in_the_input(redact, folder):
    write(folder, {"a": MAIL})
    assert redact("-f", ".", "-o", "clean").code == 0
    assert contents(folder) == {"a": MAIL, "clean/a": "<EMAIL>"}


def test_a_failure_half_way_leaves_the_old_output(redact, folder):
    write(folder, {"a": "some text\n" * 40_000 + "\0", "out": "old"})
    for mode in ([], ["--format", "json"], ["--format", "html"]):
        assert redact("-f", "a", "-o", "out", *mode).code == 1
        assert sorted(contents(folder)) == ["a", "out"]
        assert contents(folder)["out"] == "old"


@posix
def test_links_to_folders_and_pipes_in_a_folder_are_reported(redact, folder):
    write(folder, {"in/a": MAIL})
    (folder / "in/loop").symlink_to(".")
    (folder / "in/dangling").symlink_to("nowhere")
    os.mkfifo(folder / "in/pipe")
    code, _, err = redact("-f", "in", "-o", "out")
    assert code == 1
    assert [line.split(": ")[1] for line in err.splitlines()] == ["in/dangling", "in/loop", "in/pipe"]
    assert contents(folder / "out") == {"a": "<EMAIL>"}


@posix
def test_outputs_are_no_more_open_than_they_should_be(redact, folder):
    write(folder, {"a": MAIL})
    (folder / "a").chmod(0o700)
    redact("-f", "a", "-o", "copy")
    redact(MAIL, "--format", "html", "-o", "page")
    redact(MAIL, "--vault", "vault")
    redact("<EMAIL_1>", "--vault", "vault", "--restore", "-o", "restored")
    modes = [stat.S_IMODE((folder / name).stat().st_mode) for name in ("copy", "page", "vault", "restored")]
    assert modes == [0o700, 0o600, 0o600, 0o600]


def test_check_lists_places_without_values(redact, folder):
    write(
        folder,
        {
            "a.txt": f"\ufeffé {MAIL}\r\n\r\n\r王小明",
            "b.csv": f'id,note\n1,"""x""\n""y"" {MAIL}"\n',
            "clean.txt": "nothing",
        },
    )
    assert redact("--check", "-f", "a.txt", "b.csv", "clean.txt") == (
        3,
        b"a.txt:1:3 email\na.txt:4:1 private_person\nb.csv:3:7 email\n",
        "",
    )
    assert redact("--check", "-f", "clean.txt") == (0, b"", "")
    assert redact("--check", "-f", "a.txt", "missing").code == 1


def test_check_counts_lines_across_windows(redact, folder):
    write(folder, {"a.txt": "some text\r\n" * 30_000 + f"to {MAIL}"})
    assert redact("--check", "-f", "a.txt").out == b"a.txt:30001:4 email\n"


def test_a_private_key_at_a_seam_is_masked_whole(redact_file):
    label = "RSA PRIVATE" + " KEY"
    body = "\n".join(os.urandom(32).hex() for _ in range(25))
    key = f"-----BEGIN {label}-----\n{body}\n-----END {label}-----"
    for before in (2**18 - 800, 2**18 - 2**14 - 800):
        filler = "some text\n" * (before // 10)
        assert (
            redact_file("a.log", f"{filler}{key}\n{filler[:40_000]}")
            == f"{filler}<COMMON_SECRET>\n{filler[:40_000]}"
        )
