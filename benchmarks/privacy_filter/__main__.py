"""Measure Privacy Filter's installed graph beside Transformers in FP32. It runs on Linux.

python -m benchmarks.privacy_filter ROW... --data DIR --manifest run.json
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.privacy_filter import agreement, choice, costs
from benchmarks.privacy_filter.runners import Installed, Reference
from pii_installer.sources.hub import cached_files
from pii_manifests import catalog
from pii_manifests.documents import load_runtime

_ROWS = {
    "install": "time and memory of an install, into CACHE/model",
    "agreement": "top labels and F1 beside FP32 (11 GiB the first time)",
    "speed": "512 and 4,096 tokens beside FP32 (12 GiB)",
    "open": "the CPU time to open the graph in this ONNX Runtime",
    "operators": "the time of each operator over 4,096 tokens, on one thread",
    "long": "time, memory, progress and cancelling for one long request",
    "windows": "a long text's labels in windows beside one pass",
    "choice": "one model's column of the table in docs/models.md; without --manifest, the built-in model's",
}


def main() -> None:
    """Print the rows that the command line asks for, as a Markdown table."""
    epilog = "rows:\n" + "\n".join(f"  {name:<10} {meaning}" for name, meaning in _ROWS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="+", choices=_ROWS, metavar="ROW")
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--manifest", type=Path, help="from `pii-install privacy-filter`")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=128_000, help="the length of the long text")
    parser.add_argument("--cache", type=Path, default=Path("build/privacy_filter"), help="for FP32 logits")
    options = parser.parse_args()
    if options.manifest is None and not set(options.rows) <= {"install", "choice"}:
        parser.error("these rows need --manifest")
    print("| What | Measured |\n|---|---|")
    for row in sorted(options.rows, key=list(_ROWS).index):
        for line in _measure(row, options):
            print(f"| {line} |", flush=True)


def _measure(row: str, options: argparse.Namespace) -> Iterator[str]:
    if row == "choice":
        return choice.column(options.manifest, options.data)
    if row == "install":
        return costs.install(_weights(), options.cache / "model")
    installed = Installed(load_runtime(options.manifest), options.threads)
    if row == "open":
        return costs.opening(installed)
    if row == "operators":
        return costs.operators(installed, options.data)
    if row == "long":
        return costs.long_request(installed, options.manifest, options.threads, options.data, options.tokens)
    if row == "windows":
        return agreement.with_one_pass(installed, options.data, options.tokens)
    reference = Reference(_weights(), options.threads, options.cache)
    return (costs.speed if row == "speed" else agreement.with_fp32)(installed, reference, options.data)


def _weights() -> Path:
    return cached_files(catalog.default("privacy-filter"))


if __name__ == "__main__":
    main()
