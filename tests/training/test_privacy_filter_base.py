import json

import pytest

import tiny_privacy_filter
from pii_trainer.training.cli import main
from pii_trainer.training.report import installed
from pii_worker import Detector, Policy
from pii_worker.opf import OPF

pytestmark = pytest.mark.extras
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from safetensors.torch import load_file  # noqa: E402

from pii_trainer.training.families import open_base  # noqa: E402


@pytest.fixture
def arguments(tmp_path):
    """Texts in which a run of digits is a ticket, and `hunter` is a secret."""
    rows = []
    for number in range(40):
        before, value = ["see ", "is it ", "we closed "][number % 3], str(1000 + 211 * number)
        text = f"{before}{value} and hunter now"
        spans = {
            label: [[text.index(part), text.index(part) + len(part)]]
            for label, part in (("employee_id", value), ("secret", "hunter"))
        }
        rows.append({"text": text, "spans": spans})
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "labels.json").write_text('{"span_class_names": ["O", "employee_id"]}')
    return [str(tmp_path / "data.jsonl"), "--label-space-json", str(tmp_path / "labels.json")]


@pytest.mark.parametrize("layout", ["transformers", "opf"])
def test_logits_and_gradients_are_those_of_transformers(tmp_path, layout):
    reference = transformers.AutoModelForTokenClassification.from_pretrained(
        tiny_privacy_filter.build(tmp_path / "reference"), dtype=torch.float32
    )
    ours = open_base(str(tiny_privacy_filter.build(tmp_path / "base", layout)))[0].model
    torch.manual_seed(0)
    ids, mask = torch.randint(1, 300, (2, 60)), torch.arange(60) < torch.tensor([[60], [35]])
    logits = [
        model.eval()(input_ids=ids, attention_mask=mask.long()).logits[mask] for model in (ours, reference)
    ]
    torch.testing.assert_close(*logits, atol=1e-3, rtol=1e-3)
    for rows in logits:
        rows.square().mean().backward()
    first = [model.model.layers[0] for model in (ours, reference)]
    torch.testing.assert_close(*(layer.self_attn.q_proj.weight.grad for layer in first), atol=1e-3, rtol=1e-3)
    assert first[0].mlp.experts.down_proj.dtype == torch.bfloat16
    assert first[0].mlp.experts.down_proj.grad is None


def test_it_learns_a_new_label_and_installs_as_it_is(arguments, tmp_path):
    base, out = tiny_privacy_filter.build(tmp_path / "base", "opf"), tmp_path / "out"
    quick = ["--learning-rate", "2e-2", "--epochs", "12", "--batch-tokens", "128", "--replay", "0"]
    kinds = [
        "--kinds",
        "employee_id,common_secret,email,phone,account,url,private_address,private_date,private_person",
    ]
    assert main([*arguments, "--base", str(base), "--output-dir", str(out), *quick, *kinds]) == 0
    text = "see 4711 and hunter now"
    with installed(out) as manifest:
        spans = Detector(manifest, policy=Policy(rules=False)).detect(text)
        assert OPF(model=manifest).redact(text).redacted_text == "see <EMPLOYEE_ID> and <SECRET> now"
    assert [span.label for span in spans] == ["employee_id", "common_secret"]
    experts = load_file(out / "model.safetensors")["model.layers.1.mlp.experts.down_proj"]
    assert experts.equal(load_file(base / "model.safetensors")["block.1.mlp.out.weight"])
    assert open_base(str(out))[0].kinds[-2:] == ("common_secret", "employee_id")


def test_a_resumed_run_ends_as_an_unbroken_one_does(arguments, tmp_path, monkeypatch, capsys):
    base = tiny_privacy_filter.build(tmp_path / "base")
    common = [*arguments, "--base", str(base), "--epochs", "2", "--replay", "2", "--output-dir"]
    monkeypatch.setattr("pii_trainer.training.run.validation_lines", lambda *_: [])
    assert main([*common, str(tmp_path / "whole")]) == 0

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("pii_trainer.training.loop.SAVE_EVERY_SECONDS", 0)
        patch.setattr("pii_trainer.training.run.mean_loss", interrupt)
        assert main([*common, str(tmp_path / "broken")]) == 130
    capsys.readouterr()
    assert main([*common, str(tmp_path / "broken"), "--resume"]) == 0
    assert "epoch 1 of" not in capsys.readouterr().err
    assert (tmp_path / "broken/SHA256SUMS").read_text() == (tmp_path / "whole/SHA256SUMS").read_text()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"edit": lambda tensors: tensors.pop("model.norm.weight")}, "lacks model.norm.weight"),
        ({"config": {"intermediate_size": 16}}, "lacks the shape"),
        ({"classes": ("email", "private_email")}, "are one kind"),
    ],
)
def test_a_bad_base_fails_before_anything_is_written(arguments, tmp_path, capsys, damage, cause):
    base = tiny_privacy_filter.build(tmp_path / "base", **damage)
    assert main([*arguments, "--base", str(base), "--output-dir", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_installed_graph_is_refused_as_a_base(arguments, standin, tmp_path, capsys):
    assert main([*arguments, "--base", str(standin("openai")), "--output-dir", str(tmp_path / "out")]) == 1
    assert "--base privacy-filter" in capsys.readouterr().err
