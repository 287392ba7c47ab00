import json

import msgspec
import pytest

import standins
from pii_manifests import catalog
from pii_manifests.files import file_entry

FILES = ["config.json", "model_int8.onnx", "model_int8.onnx_data", "tokenizer.json", "LICENSE"]
WRITERS = {
    "SHA256SUMS": lambda files: "".join(f"{f.sha256}  {f.path}\n" for f in files),
    "CHECKSUMS.json": lambda files: json.dumps({f.path: {"sha256": f.sha256, "size": f.size} for f in files}),
    "quantization.json": lambda files: json.dumps({"format_version": 1, "files": msgspec.to_builtins(files)}),
}


def state(folder, listing, paths=FILES):
    (folder / listing).write_text(WRITERS[listing]([file_entry(folder, path) for path in paths]))


def damage(file):
    """Keep the size, and keep a JSON file valid."""
    data = file.read_bytes()
    file.write_bytes(
        data.replace(b" ", b"\t", 1) if file.suffix == ".json" else data[:-1] + bytes([data[-1] ^ 1])
    )


@pytest.mark.parametrize("listing", WRITERS)
def test_stated_hashes_are_compared_and_their_source_is_kept(install, model, listing):
    state(model, listing)
    result = install(model, "--require-checksums")
    assert result.manifest.checksum_sources == dict.fromkeys(FILES, (listing,))
    assert "not compared" not in result.err


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("listing", [*WRITERS, "installed manifest"])
def test_a_mismatch_names_the_file_and_installs_nothing(refused, tmp_path, listing, name):
    source = standins.build(tmp_path / "model", form=None if listing in WRITERS else "installed")
    if listing in WRITERS:
        state(source, listing)
    damage(source / name)
    line = refused(source)
    assert f"{name} in" in line and listing in line


def test_every_listing_must_agree(refused, model):
    state(model, "SHA256SUMS")
    damage(model / "tokenizer.json")
    state(model, "quantization.json")
    assert "SHA256SUMS" in refused(model)


def test_the_descriptor_is_checked_too(refused, tmp_path):
    source = standins.build(tmp_path / "model", form="descriptor")
    state(source, "quantization.json", [*FILES, "astrlink-model.json"])
    damage(source / "astrlink-model.json")
    assert "astrlink-model.json in" in refused(source)


def test_a_listing_in_a_variants_folder_is_relative_to_it(refused, tmp_path):
    inner = standins.build(tmp_path / "repo/int8", form=None)
    state(inner, "CHECKSUMS.json")
    damage(inner / "model_int8.onnx_data")
    assert "int8/model_int8.onnx_data" in refused(inner.parent)


def test_unstated_hashes_are_recorded_and_said_to_be_so(install, model):
    result = install(model)
    assert "not compared" in result.err
    assert set(result.manifest.files) == {file_entry(model, path) for path in FILES}
    assert result.manifest.checksum_sources == dict.fromkeys(FILES, ())
    assert "nothing states a checksum" in install(model, "--require-checksums").failure


def test_require_checksums_covers_what_runs_but_not_licences(install, refused, model):
    state(model, "SHA256SUMS", FILES[:3])
    assert "checksum for tokenizer.json;" in refused(model, "--require-checksums")
    state(model, "SHA256SUMS", FILES[:4])
    assert install(model, "--require-checksums").code == 0


def test_a_mismatch_is_reported_even_when_the_model_is_installed(install, model):
    assert install(model).code == 0
    (model / "SHA256SUMS").write_text(f"{'0' * 64}  config.json\n")
    assert "config.json in" in install(model).failure


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("{lower} *{path}\r\n", "utf-8-sig"),
        ("{upper}  .\\{path}\r\n", "utf-16"),
        ("# made by find\n\n{lower}  ./{path}\n", "utf-8"),
        ("SHA256 ({path}) = {lower}\n", "ascii"),
    ],
)
def test_sums_are_read_as_each_tool_writes_them(install, model, line, encoding):
    files = [file_entry(model, path) for path in FILES]
    text = "".join(line.format(path=f.path, lower=f.sha256, upper=f.sha256.upper()) for f in files)
    (model / "SHA256SUMS").write_bytes(text.encode(encoding))
    assert install(model).manifest.checksum_sources == dict.fromkeys(FILES, ("SHA256SUMS",))


@pytest.mark.parametrize(
    ("listing", "text"),
    [
        ("SHA256SUMS", "abc123  config.json"),
        ("CHECKSUMS.json", '{"config.json": {}}'),
        ("quantization.json", "{"),
    ],
)
def test_an_unreadable_listing_is_not_passed_over(refused, model, listing, text):
    (model / listing).write_text(text)
    assert listing in refused(model)


def test_another_tools_quantization_file_states_nothing(install, model):
    (model / "quantization.json").write_text('{"bits": 8, "files": ["model_int8.onnx"]}')
    assert "not compared" in install(model).err


@pytest.fixture
def in_catalog(model, monkeypatch):
    guard = next(entry for entry in catalog.entries() if entry.name == "astrlink-guard")
    files = tuple(msgspec.structs.replace(file_entry(model, path), path=f"int8/{path}") for path in FILES)
    monkeypatch.setattr(catalog, "entries", lambda: (msgspec.structs.replace(guard, files=files),))
    return model


def test_a_copy_of_a_catalog_model_is_recognised(install, in_catalog):
    manifest = install(in_catalog, "--require-checksums").manifest
    assert manifest.checksum_sources == dict.fromkeys(FILES, ("catalog",))
    assert manifest.min_runtime == "1.23.2"


@pytest.mark.parametrize("name", FILES[:4])
def test_a_damaged_copy_of_a_catalog_model_is_refused(refused, in_catalog, name):
    damage(in_catalog / name)
    line = refused(in_catalog)
    assert f"{name} in" in line and "catalog" in line


def test_a_later_release_may_share_a_catalog_models_graph(install, in_catalog):
    damage(in_catalog / "model_int8.onnx_data")
    state(in_catalog, "CHECKSUMS.json")
    assert install(in_catalog).manifest.checksum_sources["model_int8.onnx_data"] == ("CHECKSUMS.json",)
