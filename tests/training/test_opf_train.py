"""pii-train with the flags of `opf train`, and from a base that has the extra kinds."""

import json

import pytest

import tiny_privacy_filter
from pii_manifests import EXTRA_KINDS, KINDS, documents
from pii_trainer.evaluation.cli import main as evaluate
from pii_trainer.training.cli import main
from pii_trainer.training.report import install_into
from pii_worker import Detector, Policy

SUMMARY_KEYS = """
schema_version generated_at_unix base_checkpoint output_checkpoint_dir encoding resolved_n_ctx device
serialized_param_dtype elapsed_s artifacts checkpoint_category_version resolved_category_version
label_space_source label_space_json_path num_output_labels span_class_names output_head_reinitialized
output_head_rows_copied output_head_rows_copied_exact output_head_rows_copied_fallback train_dataset
validation_dataset train_dataset_variant validation_dataset_variant validation_split num_train_examples
num_validation_examples num_train_windows num_validation_windows epochs batch_size grad_accum_steps
learning_rate weight_decay max_grad_norm best_epoch best_metric_name best_metric epoch_metrics
"""


def rows(label, count=20):
    texts = [f"see {1000 + 211 * number} now" for number in range(count)]
    return "\n".join(json.dumps({"text": text, "spans": {label: [[4, 8]]}}) for text in texts)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPF_CHECKPOINT", raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "data.jsonl").write_text(rows("secret"))
    return tmp_path


@pytest.fixture
def train(folder, monkeypatch):
    """Trains a tiny Privacy Filter into `out`, and gives the summary."""
    pytest.importorskip("torch")
    monkeypatch.setenv("OPF_CHECKPOINT", str(tiny_privacy_filter.build(folder / "base", "opf")))
    monkeypatch.setattr("pii_trainer.training.run.validation_lines", lambda *_: [])

    def run(*arguments, out="out"):
        assert main(["data.jsonl", "--output-dir", out, "--overwrite-output", *map(str, arguments)]) == 0
        return json.loads((folder / out / "finetune_summary.json").read_text())

    return run


def weights(folder="out"):
    from safetensors.torch import load_file

    return load_file(f"{folder}/model.safetensors")


@pytest.mark.extras
def test_the_defaults_and_the_files_are_opfs(train, folder):
    summary = train()
    assert summary.keys() >= set(SUMMARY_KEYS.split())
    assert [summary[key] for key in ("epochs", "batch_size", "learning_rate")] == [1, 4, 1e-5]
    assert (summary["num_train_windows"], summary["num_validation_examples"]) == (18, 2)
    assert (summary["epoch_metrics"][0]["optimizer_steps"], summary["resolved_category_version"]) == (5, "v2")
    assert {str(tensor.dtype) for tensor in weights().values()} == {"torch.bfloat16"}
    assert "--checkpoint" in (folder / "out/USAGE.txt").read_text()


@pytest.mark.extras
def test_a_label_space_replaces_the_classes_and_the_result_can_be_scored(train, folder):
    (folder / "data.jsonl").write_text(rows("ticket"))
    (folder / "space.json").write_text('{"category_version": "My_v1", "span_class_names": ["ticket", "O"]}')
    summary = train("--label-space-json", "space.json", "--epochs", 12, "--learning-rate", 2e-2)
    config = json.loads((folder / "out/config.json").read_text())
    assert (config["span_class_names"], config["num_labels"]) == (["O", "ticket"], 5)
    assert config["category_version"] == "my_v1"
    assert [summary[f"output_head_rows_copied{part}"] for part in ("", "_exact", "_fallback")] == [5, 1, 4]
    assert evaluate(["data.jsonl", "--checkpoint", "out", "--metrics-out", "metrics.json"]) == 0
    assert json.loads((folder / "metrics.json").read_text())["metrics"]["by_class.ticket.span.f1"] > 0.9


@pytest.mark.extras
def test_the_counts_follow_the_flags(train):
    limits = ["--max-train-examples", 7, "--validation-split", 0.25, "--max-validation-examples", 3]
    summary = train(*limits, "--n-ctx", 4, "--batch-size", 2, "--grad-accum-steps", 3)
    (epoch,) = summary["epoch_metrics"]
    assert (summary["num_train_examples"], summary["num_validation_examples"]) == (7, 3)
    assert summary["num_train_windows"] >= epoch["train_tokens"] / 4 > 7
    assert epoch["train_batches"] == -(-summary["num_train_windows"] // 2)
    assert epoch["optimizer_steps"] == -(-epoch["train_batches"] // 3)


@pytest.mark.extras
def test_each_setting_changes_the_weights_as_it_should(train):
    def head(*arguments):
        train("--output-param-dtype", "fp32", "--learning-rate", 1e-2, *arguments)
        return weights()["score.weight"]

    usual = head()
    assert head().equal(usual)
    assert head("--batch-size", 2, "--grad-accum-steps", 2).allclose(usual, atol=1e-3)
    assert head("--weight-decay", 5).norm() < 0.7 * usual.norm()
    for other in (["--shuffle-seed", 1], ["--batch-size", 2], ["--max-grad-norm", 0]):
        assert not head(*other).allclose(usual, atol=1e-3)


@pytest.mark.extras
def test_the_best_epoch_is_kept_even_across_a_resume(train, folder, monkeypatch):
    (folder / "contrary.jsonl").write_text(rows("private_date", 3))
    common = ["--validation-dataset", "contrary.jsonl", "--learning-rate", 1e-2]
    summary = train(*common, "--epochs", 6)
    losses = [epoch["validation_loss"] for epoch in summary["epoch_metrics"]]
    assert summary["best_metric"] == losses[summary["best_epoch"] - 1] == min(losses) < losses[-1]
    train(*common, "--epochs", summary["best_epoch"], out="short")
    assert weights()["score.weight"].equal(weights("short")["score.weight"])

    def interrupt(line):
        if line.startswith("epoch 5"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("pii_trainer.training.loop.SAVE_EVERY_SECONDS", 0)
        patch.setattr("pii_trainer.training.run._say", interrupt)
        assert (
            main(
                [
                    "data.jsonl",
                    "--output-dir",
                    "short",
                    "--overwrite-output",
                    "--epochs",
                    "6",
                    *map(str, common),
                ]
            )
            == 130
        )
    assert weights("short"), "the earlier model stays until the new one is whole"
    resumed = train(*common, "--epochs", 6, "--resume", out="short")
    assert [epoch["validation_loss"] for epoch in resumed["epoch_metrics"]] == losses
    assert weights()["score.weight"].equal(weights("short")["score.weight"])


@pytest.mark.extras
def test_overwriting_removes_the_earlier_model_and_nothing_else(train, checkpoint, folder):
    assert train("--base", checkpoint(), "--epochs", 1)["artifacts"]["model_safetensors"]
    (folder / "out/notes.txt").write_text("mine")
    train()
    left = {path.name for path in (folder / "out").iterdir()}
    assert "notes.txt" in left and not left & {"model_int8.onnx", "astrlink-model.json", "unfinished"}


@pytest.mark.extras
def test_a_window_that_the_base_cannot_read_is_refused(checkpoint, capsys):
    assert main(["data.jsonl", "--output-dir", "out", "--base", str(checkpoint()), "--n-ctx", "4096"]) == 1
    assert "--n-ctx cannot apply: this base reads from 3 to 66" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--checkpoint", "acme/absent"], "no checkpoint at acme/absent"),
        (["--output-dir", ".", "--overwrite-output"], "other.onnx is part of another model"),
    ],
)
def test_failures(folder, capsys, arguments, cause):
    (folder / "other.onnx").touch()
    assert main(["data.jsonl", "--output-dir", "out", *arguments]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "wrong",
    [
        "--base builtin --checkpoint x",
        "--batch-size 2 --batch-tokens 9",
        "--seed 0 --shuffle-seed 1",
        "--validation-dataset-variant message",
        "--summary-name config.json",
        "--summary-name ../summary.json",
        "--weight-decay -1",
        "--max-grad-norm nan",
    ],
)
def test_wrong_usage(wrong):
    with pytest.raises(SystemExit, match="2"):
        main(["data.jsonl", "--output-dir", "out", *wrong.split()])


@pytest.fixture
def with_extra_kinds(checkpoint, folder):
    """A base as the recipe writes it, to which every token is an organisation."""
    from pii_trainer.training.base import load_base, set_kinds
    from pii_trainer.training.package import tags_of, write_package

    base = load_base(str(checkpoint()))
    set_kinds(base, [*KINDS, *EXTRA_KINDS])
    base.model.classifier.bias.data[tags_of(base.model).index("S-organization")] = 6
    write_package(
        base.model, base.tokenizer, folder / "package", name="x", window=48, min_score={}, notices={}
    )
    return install_into(folder / "package", folder / "installed").parent


@pytest.mark.extras
def test_extra_kinds_are_kept_and_stay_off(with_extra_kinds, folder):
    (folder / "clean.jsonl").write_text('{"text": "all is well"}\n' * 20)
    common = ["--epochs", "2", "--replay", "4", "--learning-rate", "1e-2", "--output-param-dtype", "fp32"]
    assert main(["clean.jsonl", "--base", str(with_extra_kinds), "--output-dir", "out", *common]) == 0
    assert main(["clean.jsonl", "--base", "out", "--output-dir", "again", *common]) == 0
    manifest = install_into(folder / "again", folder / "app")
    assert Detector(manifest, policy=Policy(rules=False)).detect("all is well") == []
    asked = Detector(manifest, policy=Policy(rules=False, extra_kinds=["organization"])).detect("all is well")
    assert {span.label for span in asked} == {"organization"}
    for_astrlink = documents.read(folder / "app/astrlink-model.json")
    assert (for_astrlink.label_mapping["organization"], for_astrlink.window) == (None, 48)


@pytest.mark.extras
def test_an_extra_kind_that_the_data_labels_is_the_users_own(with_extra_kinds, folder):
    (folder / "firms.jsonl").write_text(rows("organization"))
    quick = ["--epochs", "1", "--replay", "0"]
    assert main(["firms.jsonl", "--base", str(with_extra_kinds), "--output-dir", "out", *quick]) == 0
    assert main(["data.jsonl", "--base", "out", "--output-dir", "again", *quick]) == 0
    kinds = Detector(install_into(folder / "again", folder / "app")).kinds
    assert "organization" in kinds and "location" not in kinds
