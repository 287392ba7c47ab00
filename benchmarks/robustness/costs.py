"""Processor time for awkward texts, against prose: `python -m benchmarks.robustness.costs`.

The model reads all of the prose, with the screen off. A text fails if a token of it takes over twice as long.
Some texts, like a run of spaces, have hardly any tokens. Each counts as having at least as many as prose.
"""

import argparse
import sys
import time
from pydoc_data.topics import topics

from pii_worker.engine import Engine
from pii_worker.monitor import Monitor
from pii_worker.policy.settings import Policy
from pii_worker.text.spans import Text

_MOST = 2
_CHARACTERS = [
    *'aA1 \n.-@/\\"<=:%_+',
    "王",
    "１",
    "é",
    "😀",
    "\u0301",
    "\u200b",
    "\u200d",
    "\ud800",
    "\ufdfa",
]
_NEAR_MATCHES = [
    *("a@", "a@b.", "a.", "1.", "1-", "1 ", "1.2.3.", "a:", "::1:", "+1 (", "+44 20 ", "202-555-014 "),
    *(
        "4111 1111 1111 1112 ",
        "GB82 WEST ",
        "2024-13-",
        "http://",
        "http://a:b",
        "www.",
        "sk-",
        "eyJ",
        "eyJa.",
    ),
    *("password=", 'password: "', "token ", "Bearer ", "-----BEGIN ", "-----BEGIN PRIVATE KEY-----\n"),
    *("<EMAIL_", "<EMAIL_1>", "\\u00", "\\n", "a\u200b", "Anna ", "Anna Lee, ", "电话1", "a@example.org "),
]


def _cost(engine: Engine, method: str, text: str, policy: Policy | None = None) -> tuple[float, int]:
    started, tokens = time.process_time(), engine.tokens_read
    if method == "detect":
        engine.detect([Text(text)], policy, Monitor())
    else:
        engine.redact([Text(text)], policy, "numbered", None, None, Monitor())
    return time.process_time() - started, engine.tokens_read - tokens


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="*", metavar="UNIT", help="repeat these instead of the usual ones")
    parser.add_argument("--method", choices=("detect", "redact"), default="detect")
    parser.add_argument("--manifest")
    parser.add_argument("--characters", type=int, default=6000)
    options = parser.parse_args()
    engine = Engine(options.manifest, threads=1, cache_mb=0)
    manual = " ".join(" ".join(topics[name] for name in ("execmodel", "objects", "exceptions")).split())
    prose = (manual * (options.characters // len(manual) + 1))[: options.characters]
    prose_seconds, prose_tokens = min(
        _cost(engine, options.method, prose, Policy(screen=False)) for _ in range(3)
    )
    print(f"Prose: {prose_tokens} tokens, {prose_seconds / prose_tokens * 1e6:.0f} µs each\n")
    print("| Repeated | Tokens | CPU seconds | Times prose |\n|---|--:|--:|--:|")
    ratios: dict[str, float] = {}
    for unit in options.units or [*_CHARACTERS, *_NEAR_MATCHES]:
        _cost(engine, options.method, unit * 20)  # Rules load their tables at first need.
        seconds, tokens = _cost(engine, options.method, unit * (options.characters // len(unit)))
        ratios[unit] = seconds / max(tokens, prose_tokens) / (prose_seconds / prose_tokens)
        print(f"| `{unit!a}` | {tokens} | {seconds:.2f} | {ratios[unit]:.2f} |", flush=True)
    worst = max(ratios, key=ratios.__getitem__)
    print(f"\nWorst of {len(ratios)}: {worst!a}, {ratios[worst]:.2f} times prose")
    return int(ratios[worst] > _MOST)


if __name__ == "__main__":
    sys.exit(main())
