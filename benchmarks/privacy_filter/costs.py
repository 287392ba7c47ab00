"""Time and memory: of an install, of one pass beside Transformers, and of a long text in a real worker."""

import json
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from benchmarks.privacy_filter import data
from benchmarks.privacy_filter.runners import Installed, Reference
from pii_worker.model.session import RUNTIME_VERSION, open_session
from pii_worker.model.tokens import Ints
from pii_worker.monitor import Monitor

_CANCELLED = -32800
# By length, how often it is timed. Transformers takes a minute over the longer one.
_RUNS = {512: 5, 4096: 1}
_PROFILED_RUNS = 3


def install(weights: Path, destination: Path) -> Iterator[str]:
    """A table row for installing the checkpoint in `weights` afresh in `destination`, tuning included."""
    shutil.rmtree(destination, ignore_errors=True)
    start = time.perf_counter()
    command = [sys.executable, "-m", "pii_installer", str(weights), "--dest", str(destination)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = used.ru_utime + used.ru_stime
    yield f"Install | {seconds:.0f} s ({cpu_seconds:.0f} s of CPU), {used.ru_maxrss / 2**20:.2f} GiB"


def speed(installed: Installed, reference: Reference, folder: Path) -> Iterator[str]:
    """Table rows for one pass of `installed` and of `reference`, over text from `folder`."""
    (text,) = installed.tokenizer.encode([data.long_text(folder, installed.tokenizer, max(_RUNS))], Monitor())
    for runner in (installed, reference):
        runner.logits([text.ids[-512:]])  # The first pass also loads the weights.
    for length, runs in _RUNS.items():
        # The two take turns, so that a disturbance falls on both.
        times = [
            [_timed(runner, text.ids[:length]) for runner in (installed, reference)] for _ in range(runs)
        ]
        for place, clock in enumerate(("elapsed", "CPU")):
            ours, theirs = (statistics.median(run[side][place] for run in times) for side in (0, 1))
            ratio = f"{theirs / ours:.1f} times the speed"
            yield f"{length:,} tokens, {clock} time | {ours:.2f} s; FP32 {theirs:.2f} s; {ratio}"


def opening(installed: Installed) -> Iterator[str]:
    """A table row for opening the graph of `installed`."""
    start = time.process_time()
    open_session(installed.graph, installed.threads)
    yield f"Opening the graph in ONNX Runtime {RUNTIME_VERSION} | {time.process_time() - start:.1f} s of CPU"


def operators(installed: Installed, folder: Path) -> Iterator[str]:
    """A table row for each operator that takes 1% or more of one pass over text from `folder`."""
    (text,) = installed.tokenizer.encode([data.long_text(folder, installed.tokenizer, max(_RUNS))], Monitor())
    ids = text.ids[None].astype(np.int64)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.enable_mem_pattern = settings.enable_mem_reuse = False
    settings.enable_profiling = True
    with tempfile.TemporaryDirectory() as scratch:
        settings.profile_file_prefix = str(Path(scratch, "profile"))
        session = onnxruntime.InferenceSession(installed.graph, settings, ["CPUExecutionProvider"])
        for _ in range(_PROFILED_RUNS):
            session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    # A node's best time is the one that other programs disturbed least.
    runs: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for event in events:
        if event["cat"] == "Node":
            runs[event["args"]["op_name"], event["name"]].append(event["dur"])
    times = Counter[str]()
    for (operator, _), microseconds in runs.items():
        times[operator] += min(microseconds)
    for operator, total in [("All operators", times.total()), *times.most_common()]:
        if (share := total / times.total()) >= 0.01:
            yield f"{operator} | {total / 1e6:.2f} s, {share:.0%}"


def long_request(
    installed: Installed, manifest: Path, threads: int, folder: Path, tokens: int
) -> Iterator[str]:
    """Table rows for one request of `tokens` from `folder`, to a worker that runs `manifest` on `threads`.

    `installed` lends its tokenizer.
    """
    text = data.long_text(folder, installed.tokenizer, tokens)
    command = [
        sys.executable,
        "-m",
        "pii_worker",
        "--manifest",
        str(manifest),
        "--threads",
        str(threads),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        _send(worker, "detect", {"texts": ["Warm up with Ada Byron."]}, id=0)
        _receive(worker)

        start = time.perf_counter()
        _send(worker, "detect", {"texts": [text], "progress": "long"}, id=1)
        reached = {}
        while "id" not in (message := _receive(worker)):
            reached[message["params"]["value"]["done"]] = time.perf_counter() - start
        seconds, spans = time.perf_counter() - start, len(message["result"]["results"][0]["spans"])
        yield f"{tokens:,} tokens in one request | {seconds:.0f} s, {peak_gib(worker.pid):.2f} GiB"
        yield f"Its result | {spans:,} spans, after {len(reached)} reports of progress"
        # The last window is a short one, so it is left out.
        windows = max(reached) - 1
        half = windows // 2
        first, second = reached[half] / half, (reached[windows] - reached[half]) / (windows - half)
        yield f"A window in its first and second half | {first:.2f} s and {second:.2f} s"

        _send(worker, "detect", {"texts": [text[1:]], "progress": "again"}, id=2)
        _receive(worker)
        start = time.perf_counter()
        _send(worker, "$/cancelRequest", {"id": 2})
        while "id" not in (message := _receive(worker)):
            pass
        answered = time.perf_counter() - start
        assert message["error"]["code"] == _CANCELLED
        _send(worker, "detect", {"texts": ["Next comes Grace Hopper."]}, id=3)
        assert "result" in _receive(worker)
        free = time.perf_counter() - start
        yield f"Cancelling it | answered in {answered:.2f} s; the next request in {free:.1f} s"


def peak_gib(pid: int) -> float:
    """The most memory that the process `pid` has held, mapped files included. Linux only."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 2**20


def _timed(runner: Installed | Reference, ids: Ints) -> tuple[float, float]:
    elapsed, cpu = time.perf_counter(), time.process_time()
    runner.logits([ids])
    return time.perf_counter() - elapsed, time.process_time() - cpu


def _send(worker: "subprocess.Popen[bytes]", method: str, params: dict[str, Any], **members: int) -> None:
    assert worker.stdin is not None
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **members}).encode()
    worker.stdin.write(len(body).to_bytes(4) + body)
    worker.stdin.flush()


def _receive(worker: "subprocess.Popen[bytes]") -> Any:
    assert worker.stdout is not None
    return json.loads(worker.stdout.read(int.from_bytes(worker.stdout.read(4))))
