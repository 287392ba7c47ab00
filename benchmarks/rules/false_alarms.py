"""What the rules report in real code and logs.

    python -m benchmarks.rules.false_alarms FOLDER... [--list]

Real files hold real values (authors' emails, clients' addresses), so the counts are an upper bound on the
false alarms. `--list` prints each report for review.
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.rules.corpus import sample
from pii_worker import Detector, Policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--mb", type=float, default=5, help="megabytes to read from each folder")
    parser.add_argument(
        "--half", type=int, choices=(0, 1), help="read half the files: 0 to tune on, 1 to report"
    )
    parser.add_argument("--list", action="store_true", help="print each distinct value in its line")
    options = parser.parse_args()
    detector = Detector(policy=Policy(model=False), cache_mb=0)
    for folder in options.folders:
        counts: Counter[str] = Counter()
        examples: dict[str, str] = {}
        repeats: Counter[str] = Counter()
        size = 0
        for path, text in sample(folder, int(options.mb * 1e6), options.half):
            size += len(text.encode())
            for span in detector.detect(text):
                value = text[span.start : span.end]
                before = text[max(0, span.start - 50) : span.start].rpartition("\n")[2].lstrip()
                after = text[span.end : span.end + 20].partition("\n")[0]
                examples.setdefault(value, f"{span.label} {path.name}: {before}«{value[:60]!r}»{after}")
                counts[span.label] += 1
                repeats[value] += 1
        rate = (counts.total() - counts["email"]) * 1e5 / size
        print(f"{folder}: {size / 1e6:.2f} MB, {dict(counts)}, {rate:.2f} per 100 KB without emails")
        if options.list:
            for value, example in sorted(examples.items(), key=lambda item: item[1]):
                print(f"  {repeats[value]}x {example}")


if __name__ == "__main__":
    main()
