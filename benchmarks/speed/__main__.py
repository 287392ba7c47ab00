"""Time whole worker processes against a baseline and Presidio. See docs/speed.md."""

import argparse
import os
from pathlib import Path

from benchmarks.speed import rows
from benchmarks.speed.workbench import Workbench
from pii_manifests import command


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=Path("build/speed"), help="for stand-ins and texts (%(default)s)")
    add("--rows", nargs="+", choices=list(rows.ALL), default=list(rows.ALL), help="default: all")
    add("--threads", type=command.whole_number(1), default=2, help="default: %(default)s")
    add("--presidio", type=Path, metavar="PYTHON", help="an interpreter with Presidio and en_core_web_lg")
    add("--prepare", action="store_true", help="build and install everything, but time nothing")
    add("--small", action="store_true", help="rehearse with two layers and a tenth of the text")
    options = parser.parse_args()
    if options.presidio and not os.access(options.presidio, os.X_OK):
        parser.error(f"{options.presidio} is not a Python interpreter")

    folder = options.work.absolute() / ("small" if options.small else "")
    folder.mkdir(parents=True, exist_ok=True)
    bench = Workbench(
        folder, options.threads, options.presidio and options.presidio.absolute(), options.small
    )
    timings = [rows.ALL[name](bench) for name in options.rows]
    if options.prepare:
        return
    print("| Work | Measured | Target | Met |\n|---|---|---|---|")
    for timing in timings:
        for work, measured, target, met in timing():
            verdict = {None: "", True: "yes", False: "**no**"}[met]
            print(f"| {work} | {measured} | {target} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
