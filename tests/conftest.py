import pytest
from hypothesis import settings

import pii_manifests  # noqa: F401  (turns telemetry off before any test imports ONNX Runtime)
import standins

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_store(tmp_path, monkeypatch):
    """Keep every test away from the user's real model store."""
    monkeypatch.setenv("PII_WORKER_HOME", str(tmp_path / "store"))


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    """`standin(family, **options)` is the folder of a small installed model. Tests must not change it."""
    built = {}

    def get(family="hf", **options):
        key = repr((family, options))
        if key not in built:
            built[key] = standins.build(tmp_path_factory.mktemp(family), family, **options)
        return built[key]

    return get
