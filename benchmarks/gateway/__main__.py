"""The gateway's targets: `python -m benchmarks.gateway DATA [ROW ...]`. It needs the `dev` extra.

The gateway runs as a child process with the built-in model, in front of a mock provider on loopback. Times
are as a client sees them, so they include the mock's own.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gateway.rig import Rig, running
from benchmarks.speed import texts
from benchmarks.speed.process import Program, warmed

Row = tuple[str, str, str]

_TURNS = 20
_STREAMS = 20
_MOST_TURN_BYTES = 4000


def _exchange(number: int, text: str) -> list[dict[str, object]]:
    """A tool call and its result, as a coding agent sends them."""
    call = {
        "type": "tool_use",
        "id": f"toolu_{number}",
        "name": "shell",
        "input": {"command": f"step {number}"},
    }
    result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": f"[{number}]\n{text}"}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def _conversation(turns: list[str], size: int) -> list[dict[str, object]]:
    messages: list[dict[str, object]] = []
    for number, text in enumerate(itertools.cycle(turns)):
        if size <= 0:
            break
        messages += _exchange(number, text)
        size -= len(json.dumps(messages[-2:]))
    return messages


async def turn(rig: Rig, data: Path) -> list[Row]:
    """Turns of up to 4 kB that the gateway has never seen, added one by one."""
    turns = texts.conversation(data)
    new = [text for text in turns if 500 < len(text) <= _MOST_TURN_BYTES][-_TURNS:]
    messages = _conversation([text for text in turns if text not in new], 1_000_000)
    await rig.post(messages)
    times, spent = [], rig.cpu_seconds()
    for number, text in enumerate(new, len(messages)):
        messages += _exchange(number, text)
        times.append(await rig.post(messages))
    cpu = (rig.cpu_seconds() - spent) / len(new)
    work = f"A turn added to a 1 MB conversation of {len(messages)} messages"
    return [
        (work, f"median {_ms(statistics.median(times))}, worst {_ms(max(times))}, CPU {_ms(cpu)}", "150 ms")
    ]


async def events(rig: Rig, data: Path) -> list[Row]:
    """From the provider's writing an event to the client's reading it."""
    spent = rig.cpu_seconds()
    alone = await rig.stream(500)
    cpu = (rig.cpu_seconds() - spent) / len(alone)
    together = await asyncio.gather(*(rig.stream(100) for _ in range(_STREAMS)))
    prose = _exchange(0, texts.prose(data, "English"))
    streams = asyncio.gather(*(rig.stream(100) for _ in range(_STREAMS)))
    await asyncio.sleep(0.2)
    await rig.post(prose)
    beside = await streams
    return [
        ("A streamed event's wait", f"{_spread(alone)}, CPU {_ms(cpu)}", "5 ms"),
        (f"The same, with {_STREAMS} streams at once", _spread([*itertools.chain(*together)]), "5 ms"),
        ("The same, while 60 kB of new prose is masked", _spread([*itertools.chain(*beside)]), ""),
    ]


async def memory(rig: Rig, requests: int) -> list[Row]:
    """Each request is new, and has a new value. What is kept of them grows until it meets its bound."""
    sizes = []
    for number in range(1, requests + 1):
        await rig.post([{"role": "user", "content": f"Mail user{number}@fastmail.com"}])
        if number % (requests // 5) == 0:
            sizes.append(f"{rig.mib():.0f}")
    return [(f"Memory after each fifth of {requests:,} requests", f"{', '.join(sizes)} MiB", "flat")]


def resent(data: Path) -> Iterator[Row]:
    """No gateway: one text, through the worker."""
    text = "".join(texts.conversation(data))
    first, more = text[:200_000], text[:202_000]
    for method in ("detect", "redact"):
        with warmed(Program([sys.executable, "-m", "pii_worker"])) as process:
            cold, again = (process.timed(one, method).seconds for one in (first, more))
        work = f"The worker's `{method}` on 200 kB, resent with 2 kB more"
        yield work, f"{_ms(again)}, {again / cold:.0%} of the first time", "10%"


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.{0 if seconds > 0.01 else 2}f} ms"


def _spread(waits: list[float]) -> str:
    percentiles = statistics.quantiles(waits, n=100)
    return f"median {_ms(percentiles[49])}, 99th percentile {_ms(percentiles[98])}"


async def _measure(name: str, data: Path, requests: int) -> list[Row]:
    async with running() as rig:
        if name == "memory":
            return await memory(rig, requests)
        return await (turn if name == "turn" else events)(rig, data)


def main() -> None:
    names = ["turn", "resent", "events", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that benchmarks.speed takes")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--requests", type=int, default=10_000, help="for `memory` (default: %(default)s)")
    options = parser.parse_args()
    if not set(options.rows) <= set(names):
        parser.error(f"a row is one of {', '.join(names)}")
    print("| Work | Measured | Target |\n|---|---|---|")
    for name in options.rows or names:
        rows = (
            resent(options.data)
            if name == "resent"
            else asyncio.run(_measure(name, options.data, options.requests))
        )
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
