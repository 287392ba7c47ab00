"""A detector in a child process, driven through its pipes as a host would."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("manifests", "worker")


class Program(NamedTuple):
    """A command line, and the checkout whose packages it imports."""

    command: Sequence[str]
    checkout: Path = ROOT


class Answer(NamedTuple):
    """How long a request took, and the start and end of each span in its reply."""

    seconds: float
    spans: list[tuple[int, int]]


class Process:
    """The running `child`."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin is not None and child.stdout is not None
        self._pid, self._stdin, self._stdout = child.pid, child.stdin, child.stdout
        self._sent = 0

    def send(self, method: str, **params: object) -> int:
        """Send a request for `method` with `params`, and return its id."""
        self._sent += 1
        request = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": params}
        body = json.dumps(request, ensure_ascii=False).encode()
        self._stdin.write(len(body).to_bytes(4) + body)
        self._stdin.flush()
        return self._sent

    def receive(self) -> dict[str, Any]:
        """The next reply."""
        header = self._stdout.read(4)
        if not header:
            raise SystemExit("the detector ended without an answer")
        reply: dict[str, Any] = json.loads(self._stdout.read(int.from_bytes(header)))
        if "error" in reply:
            raise SystemExit(f"the detector failed: {reply['error']['message']}")
        return reply

    def timed(self, text: str, method: str = "detect", **params: object) -> Answer:
        """Call `method` on `text`, with any further `params`."""
        start = time.perf_counter()
        self.send(method, texts=[text], **params)
        (result,) = self.receive()["result"]["results"]
        return Answer(time.perf_counter() - start, [(span["start"], span["end"]) for span in result["spans"]])

    def peak_mib(self) -> float:
        """The most memory that it has held so far, mapped files included. Linux only."""
        match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self._pid}/status").read_text())
        assert match is not None
        return int(match[1]) / 1024


@contextmanager
def started(program: Program) -> Iterator[Process]:
    """`program`, just started."""
    path = os.pathsep.join(str(program.checkout / package) for package in PACKAGES)
    with subprocess.Popen(
        program.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": path}
    ) as child:
        try:
            yield Process(child)
        finally:
            child.kill()


@contextmanager
def warmed(program: Program) -> Iterator[Process]:
    """`program` past its first answer, with nothing of the timed text in its cache."""
    with started(program) as process:
        process.timed("Warm up with Ada Byron, ada@byron.org, +44 20 7946 0000.")
        yield process
