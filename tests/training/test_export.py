import numpy as np
import onnxruntime
import pytest

from pii_installer import export
from pii_installer.export import bert
from pii_manifests import ModelError, PiiError


def run(folder, ids, mask):
    session = onnxruntime.InferenceSession(folder / export.GRAPH)
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    return session.run(["logits"], {item.name: feeds[item.name] for item in session.get_inputs()})[0]


def padded_batch():
    mask = (np.arange(21) < np.array([[21], [9], [3]])).astype(np.int64)
    return np.random.default_rng(0).integers(4, 180, mask.shape) * mask, mask


@pytest.mark.extras
@pytest.mark.parametrize("model_type", ["bert", "roberta", "distilbert", "electra"])
def test_the_graph_agrees_with_the_checkpoint(checkpoint, tmp_path, model_type):
    import torch

    source = checkpoint(model_type)
    export.export_int8(source, tmp_path)
    ids, mask = padded_batch()
    model, _ = export.load_classifier(source)
    exact = model(input_ids=torch.tensor(ids), attention_mask=torch.tensor(mask)).logits.detach().numpy()
    error = (run(tmp_path, ids, mask) - exact)[mask == 1]
    assert np.linalg.norm(error) < 0.05 * np.linalg.norm(exact[mask == 1])
    assert str(source) not in (tmp_path / export.CONFIG).read_text()


@pytest.mark.extras
def test_a_row_does_not_depend_on_its_batch(checkpoint, tmp_path):
    export.export_int8(checkpoint(), tmp_path)
    ids, mask = padded_batch()
    alone = run(tmp_path, ids[1:2, :9], mask[1:2, :9])
    np.testing.assert_allclose(run(tmp_path, ids, mask)[1:2, :9], alone, atol=1e-4)


@pytest.mark.extras
def test_weights_are_read_back_from_the_graph(checkpoint, tmp_path):
    source = checkpoint()
    export.export_int8(source, tmp_path)
    original = export.load_classifier(source)[0].state_dict()
    recovered = bert.read_weights(tmp_path / export.GRAPH)
    assert recovered.keys() == original.keys()
    for name, value in original.items():
        np.testing.assert_allclose(recovered[name], value, atol=float(value.abs().max()) / 120)


@pytest.mark.extras
def test_an_encoder_without_a_trained_head_is_refused(checkpoint, tmp_path):
    with pytest.raises(ModelError, match="not a trained token classifier"):
        export.export_int8(checkpoint(head=False), tmp_path)


@pytest.mark.extras
def test_damaged_weights_are_refused(checkpoint, tmp_path):
    source = checkpoint()
    (source / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(ModelError, match="cannot load the checkpoint"):
        export.export_int8(source, tmp_path)


def test_a_missing_extra_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(PiiError, match=r"pii-worker\[train\]"):
        export.export_int8(tmp_path, tmp_path)
