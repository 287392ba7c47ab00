"""`--check` in a repository with a past: baselines, `pii:allow`, exclusions, JSON and SARIF."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pii_worker.files.reports.baseline import Baseline
from pii_worker.files.reports.findings import Finding, findings
from pii_worker.files.stream import Stretch
from pii_worker.masking.edits import Edit
from tests.redact.folders import MAIL, PNG, write


def paths(outcome):
    return [line.partition(":")[0].replace("\\", "/") for line in outcome.out.decode().splitlines()]


def test_binary_files_are_named_and_do_not_fail_it(redact, folder):
    write(folder, {"a.png": PNG, "b.jar": b"PK\3\4\0\0\0\0", "c.tar.gz": gzip.compress(bytes(600))})
    code, out, err = redact("--check", "-f", ".")
    assert (code, out) == (0, b"") and err.count("not checked") == 3
    assert redact("-f", "a.png", "-o", "out").code == 1


def test_a_baseline_sets_old_findings_aside_wherever_their_lines_move(redact, folder):
    write(folder, {"src/a.py": f"a = '{MAIL}'\nb = 'Maria Keller'\n"})
    assert redact("--check", "-f", ".", "--write-baseline", "old.json")[:2] == (0, b"")
    assert "eller" not in (folder / "old.json").read_text()

    def check(content):
        write(folder, {"src/a.py": content})
        return redact("--check", "--baseline", "old.json", "-f", folder / "src/a.py", "old.json")

    assert check(f"\r\n    c = 'Maria Keller'\r\n\r\nd = '{MAIL}'") == (0, b"", "")
    assert check(f"{MAIL}\n{MAIL}").out.endswith(b"a.py:2:1 email\n")
    assert check("jonas.keller@fastmail.com").code == 3
    write(folder, {"b.py": MAIL})
    assert paths(redact("--check", "--baseline", "old.json", "-f", "b.py")) == ["b.py"]


def test_a_baseline_does_not_single_out_a_short_value(folder):
    def entries(pin):
        baseline = Baseline()
        baseline.add(Finding("a", "", "common_secret", 1, 1, 1, 5, pin))
        return baseline.encoded()

    assert [entries(f"{pin:04}") for pin in range(1000)].count(entries("0815")) > 30


def test_a_baseline_is_written_again_but_never_over_another_file_or_in_part(redact, folder):
    write(folder, {"a.txt": MAIL})
    assert redact("-f", ".", "--write-baseline", "old.json").code == 0
    first = (folder / "old.json").read_bytes()
    assert redact("-f", ".", "--write-baseline", "old.json").code == 0
    assert redact("-f", "missing", "--write-baseline", "old.json").code == 1
    assert (folder / "old.json").read_bytes() == first
    for flag in ("--write-baseline", "--baseline"):
        code, _, err = redact("--check", "-f", ".", flag, "a.txt")
        assert code == 1 and "not a baseline" in err
    assert (folder / "a.txt").read_text() == MAIL


def test_an_allow_comment_silences_its_line_for_check_alone(redact):
    text = f"{MAIL}  # pii:allow\n{MAIL}\n<!-- pii:allow --> {MAIL}\n{MAIL} pii:allowed"
    assert redact("--check", text)[:2] == (3, b"<text>:2:1 email\n<text>:4:1 email\n")
    assert redact(text).out.decode() == text.replace(MAIL, "<EMAIL>") + "\n"


@pytest.mark.parametrize("cut", range(1, 15))
def test_an_allow_comment_may_come_in_a_later_stretch(cut):
    text, edit = "a # pii:allow\nb", Edit(0, 1, "email", 1.0, "rule", "")
    stretches = [Stretch(text[:cut], [edit]), Stretch(text[cut:-1], []), Stretch("b", [edit])]
    assert [finding.line for finding in findings("a", stretches)] == [2]


def test_json_and_sarif_give_places_and_failures_without_values(redact, folder):
    write(folder, {"my é.txt": f"\n😀 {MAIL}"})
    code, out, _ = redact("--check", "--format", "json", "-f", "my é.txt", "missing")
    report = json.loads(out)
    assert code == 1 and b"keller" not in out and report["errors"][0].startswith("missing: ")
    assert report["findings"] == [
        {"path": "my é.txt", "line": 2, "column": 3, "end_line": 2, "end_column": 28, "kind": "email"}
    ]
    code, out, _ = redact("--check", "--format", "sarif", "-f", ".")
    [run] = json.loads(out)["runs"]
    assert code == 3 and b"keller" not in out
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [run["results"][0]["ruleId"]]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20%C3%A9.txt"},
        "region": {"startLine": 2, "startColumn": 3, "endLine": 2, "endColumn": 28},
    }
    assert json.loads(redact("--check", "--format", "sarif", "clean").out)["runs"][0]["results"] == []


def test_the_pre_commit_hook_takes_a_projects_arguments_and_then_file_names(redact, folder):
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    entry = re.search("entry: pii-redact (.*)", hooks)[1].split()
    write(folder, dict.fromkeys("abc", MAIL))
    assert paths(redact(*entry, "--exclude", "b", "a", "b", "c")) == ["a", "c"]


TREE = ["in/a.log", "in/docs/b.md", "in/src/docs/c.md"]


@pytest.mark.parametrize(
    ("glob", "left"),
    [
        ("*.md", TREE[:1]),
        ("docs/", TREE[:1]),
        ("**/docs/**", TREE[:1]),
        ("**/*.log", TREE[1:]),
        ("./in/docs", TREE[::2]),
        ("in/docs/*", TREE[::2]),
    ],
)
def test_exclude_holds_for_folders_and_named_files(redact, folder, glob, left):
    write(folder, dict.fromkeys(TREE, MAIL))
    assert paths(redact("--check", "--exclude", glob, "-f", "in")) == left
    assert paths(redact("--check", "--exclude", glob, "-f", *TREE)) == left


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_gitignore_leaves_out_what_git_would(redact, folder):
    write(folder, dict.fromkeys(["a.log", "keep.log", "build/b", "src/c.log", "src/d", "src/e"], MAIL))
    write(folder, {".gitignore": "*.log\n!keep.log\n/build/\n", "src/.gitignore": "d\n"})
    assert paths(redact("--check", "--gitignore", "-f", ".")) == ["keep.log", "src/e"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "-f", "src/d"], check=True)
    assert paths(redact("--check", "--gitignore", "-f", "src")) == ["src/d", "src/e"]
