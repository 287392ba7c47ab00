import json

import pytest

from pii_worker.model.tags import BIAS_NAMES


@pytest.fixture(autouse=True)
def no_default_checkpoint(tmp_path, monkeypatch):
    """No test may find the developer's own checkpoint, or download the published one."""
    monkeypatch.delenv("OPF_CHECKPOINT", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.fixture(scope="session")
def manifest(standin):
    return standin("openai") / "astrlink-model.json"


@pytest.fixture
def never_start(tmp_path):
    """A calibration file under which no span opens after the first token."""
    biases = {f"transition_bias_{name}": -100 * (name == "background_to_start") for name in BIAS_NAMES}
    path = tmp_path / "calibration.json"
    path.write_text(json.dumps({"operating_points": {"default": {"biases": biases}}}))
    return path
