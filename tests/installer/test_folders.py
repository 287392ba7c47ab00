"""Working out what a folder holds."""

import json
import shutil

import onnx
import pytest

import standins
from pii_manifests.files import sha256_file

ALICE = [("Alice", "private_person")]
ADAPTERS = {"pplx": "pplx_bioes_viterbi", "openai": "openai_bioes_viterbi"}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_graph(model, change):
    graph = onnx.load(model / "model_int8.onnx", load_external_data=False)
    change(graph.graph)
    (model / "model_int8.onnx").write_bytes(graph.SerializeToString())


def rename(graph, names):
    for value in (*graph.input, *graph.output):
        value.name = names.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]


def relocate(graph, location):
    for tensor in graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = location


@pytest.mark.parametrize("form", [None, "descriptor", "installed"])
@pytest.mark.parametrize("family", standins.FAMILIES)
def test_each_family_installs_from_each_form(install, tmp_path, family, form):
    source = standins.build(tmp_path / "model", family, form=form)
    result = install(source)
    shutil.rmtree(source)
    assert result.manifest.adapter == ADAPTERS.get(family, "hf_token_classification")
    assert result.manifest.window == (32 if form else {"pplx": 1024, "openai": 4096}.get(family, 512))
    assert result.manifest.repo_id.startswith("standin/" if form == "installed" else "local/model-")
    assert result.finds("word and Alice and word") == ALICE


def test_tensor_names_come_from_the_graph_not_the_config(install, model):
    def change(graph):
        del graph.input[2]
        rename(graph, {"input_ids": "tokens", "attention_mask": "input_mask", "logits": "out"})

    edit_graph(model, change)
    result = install(model)
    names = result.manifest.input_names
    assert (names.input_ids, names.attention_mask, names.token_type_ids) == ("tokens", "input_mask", None)
    assert result.manifest.output_name == "out"
    assert result.finds("and Alice") == ALICE


def test_an_input_that_cannot_be_fed_is_named(refused, model):
    edit_graph(model, lambda graph: rename(graph, {"token_type_ids": "bbox"}))
    assert "bbox" in refused(model)


def test_a_graph_of_fixed_length_is_padded(install, model):
    def change(graph):
        for value in (*graph.input, *graph.output):
            value.type.tensor_type.shape.dim[1].dim_value = 64

    edit_graph(model, change)
    result = install(model)
    assert result.manifest.window == result.manifest.execution.static_sequence_length == 64
    assert result.finds("word " * 200 + "Alice") == ALICE


@pytest.mark.parametrize(("model_type", "window"), [("bert", 130), ("xlm-roberta", 128)])
def test_the_window_fits_the_position_table(install, model, model_type, window):
    edit_json(model / "config.json", model_type=model_type, max_position_embeddings=130, pad_token_id=1)
    assert install(model).manifest.window == window


def test_external_data_under_any_name_comes_along_and_counts_in_the_id(install, model):
    (model / "model_int8.onnx_data").rename(model / "weights.bin")
    edit_graph(model, lambda graph: relocate(graph, "./weights.bin"))
    first = install(model)
    assert first.finds("and Alice") == ALICE
    before = first.manifest.installation_id
    with (model / "weights.bin").open("ab") as file:
        file.write(b"\0")
    assert install(model).manifest.installation_id != before


def test_licences_come_along_and_code_does_not(install, model, tmp_path):
    (model / "NOTICE.md").write_text("Notice")
    (model / "COPYING").touch()
    for name in ("modeling.py", "license.py", "__init__.py"):
        (model / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_json(model / "config.json", auto_map={"AutoModelForTokenClassification": "modeling.Model"})
    (model / "._model_int8.onnx").write_text("Finder's notes")
    installed = {path.name for path in install(model).folder.iterdir()}
    assert installed == {
        *("LICENSE", "NOTICE.md", "config.json", "tokenizer.json", "model_int8.onnx", "model_int8.onnx_data"),
        *("astrlink-model.json", "run.json"),
    }
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def cache(model, tmp_path):
    repo = tmp_path / "models--acme--ner"
    for name in ("blobs", "refs", "snapshots/old", "snapshots/new"):
        (repo / name).mkdir(parents=True)
    (repo / "refs/main").write_text("new")
    for file in model.iterdir():
        shutil.copy(file, repo / "blobs" / sha256_file(file))
        (repo / "snapshots/new" / file.name).symlink_to(f"../../blobs/{sha256_file(file)}")
    return repo


@pytest.mark.parametrize("inner", ["", "snapshots/new"])
def test_a_hub_cache_installs_as_real_verified_files(install, cache, inner):
    result = install(cache / inner, "--require-checksums")
    shutil.rmtree(cache)
    assert set(result.manifest.checksum_sources.values()) == {("Hub cache",)}
    assert result.finds("and Alice") == ALICE


def test_a_damaged_blob_is_caught(refused, cache):
    (cache / "snapshots/new/model_int8.onnx_data").write_bytes(b"damaged")
    assert "model_int8.onnx_data" in refused(cache)


def test_a_link_may_lead_out_only_to_a_namesake(install, refused, model, tmp_path):
    data = model / "model_int8.onnx_data"
    outside = data.rename(tmp_path / "diary.txt")
    data.symlink_to(outside)
    assert "outside the model's folder" in refused(model)
    data.unlink()
    data.symlink_to(outside.rename(tmp_path / data.name))
    assert install(model).finds("and Alice") == ALICE


@pytest.mark.parametrize(
    "location", ["../outside", "a/../../outside", "ABSOLUTE", "..\\outside", "C:outside"]
)
def test_external_data_outside_the_folder_is_refused(refused, model, tmp_path, location):
    outside = shutil.copy(model / "model_int8.onnx_data", tmp_path / "outside")
    edit_graph(model, lambda graph: relocate(graph, location.replace("ABSOLUTE", str(outside))))
    assert "leads outside" in refused(model)


def test_external_data_is_checked_inside_subgraphs_too(refused, model):
    tensor = onnx.TensorProto(name="t", data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="../outside")
    branch = onnx.helper.make_graph([onnx.helper.make_node("Constant", [], ["t"], value=tensor)], "b", [], [])
    edit_graph(
        model, lambda graph: graph.node.append(onnx.helper.make_node("If", [], [], then_branch=branch))
    )
    assert "leads outside" in refused(model)


@pytest.mark.parametrize("form", ["descriptor", "installed"])
@pytest.mark.parametrize("name", ["tokenizer.json", "config.json"])
def test_a_manifest_path_outside_the_folder_is_refused(refused, tmp_path, form, name):
    source = standins.build(tmp_path / "model", form=form)
    shutil.copy(source / name, tmp_path)
    manifest = source / "astrlink-model.json"
    manifest.write_text(manifest.read_text().replace(f'"{name}"', f'"../{name}"'))
    assert "outside the model's folder" in refused(source)


@pytest.fixture
def variants(model):
    (model / "onnx").mkdir()
    for name in ("model.onnx", "model_fp16.onnx", "model_q4.onnx", "model_quantized.onnx"):
        onnx.save(onnx.load(model / "model_int8.onnx"), model / "onnx" / name)
    return model


def test_variants_are_named_after_their_paths(install, variants):
    default = install(variants).manifest
    assert (default.variant_id, default.model_path) == ("cpu_int8", "model_int8.onnx")
    for name, path in {"cpu_fp32": "model", "cpu_q4": "model_q4", "cpu_int8_2": "model_quantized"}.items():
        manifest = install(variants, "--variant", name).manifest
        assert (manifest.model_path, manifest.revision) == (f"onnx/{path}.onnx", default.revision)


def test_a_wrong_variant_gets_the_choices(refused, variants):
    assert "cpu_int8, cpu_fp32, cpu_q4, cpu_int8_2" in refused(variants, "--variant", "int8")
    assert "not made for a CPU" in refused(variants, "--variant", "gpu_f16")


def test_one_graph_can_be_named(install, variants):
    assert install(variants / "onnx/model_q4.onnx").manifest.variant_id == "cpu_q4"


def test_a_variant_may_have_its_own_config(install, tmp_path):
    for name in ("int8", "later"):
        standins.build(tmp_path / "repo" / name, "guard", form=None)
    assert install(tmp_path / "repo").manifest.config_path == "int8/config.json"


def test_a_descriptor_falls_back_to_the_variant_that_is_there(install, tmp_path):
    source = standins.build(tmp_path / "model", form="descriptor")
    (there,) = json.loads((source / "astrlink-model.json").read_text())["variants"]
    absent = there | {"id": "cpu_big", "model_path": "big.onnx", "external_data_paths": []}
    edit_json(source / "astrlink-model.json", variants=[absent, there | {"recommended": False}])
    assert install(source).manifest.variant_id == "cpu_int8"
    assert "big.onnx is missing" in install(source, "--variant", "cpu_big").failure


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "no tokenizer.json"),
        ("config.json", None, "no config.json"),
        ("model_int8.onnx", None, "no .onnx graph"),
        ("model_int8.onnx_data", None, "model_int8.onnx_data is missing"),
        ("model_int8.onnx_data", b"", "is empty"),
        ("model_int8.onnx_data", b"short", "cut short"),
        ("model_int8.onnx", b"<html>Sign in</html>", "not an ONNX graph"),
        ("model_int8.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("config.json", b"{", "config.json is not a JSON object"),
        ("config.json", b'{"architectures": ["BertModel"]}', "not a token classifier"),
        ("config.json", b'{"architectures": ["BertForTokenClassification"]}', "id2label"),
        ("config.json", b'{"model_type": "gliner"}', "GLiNER"),
        ("tokenizer.json", b"{}", "tokenizer"),
        ("secret_rules.yaml", b"rules: []", "astrlink_sensitive_guard"),
        ("astrlink-model.json", b'{"variants": []}', "astrlink-model.json is not valid"),
    ],
)
def test_a_broken_folder_is_explained(refused, model, name, content, message):
    (model / name).unlink(missing_ok=True)
    if content is not None:
        (model / name).write_bytes(content)
    assert message in refused(model)


def test_pickled_weights_are_never_loaded(refused, model):
    (model / "model_int8.onnx").rename(model / "pytorch_model.bin")
    assert "pickled" in refused(model)


def test_a_model_that_loads_but_cannot_run_is_not_published(refused, model):
    def change(graph):
        graph.initializer[0].CopyFrom(
            onnx.helper.make_tensor("table", onnx.TensorProto.FLOAT, [1, 64], [0] * 64)
        )

    edit_graph(model, change)
    assert "failed to run" in refused(model)


def test_names_that_another_platform_would_confuse_are_refused(refused, model):
    (model / "license").write_text("Another")
    if (model / "LICENSE").read_text() == "Another":
        pytest.skip("this file system ignores case")
    assert "only in case" in refused(model)
