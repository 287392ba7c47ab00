"""Installing PII-Tracer from its makers' checkpoint."""

import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest

import tiny_pii_tracer as tiny
from pii_installer.export import pii_tracer
from pii_installer.sources import checksums
from pii_manifests import catalog
from pii_manifests.files import file_entry
from pii_manifests.manifest import FileEntry
from pii_worker.cache import Cache
from pii_worker.model.loading import load_model
from pii_worker.model.session import open_session
from pii_worker.monitor import Monitor

IDS = np.random.RandomState(1).randint(0, 256, (3, 300))
REPOSITORIES = {"perplexity-ai/PII-Tracer": "later", "perplexity-ai/pplx-pii-masking": "earlier"}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    source, out = tiny.build(tmp_path_factory.mktemp("tiny")), tmp_path_factory.mktemp("out")
    pii_tracer.export_int8(source, out)
    session = open_session(out / pii_tracer.GRAPH, 1)

    def run(ids, mask=None):
        mask = np.ones_like(ids) if mask is None else mask.astype(np.int64)
        return session.run(["logits", "sensitivity_logits"], {"input_ids": ids, "attention_mask": mask})

    return run


@pytest.mark.extras
@pytest.mark.parametrize("lengths", [[1], [31], [300], [40, 40], [70, 33, 2]], ids=str)
def test_the_graph_computes_what_qwen3_does_under_a_full_mask(graph, lengths):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    weights = {name: value.astype(np.float32) for name, value in tiny.tensors().items()}
    backbone = transformers.Qwen3Model(transformers.Qwen3Config(**tiny.BACKBONE)).eval()
    backbone.load_state_dict(
        {name: torch.tensor(weights[f"backbone.{name}"]) for name in backbone.state_dict()}
    )
    ids = IDS[: len(lengths), : max(lengths)]
    logits, sensitivities = graph(ids, np.arange(max(lengths)) < np.array(lengths)[:, None])
    for row, length in enumerate(lengths):
        full = torch.zeros(1, 1, length, length)
        hidden = backbone(torch.tensor(ids[row, None, :length]), {"full_attention": full}).last_hidden_state
        hidden = hidden[0].detach().numpy()
        exact = hidden @ weights["token_cls_head.weight"].T + weights["token_cls_head.bias"]
        assert np.linalg.norm(logits[row, :length] - exact) < 0.08 * np.linalg.norm(exact)
        pooled = weights["sensitivity_head.weight"] @ hidden.mean(axis=0) + weights["sensitivity_head.bias"]
        assert sensitivities[row] == pytest.approx(pooled.item(), abs=0.1)


def test_the_last_token_changes_the_first_tokens_logits(graph):
    ids = IDS[:1, :6].copy()
    before = graph(ids)[0][0, 0]
    ids[0, -1] += 1
    assert np.linalg.norm(graph(ids)[0][0, 0] - before) > 0.1 * np.linalg.norm(before)


def test_padding_and_other_rows_change_nothing(graph):
    mask = np.arange(40) < np.array([[40], [21], [3]])
    stacked = graph(IDS[:, :40], mask)
    for row in (1, 2):
        alone = graph(np.where(mask, IDS[:, :40], 0)[row, None], mask[row, None])
        np.testing.assert_allclose(stacked[0][row, mask[row]], alone[0][0, mask[row]], atol=1e-4)
        assert stacked[1][row] == pytest.approx(alone[1][0], abs=1e-4)


@pytest.mark.parametrize("revision", tiny.REVISIONS)
def test_a_folder_installs_tunes_and_runs(cli, install, tmp_path, revision):
    result = cli(tiny.build(tmp_path / "model", revision))
    manifest = result.manifest
    assert (manifest.adapter, manifest.variant_id) == ("pplx_bioes_viterbi", "cpu_int8")
    assert (manifest.tuning.level, manifest.batching) == ("original", True)
    assert manifest.label_mapping["secret"] == "common_secret" and manifest.label_mapping["other_pii"] is None
    assert not list(result.folder.glob("*.py")) and not list(result.folder.glob("*.safetensors"))
    (reading,) = load_model(manifest, Cache(0), 1, None).read(["word and Alice " * 400], {}, False, Monitor())
    assert reading.tokens > manifest.window and reading.spans and 0 < reading.sensitivity < 1


def test_the_export_imports_neither_torch_nor_transformers(tmp_path):
    script = (
        "import sys; from pii_installer.cli import main; "
        "sys.modules.update(torch=None, transformers=None); sys.exit(main(sys.argv[1:]))"
    )
    arguments = [tiny.build(tmp_path / "model"), "--dest", tmp_path / "app", "--no-tune"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_biases_come_from_the_tensors(install, tmp_path):
    biases = {"viterbi.b_bias": np.float32([1.5]), "viterbi.e_bias": np.float32([-0.25])}
    source = tiny.build(
        tmp_path / "model", config={"viterbi_b_bias": 9}, edit=lambda stored: stored.update(biases)
    )
    config = json.loads((install(source).folder / "config.json").read_text())
    assert (config["viterbi_b_bias"], config["viterbi_e_bias"]) == (1.5, -0.25)


def test_theta_is_read_from_either_place(install, tmp_path):
    def weights(name, **backbone):
        return install(tiny.build(tmp_path / name, backbone=backbone)).manifest.files[2]

    older = weights("older", rope_parameters=None, rope_theta=1e6)
    assert older == weights("newer") != weights("other", rope_parameters={"rope_theta": 1e4})


@pytest.mark.parametrize("name", [name for name in tiny.tensors() if ".0." not in name and ".1." not in name])
def test_a_missing_or_misshapen_tensor_is_named(refused, tmp_path, name):
    assert f"lacks {name};" in refused(tiny.build(tmp_path / "short", edit=lambda stored: stored.pop(name)))
    doubled = tiny.build(
        tmp_path / "long", edit=lambda stored: stored.update({name: stored[name].repeat(2, axis=-1)})
    )
    assert f"{name} has the shape" in refused(doubled)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbone": {"is_causal": True}}, "must be bidirectional"),
        ({"backbone": {"num_hidden_layers": 2}}, "more layers"),
        ({"backbone": {"attention_bias": True}}, "attention_bias"),
        ({"backbone": {"hidden_act": "gelu"}}, "hidden_act"),
        ({"backbone": {"layer_types": ["sliding_attention"]}}, "layer_types"),
        ({"backbone": {"rope_parameters": {"rope_type": "yarn", "rope_theta": 9}}}, "rope_type"),
        ({"backbone": {"rope_scaling": {"type": "linear", "factor": 2}}}, "rope_scaling"),
        ({"backbone": {"rope_parameters": None}}, "rope_theta"),
        ({"config": {"num_token_labels": 5}}, "num_token_labels"),
        (
            {"edit": lambda stored: stored["viterbi.transition_mask"].fill(False)},
            "viterbi.transition_mask forbids",
        ),
    ],
)
def test_a_model_that_computes_something_else_is_refused(refused, tmp_path, options, cause):
    assert cause in refused(tiny.build(tmp_path / "model", **options))


def test_no_other_models_tokenizer_stands_in(refused, hub, tmp_path):
    (tiny.build(tmp_path / "model") / "tokenizer.json").unlink()
    assert "has no tokenizer.json" in refused(tmp_path / "model") and hub.requests == []


@pytest.mark.parametrize(
    "marks",
    [
        {"id2label": dict(enumerate(tiny.LABELS))},
        {"id2label": {row: f"LABEL_{row}" for row in range(38)}, "is_causal": False},
        {"num_labels": 37},
        {"use_bidirectional_attention": True},
    ],
)
def test_the_repack_for_vllm_is_refused(refused, tmp_path, marks):
    config = tiny.BACKBONE | {"model_type": "qwen3", "architectures": ["Qwen3ForTokenClassification"]}
    (tiny.build(tmp_path / "model") / "config.json").write_text(json.dumps(config | marks))
    assert "run `pii-install perplexity-ai/PII-Tracer`" in refused(tmp_path / "model")


@pytest.fixture
def published(hub, tmp_path, monkeypatch):
    """Both repositories, pinned to the tiny model's hashes. Their main branches have moved on."""
    entries = []
    for entry in catalog.entries():
        if revision := REPOSITORIES.get(entry.repo_id):
            folder = tiny.build(tmp_path / revision, revision)
            (folder / "LICENSE").write_text("A licence.\n")
            hub.publish(entry.repo_id, folder, (), entry.revision)
            hub.publish(entry.repo_id, tiny.build(tmp_path / "moved", config={"moved": True}))
            files = [(file_entry(folder, pin.path), pin.size) for pin in entry.files]
            pins = tuple(FileEntry(file.path, size and file.size, file.sha256) for file, size in files)
            entries.append(msgspec.structs.replace(entry, files=pins))
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    return {entry.repo_id: entry for entry in entries}


@pytest.mark.parametrize("repository", REPOSITORIES)
def test_the_repositorys_name_means_its_pinned_revision(install, hub, published, tmp_path, repository):
    entry = published[repository]
    result = install(repository, "--require-checksums")
    assert (result.manifest.repo_id, result.manifest.revision) == (repository, entry.revision)
    assert sorted(hub.downloads()) == sorted(file.path for file in entry.files)
    assert (result.folder / "LICENSE").exists() == ("LICENSE" in hub.downloads())
    hub.requests.clear()
    assert "Already installed" in install(entry.name, "--variant", "cpu_int8").err and hub.requests == []
    assert install(result.folder, "--dest", tmp_path / "app").manifest.files == result.manifest.files
    assert install(repository, "--revision", "main").manifest.revision != entry.revision


@pytest.mark.parametrize("path", ["config.json", "model.safetensors"])
def test_a_file_that_differs_from_its_pin_is_refused(refused, hub, published, path):
    entry = published["perplexity-ai/PII-Tracer"]
    hub.repos[entry.repo_id, entry.revision][1][path] += b" "
    assert f"{path} in {entry.repo_id} does not match" in refused(entry.repo_id)


@pytest.mark.parametrize(("repository", "revision"), REPOSITORIES.items())
def test_a_copy_of_either_revision_is_recognised(install, published, tmp_path, repository, revision):
    files = [file_entry(tmp_path / revision, name) for name in ("config.json", "model.safetensors")]
    assert checksums.recognise(files).repo_id == repository
    assert install(tmp_path / revision, "--require-checksums").code == 0
