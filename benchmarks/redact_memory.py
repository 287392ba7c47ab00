"""Peak memory of pii-redact on a small and a large file of each shape, with the model off.

    python -m benchmarks.redact_memory [--megabytes 10 100] [--shapes log csv ...]

It exits 1 if a large file needs over 1.2 times the peak of the small one, if any needs over 350 MiB, or if a
value is left. The style is `label`, since `numbered` must remember every value. The shape `mailbox-model` is
the exception: it has the default settings, and only the second limit.
Needs Linux or macOS.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

MOST = 1.2
MOST_MIB = 350
DOMAIN = "@fastmail.com"
FILLER = "The parcel left the depot on time and nothing more is needed from the customer. " * 4


class Shape(NamedTuple):
    suffix: str
    record: Callable[[str], str]
    head: str = ""
    tail: str = ""
    options: tuple[str, ...] = ()
    has_defaults: bool = False


def _line(mail: str) -> str:
    return f"INFO sent to {mail}. {FILLER}\n"


def _object(mail: str) -> str:
    return json.dumps({"to": mail, "status": 200, "note": FILLER})


SHAPES = {
    "log": Shape(".log", _line),
    "one-line": Shape(".txt", lambda mail: f"{mail} {FILLER}"),
    "json": Shape(".json", lambda mail: f"{_object(mail)},", '{"rows": [', "null]}"),
    "json-string": Shape(".json", lambda mail: f"{mail}\\n{FILLER}", '{"log": "', '"}'),
    "jsonl": Shape(".jsonl", lambda mail: f"{_object(mail)}\n"),
    "csv": Shape(".csv", lambda mail: f'{mail},"Say ""hello""\n{FILLER}"\r\n', "to,note\r\n"),
    "mailbox": Shape(
        ".mbox", lambda mail: f"From - Tue Mar  4 10:12:00 2025\nTo: {mail}\n\n{FILLER * 8}\n\n"
    ),
    "html-report": Shape(".log", _line, options=("--format", "html")),
}
SHAPES["mailbox-model"] = SHAPES["mailbox"]._replace(has_defaults=True)


def write_sample(path: Path, shape: Shape, megabytes: int) -> None:
    """Every record has an address of its own, which is the worst case for remembered values."""
    with path.open("w", newline="") as file:
        size = file.write(shape.head)
        for number in count():
            size += file.write(shape.record(f"m.keller{number}{DOMAIN}"))
            if size >= megabytes * 1_000_000:
                break
        file.write(shape.tail)


def peak_mib(arguments: list[str]) -> float:
    command = [sys.executable, "-m", "pii_worker.commands.redact", *arguments]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise SystemExit("pii-redact failed")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def holds_a_value(path: Path) -> bool:
    with path.open("rb") as file:
        return any(
            b"fastmail" in block or b"keller" in block for block in iter(lambda: file.read(2**16), b"")
        )


def measure(shape: Shape, megabytes: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        source, result, policy = (Path(name, file) for file in (f"in{shape.suffix}", "out", "policy.toml"))
        policy.write_text("model = false\n")
        write_sample(source, shape, megabytes)
        settings = [] if shape.has_defaults else ["--policy", str(policy), "--style", "label"]
        peak = peak_mib(["-f", str(source), "-o", str(result), *settings, *shape.options])
        if not shape.options and holds_a_value(result):
            raise SystemExit("a value was left in the output")
        return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs=2, default=[10, 100])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()
    small, large = arguments.megabytes
    print(f"| Shape | Peak at {small} MB | Peak at {large} MB | Ratio |\n|---|---|---|---|")
    has_failed = False
    for name in arguments.shapes:
        first, second = measure(SHAPES[name], small), measure(SHAPES[name], large)
        has_failed |= second > MOST_MIB or (second > MOST * first and not SHAPES[name].has_defaults)
        print(f"| {name} | {first:.1f} MiB | {second:.1f} MiB | {second / first:.2f} |", flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
