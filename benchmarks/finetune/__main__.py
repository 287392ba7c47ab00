"""Teach a base model `employee_id` from 200 examples, with pii-train's defaults."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.finetune.staff import KIND, SEEN, UNSEEN, examples
from pii_manifests import KINDS, command
from pii_trainer.datasets import write_examples
from pii_trainer.evaluation import score
from pii_trainer.evaluation.predicting import predict
from pii_trainer.recipe import development
from pii_trainer.training.report import installed
from pii_worker import Detector

_NAME = "python -m benchmarks.finetune"


def main() -> int:
    """Train, install and score, and print the figures."""
    parser = command.parser(_NAME, __doc__, f"{_NAME}\n{_NAME} --base privacy-filter --manifest run.json")
    parser.add_argument("--base", default="builtin", help="as for pii-train (default: builtin)")
    parser.add_argument("--manifest", type=Path, help="any other base as installed, for its score before")
    arguments = parser.parse_args()
    if (arguments.base == "builtin") != (arguments.manifest is None):
        parser.error("--base and --manifest go together")
    before = _old_kinds(Detector(arguments.manifest))
    with tempfile.TemporaryDirectory() as scratch:
        _train(Path(scratch), arguments.base)
        with installed(Path(scratch) / "tuned") as manifest:
            tuned = Detector(manifest)
            unseen = examples(UNSEEN, 400, seed=1)
            new = score(unseen, predict(tuned, unseen).predictions, [KIND]).micro("exact")
            print(f"{KIND} on unseen phrasings: exact F1 {new.f1:.3f}, over {new.expected} values")
            after = _old_kinds(tuned)
    print(f"The ten kinds on the development set: exact macro F1 {before:.4f} before, {after:.4f} after")
    return 0


def _train(folder: Path, base: str) -> None:
    data, labels = folder / "staff.jsonl", folder / "labels.json"
    write_examples(examples(SEEN, 200, seed=0), data)
    labels.write_text(json.dumps({"span_class_names": ["O", KIND]}))
    program = "from pii_trainer.training.cli import main; raise SystemExit(main())"
    arguments = [data, "--base", base, "--label-space-json", labels, "--output-dir", folder / "tuned"]
    subprocess.run([sys.executable, "-c", program, *map(str, arguments)], check=True, stdout=sys.stderr)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"pii-train: {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {peak / 2**30:.1f} GiB at its peak")


def _old_kinds(detector: Detector) -> float:
    texts = development.examples()
    return score(texts, predict(detector, texts).predictions, KINDS).macro("exact").f1 or 0.0


if __name__ == "__main__":
    sys.exit(command.run(_NAME, main))
