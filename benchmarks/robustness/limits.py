"""What it costs a fresh worker to refuse each limit: `python -m benchmarks.robustness.limits [NAME...]`.

The target is 2 s and 1 GiB, with no inference. The time runs from the first byte sent to the reply.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any, NamedTuple

from benchmarks.robustness.worker import Worker, request, running
from pii_worker.limits import MAX_BATCH, MAX_FRAME_BYTES, MAX_TEXTS, MAX_VALUES, MIB
from pii_worker.model.loading import BUILTIN

_SECONDS, _MEMORY_MIB = 2, 1024
_GIVE_UP_SECONDS = 8
_HUGE = 60_000_000
_LEGAL = 8 * MIB - 100
_TOKEN_CAP = "token_limit_exceeded"


class Case(NamedTuple):
    name: str
    refusal: str
    body: Callable[[], bytes]


def _prose(size: int) -> str:
    sentence = "Please ask Maria about the invoice. "
    return sentence * (size // len(sentence) + 1)


def _bits() -> str:
    return f"{Random(0).getrandbits(_LEGAL):b}"


def _encoded(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def _call(method: str, **params: Any) -> bytes:
    return _encoded(request(1, method, **params))


def _detect(*texts: object, **params: Any) -> bytes:
    return _call("detect", texts=texts, **params)


def _raw(texts: bytes) -> bytes:
    return b'{"jsonrpc":"2.0","id":1,"method":"detect","params":{"texts":[%b]}}' % texts


def _listed(count: int, length: int) -> bytes:
    return _detect("a", policy={"deny": {"listed": [f"{number:0{length}}" for number in range(count)]}})


def _vault(count: int, length: int) -> bytes:
    return _call("redact", texts=["a"], vault={f"<A_{number}>": "a" * length for number in range(count)})


def _dense(key: str) -> bytes:
    return _detect("a " * (_LEGAL // 2), policy={key: {"letter": ["a"]}})


def _astrlink(text: str) -> bytes:
    return _encoded({"version": 1, "id": 1, "texts": [{"id": 0, "text": text}]})


def _cases() -> Iterator[Case]:
    yield Case("text: just over 8 MiB", "text_bytes", lambda: _detect(_prose(8 * MIB)))
    yield Case("text: 60 MB of prose", "text_bytes", lambda: _detect(_prose(_HUGE)))
    yield Case("text: 60 MB of Chinese", "text_bytes", lambda: _detect("王" * (_HUGE // 3)))
    yield Case("text: 60 MB of escapes", "text_bytes", lambda: _detect('"\\\n' * (_HUGE // 6)))
    yield Case("text: 60 MB of brackets", "text_bytes", lambda: _detect("[{," * (_HUGE // 3)))
    # The emoji makes Python keep four bytes a character, and the surrogate needs the slower parser.
    yield Case(
        "text: 60 MB, emoji, lone surrogate", "text_bytes", lambda: _detect(_prose(_HUGE) + "😀\ud800")
    )
    yield Case("text: 60 MB of context", "text_bytes", lambda: _detect({"text": "", "context": "a" * _HUGE}))
    yield Case(
        "text: 60 MB to restore",
        "text_bytes",
        lambda: _call("restore", text="<A_1>" * (_HUGE // 5), vault={}),
    )
    yield Case("texts: 65,537", "texts", lambda: _detect(*["a"] * (MAX_TEXTS + 1)))
    yield Case("texts: 2 million", "texts", lambda: _raw(b'"abc",' * (MAX_VALUES - 10) + b'"\\ud800"'))
    yield Case("texts: 1 million objects", "texts", lambda: _raw(b'{"text":"a"},' * (10**6 - 10) + b'""'))
    yield Case("values: 20 million", "values", lambda: _raw(b"[]," * (_HUGE // 3) + b"0"))
    yield Case("batch: 65,537", "batch", lambda: _encoded([request(1, "stats")] * (MAX_BATCH + 1)))
    yield Case(
        "nesting: 30 million levels", "nesting", lambda: _raw(b"[" * (_HUGE // 2) + b"]" * (_HUGE // 2))
    )
    yield Case(
        "nesting: at the end of 8 MiB of JSON text",
        "nesting",
        lambda: _detect({"text": f"[{'1,' * (_LEGAL // 2 - 100)}{'[' * 64}{']' * 65}", "format": "json"}),
    )
    slow = {"patterns": {"slow": ["a.*z|a"]}}
    yield Case("pattern: quadratic on 8 MiB", "pattern_work", lambda: _detect("a" * _LEGAL, policy=slow))
    yield Case(
        "pattern: quadratic after 8 MiB of prose",
        "pattern_work",
        lambda: _detect(_prose(_LEGAL - MIB).replace("a", "e"), "a" * (MIB - 100), policy=slow),
    )
    wide = {"patterns": {"wide": ["[01]*1[01]{900}z"]}}
    yield Case("pattern: one slow search, no match", "pattern_work", lambda: _detect(_bits(), policy=wide))
    yield Case(
        "pattern: one slow search, in the last eighth",
        "pattern_work",
        lambda: _detect(_prose(_LEGAL - MIB - 100) + _bits()[:MIB], policy=wide),
    )
    large = {"patterns": {"large": [rf"\pL{{200}}{number}" for number in range(300)]}}
    yield Case("pattern: slow to compile", "pattern_work", lambda: _detect("a", policy=large))
    endless = {"patterns": {"endless": [f"a{number}[b-z]+" for number in range(200_000)]}}
    yield Case("pattern: 200,000 to compile", "pattern_work", lambda: _detect("a", policy=endless))
    for key in ("patterns", "deny"):
        yield Case(f"matches: 4 million of `{key}`", "matches", partial(_dense, key))
    yield Case("list: 1.9 million values", "list_values", partial(_listed, 1_900_000, 8))
    yield Case("list: 50 MB", "list_characters", partial(_listed, 100_000, 500))
    yield Case("vault: 1.5 million values", "vault_values", partial(_vault, 1_500_000, 8))
    yield Case("vault: 50 MB", "vault_characters", partial(_vault, 100_000, 500))
    many = {"patterns": {"many": [f"[01]{{8}}[a-z]{number}" for number in range(5000)]}}
    yield Case("pattern: 5,000 quick ones", "pattern_work", lambda: _detect(_bits(), policy=many))
    yield Case(
        "reply: a restore that would make 100 GB",
        "frame_bytes",
        lambda: _call("restore", text="<EMAIL_1>" * 100_000, vault={"<EMAIL_1>": "a" * 10**6}),
    )
    yield Case(
        "reply: 1.6 million placeholders to restore",
        "frame_bytes",
        lambda: _call("restore", text="<A_1>" * (_LEGAL // 5), vault={"<A_1>": "\x01" * 10}, escape="json"),
    )
    yield Case("frame: over 64 MiB", "frame_bytes", lambda: b"")
    yield Case("AstrLink: 60 MB of prose", _TOKEN_CAP, lambda: _astrlink(_prose(_HUGE)))
    yield Case("AstrLink: 8 MiB of prose", _TOKEN_CAP, lambda: _astrlink(_prose(_LEGAL)))


def _refusal(reply: Any) -> str:
    error = (reply or {}).get("error", {"code": "none"})
    return str(error.get("data", {}).get("limit", error["code"]))


def _measure(case: Case, worker: Worker) -> tuple[list[str], float, float, float]:
    body, cpu_before, started = case.body(), worker.cpu_seconds(), time.perf_counter()
    memory = worker.memory_mib(peak=True)
    worker.send(body, None if body else MAX_FRAME_BYTES + 1)
    refusal = _refusal(reply := worker.receive())
    seconds, cpu = time.perf_counter() - started, worker.cpu_seconds() - cpu_before
    faults = [] if refusal == case.refusal else [f"the refusal was {refusal}"]
    if body and reply:  # Otherwise the worker has exited.
        memory = worker.memory_mib(peak=True)
        if case.refusal != _TOKEN_CAP and worker.call("stats")["tokens_inferred"]:
            faults.append("the model ran")
    return faults + ["memory"] * (memory > _MEMORY_MIB), seconds, cpu, memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="only the cases whose name holds one of these"
    )
    parser.add_argument("--model-dir", default=str(BUILTIN))
    parser.add_argument("--untimed", action="store_true", help="do not fail on time, as on a busy machine")
    options = parser.parse_args()
    cases = [case for case in _cases() if any(name in case.name for name in options.names or [""])]
    if not cases:
        parser.error("no case has such a name")
    print("| Request | Seconds | Worker's CPU seconds | Peak MiB | Missed |\n|---|--:|--:|--:|---|")
    missed = False
    for case in cases:
        for_astrlink = case.refusal == _TOKEN_CAP
        with running(
            ["--model-dir" if for_astrlink else "--manifest", options.model_dir], _GIVE_UP_SECONDS
        ) as worker:
            _ready = worker.receive() if for_astrlink else worker.call("info")
            faults, seconds, cpu, memory = _measure(case, worker)
        faults += ["time"] * (seconds > _SECONDS and not options.untimed)
        missed |= bool(faults)
        print(f"| {case.name} | {seconds:.2f} | {cpu:.2f} | {memory:.0f} | {', '.join(faults)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
