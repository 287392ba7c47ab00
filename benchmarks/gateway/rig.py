"""`pii-gateway` between a client and a mock provider, which share this process and so a clock."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psutil
from aiohttp import ClientSession, ClientTimeout, web

_ADDRESS = "ada.byron@fastmail.com"
_SECONDS_BETWEEN_EVENTS = 0.02


async def _provider(request: web.Request) -> web.StreamResponse:
    """Each event of a stream has the request's placeholder, and the time at which it was written."""
    body = await request.read()
    if "events" not in request.query:
        return web.json_response({"type": "message", "content": [{"type": "text", "text": "Done."}]})
    [placeholder] = re.findall(r"<EMAIL_\w+>", body.decode())
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for _ in range(int(request.query["events"])):
        await asyncio.sleep(_SECONDS_BETWEEN_EVENTS)
        delta = {"type": "text_delta", "text": f"{placeholder} at {time.perf_counter()} "}
        event = {"type": "content_block_delta", "index": 0, "delta": delta}
        await response.write(f"event: content_block_delta\ndata: {json.dumps(event)}\n\n".encode())
    return response


class Rig:
    """A `client` of the gateway that has the process id `pid`."""

    def __init__(self, client: ClientSession, pid: int) -> None:
        self._client, self._process = client, psutil.Process(pid)

    async def post(self, messages: list[dict[str, object]]) -> float:
        """The seconds that a request with `messages` takes."""
        body = json.dumps({"model": "m", "max_tokens": 99, "messages": messages})
        started = time.perf_counter()
        async with self._client.post("/v1/messages", data=body) as response:
            await response.read()
        return time.perf_counter() - started

    async def stream(self, count: int) -> list[float]:
        """The seconds for which each of `count` events was under way."""
        body = {"messages": [{"role": "user", "content": f"Mail {_ADDRESS}"}]}
        async with self._client.post(f"/v1/messages?events={count}", json=body) as response:
            waits = [
                time.perf_counter() - float(written[1])
                async for line in response.content
                if (written := re.search(rf"{_ADDRESS} at (\S+)", line.decode()))
            ]
        assert len(waits) == count, "an event was lost, or not restored"
        return waits

    def cpu_seconds(self) -> float:
        """The gateway's processor time so far."""
        return sum(self._process.cpu_times()[:2])

    def mib(self) -> float:
        """The gateway's resident memory."""
        return self._process.memory_info().rss / (1 << 20)


@asynccontextmanager
async def running() -> AsyncIterator[Rig]:
    """A new gateway, past its first answer."""
    app = web.Application(client_max_size=1 << 26)
    app.router.add_post("/v1/messages", _provider)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    upstream = f"http://127.0.0.1:{runner.addresses[0][1]}"
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [sys.executable, "-m", "pii_worker.commands.gateway", upstream, "--port=0"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PII_WORKER_HOME": home},
        ) as child,
    ):
        try:
            assert child.stdout is not None
            url = child.stdout.readline().decode().split()[-1]
            async with ClientSession(url, timeout=ClientTimeout(), raise_for_status=True) as client:
                rig = Rig(client, child.pid)
                await rig.post([{"role": "user", "content": f"Ada Byron, {_ADDRESS}, +44 20 7946 0000"}])
                await rig.stream(1)
                yield rig
        finally:
            child.terminate()
            await runner.cleanup()
