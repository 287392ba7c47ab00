import pytest

from tests.gateway.rig import Provider, Running


@pytest.fixture(scope="package")
def shared_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    shared_provider.reset()
    return shared_provider


@pytest.fixture(scope="package")
def shared_gateway(shared_provider, tmp_path_factory):
    with Running(shared_provider.url, tmp_path_factory.mktemp("gateway"), "--timeout=2") as running:
        yield running


@pytest.fixture
def gateway(shared_gateway, provider):
    return shared_gateway


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
