import asyncio

import psutil
import pytest

from pii_worker import Detector, InputError, ModelError, WorkerError, WorkerTimeoutError
from pii_worker.client import AsyncClient

LONG = "Alice and word " * 500_000


@pytest.fixture(scope="module")
def client(model):
    client = AsyncClient(model, threads=1)
    yield client
    asyncio.run(client.close())


async def found(client, text):
    return [text[span.start : span.end] for span in await client.detect(text)]


def test_tasks_share_a_worker_that_the_first_call_starts(client):
    addresses = [f"user{number}@example.org" for number in range(50)]

    async def ask():
        return await asyncio.gather(*(found(client, f"mail {one}") for one in addresses))

    assert asyncio.run(ask()) == [[address] for address in addresses]


def test_it_answers_and_fails_as_detector_does(client, model):
    detector, vault = Detector(model, threads=1), {"<EMAIL_1>": "old@example.org"}
    text, policy = "😀 Alice runs Heron: alice@example.org", {"deny": {"project": ["Heron"]}}
    expected = detector.redact(text, vault, policy=policy)
    assert asyncio.run(client.redact(text, vault, policy=policy)) == expected
    assert client.kinds == detector.kinds
    with pytest.raises(InputError, match="needs `key`"):
        asyncio.run(client.redact("a", style="hash"))


def test_cancelling_a_task_cancels_its_request(client):
    connection = client._supervisor.connection()

    async def cancel():
        task = asyncio.create_task(client.detect(LONG))
        await asyncio.sleep(0)
        psutil.Process(client.pid).suspend()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert connection._cancelled_at and not connection._waiting
        psutil.Process(client.pid).resume()
        return await found(client, "Alice")

    assert asyncio.run(cancel()) == ["Alice"]
    assert not connection._cancelled_at, "the worker has acknowledged it"
    assert client.pid == connection.pid


def test_a_timeout_raises(client, monkeypatch):
    monkeypatch.setattr(client, "_timeout", 0.01)
    with pytest.raises(WorkerTimeoutError, match="raise `timeout`"):
        asyncio.run(client.detect(LONG))


def test_a_crash_fails_the_call_and_the_loop_runs_while_the_next_worker_starts(client):
    async def crash():
        worker = psutil.Process(client.pid)
        worker.suspend()
        task = asyncio.create_task(client.detect("Alice"))
        await asyncio.sleep(0)
        worker.kill()
        with pytest.raises(WorkerError):
            await task
        task = asyncio.create_task(found(client, "Alice"))
        await asyncio.sleep(0)
        assert client._supervisor.ready() is None
        return await task

    assert asyncio.run(crash()) == ["Alice"]


def test_entering_reports_a_bad_model_and_closes_the_client(tmp_path):
    client = AsyncClient(tmp_path / "run.json")
    with pytest.raises(ModelError):
        asyncio.run(client.__aenter__())
    with pytest.raises(WorkerError, match="closed"):
        asyncio.run(client.detect("Alice"))
