"""Lists and vaults over their limits are refused, and a vault can still restore."""

import json

import pytest

from pii_worker import Detector, LimitError, Policy, PolicyError, Vault, limits
from pii_worker.commands.redact import main
from pii_worker.text import literals


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name in ("LIST", "VAULT"):
        monkeypatch.setattr(limits, f"MAX_{name}_VALUES", 3)
        monkeypatch.setattr(limits, f"MAX_{name}_CHARACTERS", 20)


@pytest.mark.parametrize(
    ("values", "limit"), [(["a1", "b2", "c3", "d4"], "values"), (["a" * 21], "characters")]
)
def test_a_request_over_a_limit_is_refused(values, limit):
    detector = Detector(policy={"model": False})
    vault = {f"<ACCOUNT_{number}>": value for number, value in enumerate(values)}
    with pytest.raises(LimitError) as listed:
        detector.detect("a", policy={"deny": {"code": values[1:]}, "allow": values[:1]})
    with pytest.raises(LimitError) as stored:
        detector.redact("a", vault=vault)
    assert (listed.value.limit, stored.value.limit) == (f"list_{limit}", f"vault_{limit}")
    assert Vault(vault).restore("<ACCOUNT_0>") == values[0]


def test_files_over_a_limit_are_named(tmp_path, capsys):
    policy, vault = tmp_path / "p.json", tmp_path / "v.json"
    policy.write_text(json.dumps({"deny": {"code": ["a" * 21]}}))
    with pytest.raises(PolicyError, match=r"p\.json is too large: .* 20 characters"):
        Policy.load(policy)
    policy.write_text('{"model": false}')
    vault.write_text(json.dumps({"<ACCOUNT_1>": "a" * 21}))
    assert main(["text", "--vault", str(vault), "--policy", str(policy)]) == 1
    assert "start a new vault" in capsys.readouterr().err
    assert main(["<ACCOUNT_1>", "--vault", str(vault), "--restore"]) == 0
    assert capsys.readouterr().out == "a" * 21 + "\n"


def test_a_list_that_needs_several_automata_is_found_whole(monkeypatch):
    monkeypatch.setattr(literals, "_MOST_IN_GROUP", 4)
    values = [f"v{number}" for number in range(30)]
    finder = literals.Finder(values[:11])
    for value in values[11:]:
        finder.add([value])
    text = " ".join(values)
    assert [text[start:end] for start, end in finder.find(text)] == values
