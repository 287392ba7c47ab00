import onnx
import pytest

import standins
from pii_manifests import ModelError
from pii_manifests.files import check_external_data, file_entry, open_atomically, verify_files


def test_a_changed_byte_is_caught_though_the_size_is_right(tmp_path):
    (tmp_path / "a").write_bytes(b"one")
    entry = file_entry(tmp_path, "a")
    verify_files(tmp_path, [entry])
    (tmp_path / "a").write_bytes(b"two")
    with pytest.raises(ModelError) as caught:
        verify_files(tmp_path, [entry])
    assert caught.value.reason == "checksum_mismatch"


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    (tmp_path / "elsewhere").write_bytes(b"one")
    (tmp_path / "model").mkdir()
    (tmp_path / "model/a").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ModelError, match="outside"):
        verify_files(tmp_path / "model", [file_entry(tmp_path / "model", "a")])


@pytest.mark.parametrize("location", ["../data", "/tmp/data", "unlisted", "a/" * 100 + "../" * 101 + "data"])
def test_external_data_must_be_a_listed_file(tmp_path, location):
    path = "onnx/model_quantized.onnx"
    standins.build(tmp_path, "openai")
    check_external_data(tmp_path, path, {path + "_data"})
    model = onnx.load(tmp_path / path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    (tmp_path / path).write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match="external data"):
        check_external_data(tmp_path, path, {path + "_data"})


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), open_atomically(tmp_path / "a") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]
