"""pii-eval with the flags of `opf eval`, on a stand-in whose answers are known."""

import hashlib
import json

import numpy as np
import pytest

from pii_trainer.evaluation.cli import main
from pii_trainer.evaluation.opf.tagging import path_of, tag_names, tagged
from pii_worker.model.tags import BIAS_NAMES, bioes_labels, parse_tags
from pii_worker.model.tokens import Tokens
from pii_worker.text.spans import Span


def row(text, **values):
    spans = {label: [[text.index(value), text.index(value) + len(value)]] for label, value in values.items()}
    return {"text": text, "spans": spans}


# The stand-in finds Alice and Zed as people, and hunter as a secret.
ROWS = [
    row("word Alice and", private_person="Alice"),
    row("word Zed and word", private_person="Zed and"),
    row("word hunter", private_email="hunter"),
    row("word Alice"),
]


@pytest.fixture
def run(standin, tmp_path, monkeypatch, capsys):
    """Score `rows`, and give the metrics file, with stdout and stderr as two more keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPF_CHECKPOINT", str(standin("openai") / "astrlink-model.json"))

    def score(*arguments, rows=ROWS, code=0):
        (tmp_path / "set.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
        try:
            status = main(["set.jsonl", "--metrics-out", "out/metrics.json", *map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert status == code, err
        written = {} if code else json.loads((tmp_path / "out/metrics.json").read_text())
        return written | {"out": out, "err": err}

    return score


def predictions(tmp_path):
    return [json.loads(line) for line in (tmp_path / "found.jsonl").read_text().splitlines()]


def test_typed_spans_must_lie_inside_one_of_their_label(run):
    result = run()
    metrics = result["metrics"]
    precision, recall = 2 / 4, 1 / 3
    assert [
        metrics[f"detection.span.{name}"] for name in ("precision", "recall", "f1", "f2")
    ] == pytest.approx([precision, recall, 0.4, 5 * precision * recall / (4 * precision + recall)])
    assert metrics["by_class.private_person.span.precision"] == pytest.approx(2 / 3)
    assert metrics["by_class.private_email.span.recall"] == metrics["by_class.secret.span.precision"] == 0
    assert not {"by_class.private_email.span.precision", "by_class.private_email.span.f1"} & metrics.keys()
    assert (metrics["n_examples"], metrics["n_tokens"]) == (4, 11)
    assert [metrics[f"detection.{name}"] for name in ("precision", "recall")] == [3 / 4, 3 / 4]
    assert metrics["token_accuracy"] == pytest.approx(7 / 11)
    assert (
        metrics["by_class.S-private_person.loss"] < metrics["loss"] < metrics["by_class.S-private_email.loss"]
    )
    assert "detection.span.f1: 0.4000" in result["out"] and "by_class" not in result["out"]


def test_the_files_have_opfs_keys(run, tmp_path):
    result = run("--timings-out", "timings.json", "--predictions-out", "found.jsonl")
    rates = [f"{name}tokens{end}" for name in ("", "window_", "padded_window_") for end in ("", "_per_s")]
    assert result["summary"].keys() == {
        "examples",
        "windows",
        "elapsed_s",
        "eval_mode",
        "loss",
        "token_accuracy",
        *rates,
    }
    assert " ".join(result["config"]) == (
        "attention_impl category_version checkpoint dataset dataset_variant decode_mode device encoding "
        "resolved_n_ctx viterbi_calibration_path"
    )
    assert (result["config"]["category_version"], result["args"]["eval_mode"]) == ("v2", "typed")
    assert json.loads((tmp_path / "timings.json").read_text())["schema_version"] == "opf.eval.timings.v1"
    hashed = '{"index": 1, "spans": {"private_person": [[5, 12]]}, "text": "word Zed and word"}'
    assert predictions(tmp_path)[1] == {
        "example_id": hashlib.sha256(hashed.encode()).hexdigest(),
        "text": "word Zed and word",
        "predicted_spans": {"private_person: Zed": [[5, 8]]},
    }


def test_predictions_have_opfs_keys_with_no_flag_of_its_own(run, standin, tmp_path):
    run("--predictions-out", "found.jsonl")
    theirs = predictions(tmp_path)[0]
    assert main(["set.jsonl", "--manifest", str(standin("openai")), "--predictions-out", "found.jsonl"]) == 0
    assert predictions(tmp_path)[0].items() > theirs.items()


def test_untyped_ignores_labels_and_gives_the_recall_of_each(run):
    rows = [row("word hunter and Zed word", given_name="hunter", firm="Zed word")]
    assert "no class for the label `firm`; use --eval-mode untyped" in run(rows=rows, code=1)["err"]
    result = run("--eval-mode", "untyped", "--per-class", rows=rows)
    recall = {key[26:]: value for key, value in result["metrics"].items() if key.startswith("ground_truth")}
    assert (
        recall["recall.given_name"],
        recall["recalled_chars.firm"],
        recall["ground_truth_chars.firm"],
    ) == (1, 3, 8)
    assert [result["metrics"][f"detection.span.{name}"] for name in ("precision", "recall")] == [1, 0.5]
    assert "loss" in result["metrics"] and "loss" not in result["out"] and "by_class" not in result["out"]
    mapped = run("--map", "given_name=secret", "--map", "firm=ignore", rows=rows)
    assert mapped["metrics"]["detection.span.recall"] == 1


def test_true_spans_grow_to_whole_tokens(run):
    assert run(rows=[row("word Alice", private_person="lic")])["metrics"]["detection.span.precision"] == 1


def test_decoding_and_trimming(run, tmp_path):
    biases = {f"transition_bias_{name}": -100 * (name == "background_to_start") for name in BIAS_NAMES}
    (tmp_path / "never.json").write_text(json.dumps({"operating_points": {"default": {"biases": biases}}}))
    never = ["--viterbi-calibration-path", "never.json"]
    assert run(*never, rows=ROWS[:1])["metrics"]["detection.span.recall"] == 0
    assert run(*never, "--decode-mode", "argmax", rows=ROWS[:1])["metrics"]["detection.span.recall"] == 1
    run("--no-trim-whitespace", "--predictions-out", "found.jsonl")
    assert predictions(tmp_path)[0]["predicted_spans"] == {"private_person:  Alice": [[4, 10]]}


def test_windows_do_not_overlap_and_may_be_longer_than_the_models(run):
    rows = [row("word " * 99 + "Alice", private_person="Alice")]
    for n_ctx, windows in ((7, 15), (5000, 1)):
        result = run("--n-ctx", n_ctx, "--window-batch-size", 2, rows=rows)
        assert (result["summary"]["windows"], result["summary"]["window_tokens"]) == (windows, 100)
        assert (result["config"]["resolved_n_ctx"], result["metrics"]["detection.span.f1"]) == (n_ctx, 1)


def test_choosing_texts(run):
    rows = [
        row("é Alice"),
        row(""),
        row("user: word Alice\n\nassistant: Zed", private_person="Alice\n\nassistant: Zed"),
    ]
    assert run("--skip-non-ascii-examples", "--max-examples", 1, rows=rows)["metrics"] == {
        "n_examples": 1,
        "n_tokens": 0,
    }
    metrics = run("--dataset-variant", "message", rows=rows[2:])["metrics"]
    assert metrics["n_examples"] == 2 and "detection.span.recall" not in metrics


def test_what_is_printed(run, tmp_path):
    result = run(
        "--per-class", "--label-counts", "--progress-every", 2, "--preview", "--preview-max-tokens", 2
    )
    lines = [" ".join(line.split()) for line in result["out"].splitlines()]
    assert "by_class.private_person.span.recall: 0.5000" in lines
    assert "label_counts.S-private_person: 1 true, 3 predicted" in lines
    assert lines[3:5] == ["1 ' Alice' true S-private_person predicted S-private_person", "n_examples: 4"]
    assert result["err"] == "progress: 2 of 4 examples\nprogress: 4 of 4 examples\n"
    assert json.loads(run("--json")["out"])["kinds"]["private_person"]["exact"]["found"] == 1


def test_the_best_tags_of_each_token(run, tmp_path):
    flags = ["--predictions-out", "found.jsonl", "--predictions-token-logprobs-topk", 2]
    run(*flags)
    chosen = predictions(tmp_path)[2]["example_id"]
    run(
        *flags,
        "--predictions-token-logprobs-example-id",
        chosen,
        "--predictions-token-logprobs-max-tokens",
        2,
    )
    ((_, token),) = filter(None, (one.get("token_logprobs_topk") for one in predictions(tmp_path)))
    assert (token["token_idx"], token["gold_label"], token["pred_label_id"]) == (1, "S-private_email", 32)
    first, second = token["topk_logprobs"]
    assert first["label"].endswith("-secret") and 0 > first["logprob"] > second["logprob"]


@pytest.mark.parametrize("family", ["hf", "guard", "pplx"])
def test_other_models_are_scored_under_the_datas_labels(run, standin, family):
    rows = [row("word Alice and hunter", private_person="Alice", secret="hunter")]
    metrics = run("--manifest", standin(family), "--span-metrics-space", "token", rows=rows)["metrics"]
    assert metrics["by_class.secret.span.f1"] == metrics["detection.span.f1"] == 1
    assert (
        "--n-ctx cannot apply" in run("--manifest", standin(family), "--n-ctx", 99, rows=rows, code=1)["err"]
    )


def test_a_policy_scores_the_whole_detector(run, standin, tmp_path):
    (tmp_path / "rules.toml").write_text("model = false")
    rows = [row("Alice at ada@fastmail.com", private_email="ada@fastmail.com", private_person="Alice")]
    metrics = run("--policy", "rules.toml", "--manifest", standin("openai"), rows=rows)["metrics"]
    assert (metrics["by_class.private_email.span.f1"], metrics["detection.span.recall"]) == (1, 0.5)
    assert "loss" not in metrics


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("--moe-triton", 2, "--moe-triton cannot apply: it is a kernel for PyTorch"),
        ("--experts-per-token 2", 2, "cannot apply"),
        ("--preprocess-workers 4", 2, "in one process"),
        ("--predictions-token-logprobs-topk 2", 2, "needs --predictions-out"),
        ("--preview-max-chars 2", 2, "needs --preview"),
        ("--policy p.toml --decode-mode argmax", 2, "for the model alone"),
        ("--kinds email", 2, "--kinds does not go"),
        ("--checkpoint a --manifest b", 2, "not both"),
        ("--checkpoint absent", 1, "no checkpoint at absent"),
        ("--device abacus", 1, "no device"),
        ("--preview --preview-example-id 7", 1, "has that id"),
        ("--timings-out set.jsonl", 1, "would overwrite the input"),
        ("--timings-out out/metrics.json", 1, "different files"),
    ],
)
def test_refusals(run, arguments, code, cause):
    assert cause in run(*arguments.split(), code=code)["err"]


def test_a_token_goes_to_the_span_that_it_overlaps_most():
    tags = parse_tags(bioes_labels(["a", "b"]), "bioes")
    tokens = Tokens(np.arange(4), np.arange(0, 16, 4), np.arange(4, 20, 4))
    spans = [Span(1, 5, "a"), Span(2, 16, "b"), Span(5, 10, "b"), Span(10, 13, "a")]
    assert [tag_names(tags)[tag] for tag in path_of(spans, tokens, tags)] == ["S-a", "B-b", "E-b", "S-a"]


@pytest.mark.parametrize(("discard", "kept"), [(False, 3), (True, 2)])
def test_spans_of_one_label_that_share_a_character_can_be_discarded(discard, kept):
    tags = parse_tags(bioes_labels(["a", "b"]), "bioes")
    one_character = Tokens(np.arange(3), np.zeros(3, int), np.ones(3, int))
    found = tagged("密", one_character, np.array([4, 4, 8]), tags, trim=True, discard=discard)
    assert len(found.characters) == kept
