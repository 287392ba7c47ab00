"""Processor time to mask each format, with the model off: `python -m benchmarks.robustness.throughput`.

Each file goes through `pii-redact` in this process, so start-up is not counted. A format passes if it reaches
1 MB/s or takes at most twice as long as prose. Run it again with `--mb 20` to see that the cost is linear.
"""

import argparse
import contextlib
import csv
import io
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from pydoc_data.topics import topics

import xlsxwriter
from faker import Faker

from pii_worker.commands import redact

Record = dict[str, object]

_SENTENCES = re.compile(r"[A-Z][A-Za-z ,.;:'\"()-]+\.")
_WIDE = 200


def _orders() -> Iterator[Record]:
    """Three of the eight fields are personal, and hardly a value comes twice."""
    fake, draw = Faker(), random.Random(0)
    fake.seed_instance(0)
    given, family, cities = (
        [make() for _ in range(500)] for make in (fake.first_name, fake.last_name, fake.city)
    )
    for number in count(1):
        first, last = draw.choice(given), draw.choice(family)
        yield {
            "id": number,
            "full_name": f"{first} {last}",
            "email": f"{first}.{last}{draw.randrange(99)}@gmx.de".lower(),
            "phone": f"+1 415 {draw.randrange(200, 999)} {draw.randrange(10_000):04d}",
            "city": draw.choice(cities),
            "order_date": f"202{draw.randrange(5)}-{draw.randint(1, 12):02d}-{draw.randint(1, 28):02d}",
            "amount": draw.randrange(99_999) / 100,
            "note": draw.choice(["shipped on time", "left at the door", "returned, wrong size", ""]),
        }


def _prose() -> Iterator[str]:
    """The sentences of Python's manual, without its examples and tables, which cost more."""
    paragraphs = (" ".join(one.split()) for one in "".join(topics.values()).split("\n\n"))
    return cycle(f"{one}\n\n" for one in paragraphs if _SENTENCES.fullmatch(one))


def _csv() -> Iterator[str]:
    yield ",".join(next(_orders())) + "\n"
    for record in _orders():
        yield ",".join(f'"{cell}"' if "," in cell else cell for cell in map(str, record.values())) + "\n"


def _wide_csv() -> Iterator[str]:
    draw = random.Random(0)
    yield ",".join(["email", *(f"reading_{number}" for number in range(_WIDE))]) + "\n"
    for record in _orders():
        yield ",".join([str(record["email"]), *(str(draw.randrange(10_000)) for _ in range(_WIDE))]) + "\n"


def _json() -> Iterator[str]:
    return ("[,"[bool(index)] + json.dumps(record) for index, record in enumerate(_orders()))


def _json_lines() -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in _orders())


FILES: dict[str, Callable[[], Iterator[str]]] = {
    "prose.txt": _prose,
    "orders.csv": _csv,
    "wide.csv": _wide_csv,
    "orders.json": _json,
    "orders.jsonl": _json_lines,
    "orders.xlsx": _csv,
}


def write(path: Path, size: int) -> None:
    """Make the one of `FILES` that `path` names, of about `size` bytes. A workbook has those of a CSV."""
    with path.open("w", encoding="utf-8") as file:
        for part in FILES[path.name]():
            size -= file.write(part)
            if size <= 0:
                break
        file.write("]" * (path.suffix == ".json"))
    if path.suffix == ".xlsx":
        rows = list(csv.reader(path.read_text("utf-8").splitlines()))
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


def _seconds(path: Path, size: int) -> float:
    write(path, size)
    policy = path.with_name("policy.toml")
    policy.write_text("model = false\n")
    started = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()) as said:
        failed = redact.main(["-f", str(path), "-o", str(path.with_stem("masked")), "--policy", str(policy)])
    if failed:
        sys.exit(said.getvalue())
    return time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=2, help="the size of each file (default: %(default)s)")
    megabytes = parser.parse_args().mb
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:  # Rules and formats are loaded at first need.
            _seconds(Path(folder, name), 20_000)
        seconds = {name: _seconds(Path(folder, name), int(megabytes * 1e6)) for name in FILES}
    print("| File | Seconds | MB/s | Times prose |\n|---|--:|--:|--:|")
    for name, taken in seconds.items():
        print(f"| {name} | {taken:.2f} | {megabytes / taken:.2f} | {taken / seconds['prose.txt']:.1f} |")
    return int(max(seconds.values()) > max(megabytes, 2 * seconds["prose.txt"]))


if __name__ == "__main__":
    sys.exit(main())
