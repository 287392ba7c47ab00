"""What documents cost, in processor time, with the model off.

    python -m benchmarks.documents [--pages 20] [--rows 8000]

It exits 1 if painting and writing a PDF takes over 0.2 s a page, or if a workbook of ten times the rows takes
over fifteen times as long. It needs the `dev` extra.
"""

import argparse
import gc
import io
import sys
import time
from typing import NamedTuple

import xlsxwriter

from benchmarks.robustness.documents import pdf_of
from pii_worker import Policy
from pii_worker.engine import Engine
from pii_worker.formats import FORMATS
from pii_worker.masking.edits import replacements

MOST_SECONDS_A_PAGE = 0.2
MOST_GROWTH = 15
LINE = "The parcel left the depot on time, and user{}@fastmail.com was told that nothing more is needed."


class Cost(NamedTuple):
    characters: int
    reading: float
    finding: float
    writing: float


def measure(format: str, content: str | bytes) -> Cost:
    session = Engine(policy=Policy(model=False), cache_mb=0).session("numbered", None)
    start = time.process_time()
    document = FORMATS[format].read(content)
    read = time.process_time()
    [edits] = session.mask(session.read([document]))
    found = time.process_time()
    document.rebuilt(replacements(edits))
    return Cost(len(document.text), read - start, found - read, time.process_time() - found)


def pdf(pages: int) -> bytes:
    """Full pages in colour, which is slower to compress than grey, with a value on each line."""
    lines = " ".join(f"({LINE.format(number)}) '" for number in range(55))
    return pdf_of([f"0 0.2 0.6 rg 60 750 490 20 re f BT /F 10 Tf 12 TL 60 740 Td {lines} ET"] * pages)


def workbook(rows: int) -> bytes:
    with xlsxwriter.Workbook(output := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "email", "qty", "price", "note", "status"])
        for row in range(1, rows):
            note = f"order {row} shipped on time"
            sheet.write_row(row, 0, [row, f"user{row}@fastmail.com", row % 50, row / 100, note, "open"])
    return output.getvalue()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=20)
    parser.add_argument("--rows", type=int, default=8000, help="the default is 2 MB of XML")
    arguments = parser.parse_args()
    gc.set_threshold(100_000)  # As pii-redact does.
    measure("pdf", pdf(1))  # The first use loads libraries and rules.
    costs = {
        f"PDF, {arguments.pages} pages": measure("pdf", pdf(arguments.pages)),
        f"Workbook, {arguments.rows:,} rows": measure("xlsx", workbook(arguments.rows)),
        f"Workbook, {10 * arguments.rows:,} rows": measure("xlsx", workbook(10 * arguments.rows)),
        "Prose": measure("text", "\n".join(map(LINE.format, range(arguments.rows)))),
    }
    print("| Input | Characters | Reading | Finding | Writing |\n|---|--:|--:|--:|--:|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.characters:,} | " + " | ".join(f"{one:.2f} s" for one in cost[1:]) + " |")
    pages, small, large, _ = costs.values()
    each_page, growth = pages.writing / arguments.pages, sum(large[1:]) / sum(small[1:])
    print(f"Painting and writing: {each_page:.3f} s a page. Ten times the rows: {growth:.1f} times the time.")
    return int(each_page > MOST_SECONDS_A_PAGE or growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
