"""False masks, leaks, changed history and failed edits in a coding agent's conversations."""

import sys
from pathlib import Path

from benchmarks.conversations import edits, run
from benchmarks.conversations.sessions import sessions
from pii_manifests import command
from pii_worker import Detector

_NAME = "python -m benchmarks.conversations"
_FILES = 60


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = command.parser(_NAME, __doc__, f"{_NAME} DATA")
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("--manifest", type=Path, help="default: the built-in model")
    parser.add_argument("--errors", action="store_true", help="list the false masks")
    options = parser.parse_args()
    tally = run(Detector(options.manifest), sessions(options.data))
    for value, count in tally.false_masks.most_common() if options.errors else ():
        print(f"{count} x {value!r}")
    print("| KB | False masks | Per 100 KB | Planted words hidden | Turns that changed an earlier message |")
    print("|--:|--:|--:|--:|--:|")
    print(
        f"| {tally.size / 1000:,.0f} | {tally.false_masks.total()} | {tally.false_per_100_kb:.1f} "
        f"| {tally.personal - tally.leaked} of {tally.personal} "
        f"| {tally.turns_that_changed_history} of {tally.turns} |"
    )
    print("", *edits.table(Detector(policy={"model": False}), _FILES), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
