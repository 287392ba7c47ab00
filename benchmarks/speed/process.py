"""A detector in a child process, driven through its pipes as a host would."""

import json
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Answer(NamedTuple):
    seconds: float
    spans: int


class Process:
    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin is not None and child.stdout is not None
        self._pid, self._stdin, self._stdout = child.pid, child.stdin, child.stdout
        self._sent = 0

    def send(self, texts: Sequence[str]) -> int:
        """Returns the request's id."""
        self._sent += 1
        request = {"jsonrpc": "2.0", "id": self._sent, "method": "detect", "params": {"texts": texts}}
        body = json.dumps(request, ensure_ascii=False).encode()
        self._stdin.write(len(body).to_bytes(4) + body)
        self._stdin.flush()
        return self._sent

    def receive(self) -> dict[str, Any]:
        if not (header := self._stdout.read(4)):
            raise SystemExit("the detector ended without an answer")
        reply: dict[str, Any] = json.loads(self._stdout.read(int.from_bytes(header)))
        if "error" in reply:
            raise SystemExit(f"the detector failed: {reply['error']['message']}")
        return reply

    def detect(self, texts: Sequence[str]) -> Answer:
        start = time.perf_counter()
        self.send(texts)
        results = self.receive()["result"]["results"]
        seconds = time.perf_counter() - start
        assert len(results) == len(texts)
        return Answer(seconds, sum(len(result["spans"]) for result in results))

    def peak_mib(self) -> float:
        """The most memory that it has held so far, mapped files included. Linux only."""
        match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self._pid}/status").read_text())
        assert match is not None
        return int(match[1]) / 1024


@contextmanager
def started(command: Sequence[str]) -> Iterator[Process]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as child:
        try:
            yield Process(child)
        finally:
            child.kill()


@contextmanager
def warmed(command: Sequence[str]) -> Iterator[Process]:
    """Started and past its first answer, with nothing of the timed text in its cache."""
    with started(command) as process:
        process.detect(["Warm up with Ada Byron, ada@byron.org, +44 20 7946 0000."])
        yield process
