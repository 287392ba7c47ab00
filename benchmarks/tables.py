"""Processor time for tables of short cells, against prose of the same size: `python -m benchmarks.tables`."""

import argparse
import json
import random
import time
from collections.abc import Callable
from pydoc_data.topics import topics

from faker import Faker

from pii_worker import Detector, Policy

Rows = list[list[str]]


def _customers(count: int) -> Rows:
    fake = Faker()
    fake.seed_instance(0)
    header = ["id", "name", "email", "phone", "city", "joined", "balance"]
    values: list[Callable[[], object]] = [
        *(fake.name, fake.email, fake.phone_number, fake.city, fake.date),
        lambda: fake.random_int(0, 99_999) / 100,
    ]
    return [header, *([str(number), *(str(value()) for value in values)] for number in range(count))]


def _readings(count: int) -> Rows:
    draw = random.Random(0)
    rows = (
        [f"S-{draw.randrange(9999)}", *(f"{draw.uniform(0, 99):.2f}" for _ in range(5))] for _ in range(count)
    )
    return [["sensor", "a", "b", "c", "d", "e"], *rows]


def _csv(rows: Rows) -> str:
    return "".join(",".join(row) + "\n" for row in rows)


def _markdown(rows: Rows) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _sql(rows: Rows) -> str:
    values = ",\n".join(
        "('{}')".format("', '".join(cell.replace("'", "''") for cell in row)) for row in rows[1:]
    )
    return f"INSERT INTO t ({', '.join(rows[0])}) VALUES\n{values};\n"


def _json(rows: Rows) -> str:
    return json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])


def _seconds_per_character(detector: Detector, text: str, policy: Policy | None = None) -> float:
    started = time.process_time()
    detector.detect(text, policy=policy)
    return (time.process_time() - started) / len(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300)
    count = parser.parse_args().rows
    detector = Detector(threads=1, cache_mb=0)
    tables = {"Customers": _customers(count), "Sensor readings": _readings(count)}
    forms = {"CSV": _csv, "Markdown": _markdown, "SQL": _sql, "JSON": _json}
    detector.detect(_csv(tables["Customers"][:20]))  # Rules load their tables at first need.
    manual = " ".join(
        " ".join(topics[name] for name in ("execmodel", "objects", "exceptions", "types")).split()
    )
    prose, screened = (
        _seconds_per_character(detector, manual[: 80 * count], Policy(screen=on)) for on in (False, True)
    )
    print(f"Prose that the model reads: {prose * 1e6:.1f} µs a character")
    print(f"Prose that the screen passes over: {screened / prose:.2f} times that\n")
    print(f"| Times prose | {' | '.join(forms)} |\n|---|{'--:|' * len(forms)}")
    for name, rows in tables.items():
        ratios = [_seconds_per_character(detector, form(rows)) / prose for form in forms.values()]
        print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |")


if __name__ == "__main__":
    main()
