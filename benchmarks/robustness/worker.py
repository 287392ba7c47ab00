"""A real worker for the benchmarks to drive and to monitor. Linux only."""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from pii_worker.limits import MIB

# So that a worker which fails to refuse something cannot take the machine down.
_ADDRESS_SPACE = 6 * 1024 * MIB


class Worker(NamedTuple):
    pid: int
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def send(self, body: bytes, length: int | None = None) -> None:
        self.stdin.write((length or len(body)).to_bytes(4, "big"))
        self.stdin.write(body)
        self.stdin.flush()

    def receive(self) -> Any:
        """The next message, or None at the end of the output."""
        body = self.stdout.read(int.from_bytes(self.stdout.read(4), "big"))
        return json.loads(body) if body else None

    def call(self, method: str) -> Any:
        self.send(json.dumps(request(0, method)).encode())
        return self.receive()["result"]

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.pid).cpu_times()
        return times.user + times.system

    def memory_mib(self, *, peak: bool = False) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]) / 1024


def request(request_id: int, method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


@contextmanager
def running(arguments: Sequence[str], cpu_seconds: int = resource.RLIM_INFINITY) -> Iterator[Worker]:
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", "pii_worker", *arguments]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        assert process.stdin and process.stdout and process.stderr
        resource.prlimit(process.pid, resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        try:
            yield Worker(process.pid, process.stdin, process.stdout, process.stderr)
        finally:
            process.kill()
