"""Teach the built-in model `employee_id` from 200 examples, with pii-train's defaults."""

import json
import os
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
    command.parser(_NAME, __doc__, _NAME).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seconds = _train(Path(scratch))
        with installed(Path(scratch) / "tuned") as manifest:
            tuned = Detector(manifest)
            unseen = examples(UNSEEN, 400, seed=1)
            new = score(unseen, predict(tuned, unseen).predictions, [KIND]).micro("exact")
            before, after = _old_kinds(Detector()), _old_kinds(tuned)
    print(f"CPU time of pii-train: {seconds:.0f} s")
    print(f"{KIND} on unseen phrasings: exact F1 {new.f1:.3f}, over {new.expected} values")
    print(f"The ten kinds on the development set: exact macro F1 {before:.4f} before, {after:.4f} after")
    return 0


def _train(folder: Path) -> float:
    write_examples(examples(SEEN, 200, seed=0), folder / "staff.jsonl")
    (folder / "labels.json").write_text(json.dumps({"span_class_names": ["O", KIND]}))
    program = "from pii_trainer.training.cli import main; raise SystemExit(main())"
    arguments = ["staff.jsonl", "--label-space-json", "labels.json", "--output-dir", "tuned"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=folder, check=True, stdout=sys.stderr)
    times = os.times()
    return times.children_user + times.children_system


def _old_kinds(detector: Detector) -> float:
    texts = development.examples()
    return score(texts, predict(detector, texts).predictions, KINDS).macro("exact").f1 or 0.0


if __name__ == "__main__":
    sys.exit(command.run(_NAME, main))
