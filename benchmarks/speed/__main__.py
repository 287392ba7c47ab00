"""Time whole worker processes against an earlier commit and Presidio. See docs/speed.md."""

import argparse
import compileall
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import rows
from benchmarks.speed.process import PACKAGES, ROOT, Program
from pii_manifests import command


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder of public sets, with eval/ and unlabelled/")
    add("--baseline", default="fcac459", metavar="COMMIT", help="the version to compare with (%(default)s)")
    add("--rows", nargs="+", choices=list(rows.ALL), default=list(rows.ALL), help="default: all")
    add("--threads", type=command.whole_number(1), default=2, help="default: %(default)s")
    add("--runs", type=command.whole_number(1), default=3, help="for each median (%(default)s)")
    add("--presidio", type=Path, metavar="PYTHON", help="an interpreter with Presidio and en_core_web_lg")
    add("--privacy-filter", type=Path, metavar="MANIFEST", help="the runtime manifest of Privacy Filter")
    options = parser.parse_args()
    if not (options.data / "eval").is_dir():
        parser.error(f"{options.data} has no folder eval; docs/speed.md says what it must hold")
    if options.presidio and not os.access(options.presidio, os.X_OK):
        parser.error(f"{options.presidio} is not a Python interpreter")

    worker = [sys.executable, "-P", "-m", "pii_worker", "--threads", str(options.threads)]
    peer = Path(__file__).with_name("presidio_peer.py")
    with TemporaryDirectory() as baseline:
        _check_out(options.baseline, Path(baseline))
        # As pip does for an installed package, and has done for Presidio.
        for folder in (checkout / package for checkout in (ROOT, Path(baseline)) for package in PACKAGES):
            compileall.compile_dir(folder, quiet=1)
        setup = rows.Setup(
            ours=Program(worker),
            baseline=Program(worker, Path(baseline)),
            presidio=options.presidio and Program([str(options.presidio), "-P", str(peer)]),
            privacy_filter=options.privacy_filter
            and Program([*worker, "--manifest", str(options.privacy_filter)]),
            data=options.data,
            runs=options.runs,
        )
        print("| Work | Measured | Comparison |\n|---|---|---|")
        for name in options.rows:
            for row in rows.ALL[name](setup):
                print(f"| {' | '.join(row)} |", flush=True)


def _check_out(commit: str, folder: Path) -> None:
    git = ["git", "archive", "--format=zip", "-0", commit, *PACKAGES]
    done = subprocess.run(git, cwd=ROOT, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"git cannot read {commit}; run the benchmark in a full clone, or give --baseline")
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)


if __name__ == "__main__":
    main()
