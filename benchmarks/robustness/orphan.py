"""How long a busy worker outlives a host that is killed: `python -m benchmarks.robustness.orphan`."""

import contextlib
import subprocess
import sys
import time

import psutil

_MOST_SECONDS = 2
_HOST = """
from pii_worker import Client
client = Client()
print(client.pid, flush=True)
client.detect(" ".join(f"Please ask Maria about invoice {number}." for number in range(20_000)))
"""


def _seconds_alone(work_seconds: float) -> float:
    with subprocess.Popen([sys.executable, "-c", _HOST], stdout=subprocess.PIPE) as host:
        assert host.stdout
        worker = psutil.Process(int(host.stdout.readline()))
        busy_until = worker.cpu_times().user + work_seconds
        while worker.cpu_times().user < busy_until:
            time.sleep(0.01)
        started = time.perf_counter()
        host.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.002)
    return time.perf_counter() - started


if __name__ == "__main__":
    # At these moments it is in the rules, in the tokenizer and in the model, more or less.
    times = [_seconds_alone(work_seconds) for work_seconds in (0.05, 0.4, 1.5)]
    print("The worker was gone after", ", ".join(f"{seconds:.2f} s" for seconds in times))
    sys.exit(max(times) > _MOST_SECONDS)
