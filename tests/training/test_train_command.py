import json
from random import Random

import pytest

from pii_trainer.training.cli import main
from pii_trainer.training.report import installed
from pii_worker import Detector, Policy


@pytest.fixture
def arguments(tmp_path):
    """Texts in which every run of digits is a ticket."""
    rng, rows = Random(0), []
    for _ in range(60):
        before, value = rng.choice(["see ", "is it ", "", "we closed "]), str(rng.randrange(100, 99999))
        spans = {"ticket": [[len(before), len(before + value)]]}
        rows.append({"text": before + value + rng.choice([" now", " or not", ""]), "spans": spans})
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "labels.json").write_text('{"span_class_names": ["O", "ticket"]}')
    return [str(tmp_path / "data.jsonl"), "--label-space-json", str(tmp_path / "labels.json")]


def found(folder, text):
    with installed(folder) as manifest:
        spans = Detector(manifest, policy=Policy(rules=False)).detect(text)
    return [(text[span.start : span.end], span.label) for span in spans]


@pytest.mark.parametrize(
    "wrong", [["--epochs", "0"], ["--learning-rate", "nan"], ["--validation-split", "1"], ["--kinds", "A b"]]
)
def test_wrong_usage(arguments, tmp_path, wrong):
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, "--output-dir", str(tmp_path / "out"), *wrong])


@pytest.mark.parametrize("extra", [[], ["--resume"]])
def test_a_folder_with_other_files_is_left_alone(arguments, tmp_path, capsys, extra):
    assert main([*arguments, "--output-dir", str(tmp_path), *extra]) == 1
    assert "is not empty" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.jsonl", "labels.json"]


@pytest.mark.extras
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [(["--device", "abacus"], "cannot use the device"), (["--base", "./a/b"], "no folder")],
)
def test_bad_arguments_fail_before_anything_is_written(arguments, tmp_path, capsys, wrong, cause):
    pytest.importorskip("torch")
    assert main([*arguments, "--output-dir", str(tmp_path / "out"), *wrong]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.extras
@pytest.mark.parametrize("model_type", ["bert", "distilbert"])
def test_any_encoder_learns_a_new_label(arguments, checkpoint, tmp_path, model_type):
    base = checkpoint(model_type, head=False)
    quick = ["--learning-rate", "5e-3", "--batch-tokens", "128"]
    assert main([*arguments, "--base", str(base), "--output-dir", str(tmp_path / "out"), *quick]) == 0
    assert found(tmp_path / "out", "see 4711 now") == [("4711", "ticket")]


@pytest.mark.extras
def test_the_built_in_model_learns_a_label_and_keeps_its_own(arguments, tmp_path):
    pytest.importorskip("torch")
    quick = ["--epochs", "4", "--batch-tokens", "128", "--replay", "8", "--learning-rate", "2e-4"]
    assert main([*arguments, "--output-dir", str(tmp_path / "out"), *quick]) == 0
    assert found(tmp_path / "out", "we closed 4711 now") == [("4711", "ticket")]
    assert found(tmp_path / "out", "Please ask Maria Lindqvist.") == [("Maria Lindqvist", "private_person")]


@pytest.mark.extras
def test_a_resumed_run_ends_as_an_unbroken_one_does(arguments, checkpoint, tmp_path, monkeypatch, capsys):
    common = [*arguments, "--base", str(checkpoint()), "--epochs", "3", "--output-dir"]
    assert main([*common, str(tmp_path / "whole")]) == 0

    def interrupt(*_):
        raise KeyboardInterrupt

    broken = [*common, str(tmp_path / "broken")]
    with monkeypatch.context() as patch:
        patch.setattr("pii_trainer.training.loop.SAVE_EVERY_SECONDS", 0)
        patch.setattr("pii_trainer.training.run.mean_loss", interrupt)
        assert main(broken) == 130
    capsys.readouterr()
    assert main(broken) == 1
    assert "add --resume" in capsys.readouterr().err
    assert main([*broken, "--resume", "--seed", "1"]) == 1
    assert "other settings" in capsys.readouterr().err
    assert main([*broken, "--resume"]) == 0
    assert "epoch 1 of" not in capsys.readouterr().err
    assert (tmp_path / "broken/SHA256SUMS").read_text() == (tmp_path / "whole/SHA256SUMS").read_text()
