import pytest

import standins


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A stand-in's folder, which serves as a manifest."""
    return standins.build(tmp_path_factory.mktemp("model"), "guard")
