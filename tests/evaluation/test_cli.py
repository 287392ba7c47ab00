import json

import pytest

from pii_trainer.datasets import read_examples
from pii_trainer.evaluation.cli import main


def row(text, **values):
    spans = {label: [[text.index(value), text.index(value) + len(value)]] for label, value in values.items()}
    return json.dumps({"text": text, "spans": spans}) + "\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command with rules alone, in a folder that holds set.jsonl."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.toml").write_text("model = false")
    (tmp_path / "set.jsonl").write_text(
        row("😀 mail ana@example.com", private_email="ana@example.com")
        + row("ask Ana\x1b\ud83d", PERSON="Ana")
        + row("host 203.0.113.9 is down")
        + row("all is well")
    )

    def run(*arguments, code=0):
        assert main(["--policy", "rules.toml", *arguments]) == code
        return capsys.readouterr()

    return run


def test_the_table(run):
    output = run("set.jsonl")
    rows = [" ".join(line.split()) for line in output.out.splitlines()]
    assert "email 1 1" + " 1.000" * 10 in rows
    assert "private_person 1 0" + " - 0.000 0.000" * 3 + " 0.000" in rows
    assert "Clean texts flagged: 1 of 2 (50.0%)" in rows
    assert "KB/s" in rows[-1]
    assert "Ana" not in output.out + output.err


def test_json(run):
    result = json.loads(run("*.jsonl", "--json").out)
    assert result["micro"]["exact"] == {
        "precision": 0.5,
        "recall": 0.5,
        "f1": 0.5,
        "correct": 1,
        "predicted": 2,
        "found": 1,
        "expected": 2,
    }
    assert result["kinds"]["ip_address"]["overlap"]["recall"] is None
    assert result["coverage"]["character"]["found"] == len("ana@example.com")
    assert result["clean"] == {"texts": 2, "flagged": 1, "share": 0.5}
    assert result["throughput"]["bytes_per_second"] > 0
    assert "errors" not in result


@pytest.mark.parametrize(
    ("arguments", "kinds"),
    [
        (["--kinds", "email,phone"], ["email"]),
        (["--kinds", "email", "--kinds", "ip_address"], ["email", "ip_address"]),
        (["--map", "PERSON=ignore"], ["email", "ip_address"]),
        (["--map", "PERSON=account"], ["account", "email", "ip_address"]),
        (["--max-examples", "1"], ["email"]),
    ],
)
def test_choosing_what_is_scored(run, arguments, kinds):
    assert list(json.loads(run("set.jsonl", "--json", *arguments).out)["kinds"]) == kinds


def test_errors_are_listed(run):
    missed, alarm = run("set.jsonl", "--errors").out.splitlines()[:2]
    assert missed == r"set.jsonl:2: missed: private_person 'Ana' in 'ask Ana\x1b\ud83d'"
    assert alarm.startswith("set.jsonl:3: false alarm: got ip_address '203.0.113.9' (rule")
    missed, alarm = json.loads(run("set.jsonl", "--errors", "--json").out)["errors"]
    assert (missed["expected"]["text"], alarm["predicted"][0]["text"]) == ("Ana", "203.0.113.9")


def test_predictions_are_a_data_set(run):
    run("set.jsonl", "--predictions-out", "found.jsonl.gz")
    found = [[e.text[span.start : span.end] for span in e.spans] for e in read_examples("found.jsonl.gz")]
    assert found == [["ana@example.com"], [], ["203.0.113.9"], []]


def test_a_users_kind_is_not_translated(run, tmp_path):
    (tmp_path / "rules.toml").write_text("model = false\n[patterns]\nemployee_id = ['E-\\d+']")
    (tmp_path / "staff.jsonl").write_text(row("badge E-204", employee_id="E-204"))
    assert json.loads(run("staff.jsonl", "--json").out)["kinds"]["employee_id"]["exact"]["f1"] == 1


def test_turns_can_be_scored_alone(run, tmp_path):
    (tmp_path / "chat.jsonl").write_text(row("user: hi\n\nassistant: a@example.com", email="a@example.com"))
    result = json.loads(run("chat.jsonl", "--json", "--dataset-variant", "message").out)
    assert (result["texts"], result["micro"]["exact"]["f1"]) == (2, 1)


def test_likely_slips_get_a_note(run, tmp_path):
    (tmp_path / "rules.toml").write_text('model = false\nkinds = ["email"]')
    assert "never reports private_person" in run("set.jsonl").err
    (tmp_path / "other.jsonl").write_text('{"text": "Ana", "entities": [[0, 3, "PER"]]}')
    assert "all count as clean" in run("other.jsonl").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["set.jsonl", "bad.jsonl"], "bad.jsonl, line 2: invalid JSON"),
        (["empty.jsonl"], "nothing to score"),
        (["absent.jsonl"], "no file matches absent.jsonl"),
        (["huge.jsonl"], "example huge.jsonl:2"),
        (["set.jsonl", "--kinds", "emial"], "emial is not a kind"),
        (["set.jsonl", "--predictions-out", "./set.jsonl"], "would overwrite"),
        (["set.jsonl", "--predictions-out", "absent/found.jsonl"], "cannot write"),
    ],
)
def test_a_failure_is_one_line(run, tmp_path, arguments, cause):
    (tmp_path / "bad.jsonl").write_text(row("fine") + '{"text": "hunter2')
    (tmp_path / "empty.jsonl").write_text("\n")
    if "huge.jsonl" in arguments:
        (tmp_path / "huge.jsonl").write_text(row("a@b.org", email="a@b.org") + row("hunter2 " * 1_100_000))
    before = (tmp_path / "set.jsonl").read_bytes()
    output = run(*arguments, code=1)
    [line] = output.err.splitlines()
    assert cause in line and "hunter2" not in line
    assert (output.out, (tmp_path / "set.jsonl").read_bytes()) == ("", before)


@pytest.mark.parametrize("arguments", [[], ["x", "--map", "PER"], ["x", "--kinds", "E-mail"]])
def test_wrong_usage(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
