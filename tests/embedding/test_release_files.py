"""Every later release must open what an earlier one wrote. Never regenerate tests/fixtures/release-*."""

import json
import shutil
from pathlib import Path

import pytest

from hosts import Host
from pii_installer.cli import main as pii_install
from pii_worker import Detector, Policy
from pii_worker.commands.redact import main as pii_redact

RELEASES = sorted((Path(__file__).resolve().parents[1] / "fixtures").glob("release-*[0-9]"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def files(request, tmp_path, monkeypatch):
    """A copy of one release's files, with its own place written where the originals say $HERE."""
    folder = shutil.copytree(request.param, tmp_path / "release")
    for path in folder.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"$HERE", json.dumps(folder.as_posix())[1:-1].encode()))
    monkeypatch.setenv("PII_WORKER_HOME", str(folder / "store"))
    monkeypatch.chdir(folder)
    return folder


def test_the_first_release_is_among_them():
    assert RELEASES[0].name == "release-0.1"


def test_the_store_can_be_listed_verified_and_emptied(files, capsys):
    (installation,) = (files / "store" / "installations").iterdir()
    assert pii_install(["--list", "--json"]) == 0
    assert [one["installation_id"] for one in json.loads(capsys.readouterr().out)] == [installation.name]
    assert pii_install(["--verify"]) == 0
    assert capsys.readouterr().out.split()[-1] == "ok"
    assert pii_install(["--remove", installation.name]) == 0
    assert not installation.exists()


def test_each_manifest_runs_with_its_mapping(files):
    def labels(manifest):
        return [span.label for span in Detector(manifest).detect("Alice is in Berlin")]

    assert labels(files / "run.json") == ["private_person", "city"]
    kept = sorted(map(labels, (files / "store" / "manifests").iterdir()))
    assert kept == [["private_person"], ["private_person", "city"]]


def test_the_installation_runs_for_astrlink(files):
    (installation,) = (files / "store" / "installations").iterdir()
    with Host("--model-dir", installation) as host:
        assert host.receive()["ready"]
        host.send({"version": 1, "id": 1, "texts": [{"id": 0, "text": "Alice"}]})
        assert [span["label"] for span in host.receive()["spans"]] == ["private_person"]


def test_the_policy_means_the_same_in_both_formats(files):
    assert Policy.load(files / "policy.json") == Policy.load(files / "policy.toml")


@pytest.mark.parametrize(
    ("style", "options"), [("numbered", []), ("hash", ["--style", "hash", "--key-file", "key.txt"])]
)
def test_a_vault_restores_and_the_same_text_gets_the_same_placeholders(files, style, options):
    vault = ["--vault", f"{style}-vault.json"]
    assert pii_redact([*vault, "--restore", "-f", f"{style}.txt", "-o", "restored.txt"]) == 0
    assert (files / "restored.txt").read_bytes() == (files / "text.txt").read_bytes()

    model = ["--manifest", "run.json", "--policy", "policy.toml"]
    for vault_options, output in ((vault, "again.txt"), (["--vault", "new.json"], "afresh.txt")):
        assert pii_redact([*vault_options, *model, *options, "-f", "text.txt", "-o", output]) == 0
        assert (files / output).read_bytes() == (files / f"{style}.txt").read_bytes()
