"""Many mixed requests through one worker: `python -m benchmarks.robustness.soak`.

Every request must get exactly one reply, of the right sort, and memory must level off. Stderr goes unread
until the end.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

from benchmarks.robustness.worker import Worker, request, running
from pii_worker.rpc import faults

_REQUESTS = 100_000
_IN_FLIGHT = 32
_SAMPLES = 10
_MOST_GROWTH = 1.05
_FULL = 0.99
_WORDS = "please check why the build fails when Maria Keller sends 王芳 her invoice 😀 on Monday \ud83d"
_BAD_CALLS: list[tuple[str, dict[str, Any], int]] = [
    ("detcet", {}, faults.METHOD_NOT_FOUND),
    ("detect", {"texts": [1]}, faults.INVALID_PARAMS),
    ("detect", {"texts": [{"text": "{", "format": "json"}]}, faults.INVALID_PARAMS),
    ("detect", {"texts": ["a"], "policy": {"patterns": {"broken": ["("]}}}, faults.INVALID_PARAMS),
    ("detect", {"texts": [{"text": "[" * 65 + "]" * 65, "format": "json"}]}, faults.OVER_LIMIT),
]


def _address(number: int) -> str:
    return f"user{number}@example.org"


def _short_request(number: int, random: Random) -> tuple[dict[str, Any], int | None]:
    """A prompt of a few words that no other has. These take longest to fill the cache."""
    text = f"{_address(number)} {' '.join(random.choices(_WORDS.split(), k=6))}"
    return request(number, random.choice(["detect", "redact"]), texts=[text]), None


def _request(number: int, random: Random) -> tuple[dict[str, Any], int | None]:
    """A request whose text no other has, and the error that it is due."""
    words = random.choices(_WORDS.split(), k=2000 if random.random() < 0.002 else random.randint(1, 12))
    text = f"{_address(number)} {' '.join(words)}"
    policy = {"patterns": {"ticket": [f"T-{number}[0-9]+"]}, "deny": {"project": [f"Bird{number}"]}}
    calls: list[tuple[int, str, dict[str, Any], int | None]] = [
        (25, "detect", {"texts": [text, "The same system prompt."], "offsets": "utf16"}, None),
        (5, "detect", {"texts": [text], "policy": policy, "progress": number}, None),
        (5, "redact", {"texts": [{"text": json.dumps({"note": text}), "format": "json"}]}, None),
        (20, "redact", {"texts": [text], "vault": {"<PHONE_1>": f"+1 202 555 {number}"}}, None),
        (25, "restore", {"text": "<EMAIL_1> <EM", "vault": {"<EMAIL_1>": text}, "partial": True}, None),
        (10, random.choice(["info", "stats"]), {}, None),
        (10, *random.choice(_BAD_CALLS)),
    ]
    _, method, params, code = random.choices(calls, [call[0] for call in calls])[0]
    return request(number, method, **params), code


def _is_own_result(message: dict[str, Any], result: Any) -> bool:
    address = _address(message["id"])
    if message["method"] == "detect":
        return any(
            span["start"] == 0 and span["end"] >= len(address) for span in result["results"][0]["spans"]
        )
    if message["method"] == "redact":
        return address in json.dumps(result["vault"]) and address not in result["results"][0]["text"]
    return bool(message["method"] != "restore" or result["text"].startswith(address))


def soak(worker: Worker, count: int, *, short: bool = False) -> Iterator[tuple[int, Counter[str]]]:
    """Yields the requests answered and their outcomes so far, ten times. It raises at a wrong reply."""
    random, outcomes = Random(0), Counter[str]()
    waiting: dict[int, tuple[dict[str, Any], set[int | None]]] = {}

    def receive() -> None:
        message = worker.receive()
        assert message is not None, f"the worker ended with {len(waiting)} requests unanswered"
        for reply in message if isinstance(message, list) else [message]:
            if "method" in reply:
                assert reply["params"]["token"] in waiting, "progress came after the reply"
                continue
            assert reply["id"] in waiting, f"a second reply, or a stray one: {reply}"
            sent, allowed = waiting.pop(reply["id"])
            code = reply.get("error", {}).get("code")
            assert code in allowed and (code or _is_own_result(sent, reply["result"])), (sent, reply)
            outcomes[str(code or "result")] += 1

    number = 0
    for goal in (count * step // _SAMPLES for step in range(1, _SAMPLES + 1)):
        while number < goal:
            size = min(random.choice([1] * 19 + [5]), goal - number)
            batch = [(_short_request if short else _request)(number + index, random) for index in range(size)]
            waiting |= {message["id"]: (message, {code}) for message, code in batch}
            worker.send(json.dumps([message for message, _ in batch] if size > 1 else batch[0][0]).encode())
            if random.random() < 0.05:
                waiting[number][1].add(faults.CANCELLED)
                cancel = {"jsonrpc": "2.0", "method": "$/cancelRequest", "params": {"id": number}}
                worker.send(json.dumps(cancel).encode())
            number += size
            while len(waiting) > _IN_FLIGHT:
                receive()
        while waiting:
            receive()
        yield number, outcomes
    worker.stdin.close()
    assert worker.receive() is None, "a message came after the last reply"
    assert not worker.stderr.read(), "the worker wrote to stderr"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pii-worker.")
    parser.add_argument("--requests", type=int, default=_REQUESTS, help="default: %(default)s")
    parser.add_argument("--short", action="store_true", help="send only short texts, to detect and to redact")
    parser.add_argument("--replies-only", action="store_true", help="for a run too short to judge memory by")
    options, arguments = parser.parse_known_args()
    print("| Requests | Resident MiB | Cache MiB | Outcomes |\n|--:|--:|--:|---|")
    memory, cached = [], []
    with running(arguments) as worker:
        for answered, outcomes in soak(worker, options.requests, short=options.short):
            memory.append(worker.memory_mib())
            cached.append(worker.call("stats")["cache_bytes"] / 2**20)
            print(
                f"| {answered} | {memory[-1]:.1f} | {cached[-1]:.1f} | {dict(sorted(outcomes.items()))} |",
                flush=True,
            )
    growth = memory[-1] / memory[_SAMPLES // 2 - 1]
    print(f"\nEach request had one reply. Memory grew by {growth - 1:.1%} over the second half.")
    if options.replies_only:
        return 0
    if cached[_SAMPLES // 2 - 1] < _FULL * cached[-1]:
        print("The cache was still filling; raise --requests or lower --cache-mb.")
        return 1
    return int(growth > _MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
