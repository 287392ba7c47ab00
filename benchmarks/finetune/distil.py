"""Compare shapes of student, and distilling from 12 layers, on one pass over tweets with names."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from transformers import PreTrainedModel

from pii_manifests import KINDS, command
from pii_trainer.evaluation import Counts
from pii_trainer.recipe import public_sets, student
from pii_trainer.recipe.rounds import ROUNDS, draw_examples
from pii_trainer.training.loop import Schedule, fit, predict
from pii_trainer.training.windows import Window, cut_windows
from pii_worker.model.tags import bioes_labels

_NAME = "python -m benchmarks.finetune.distil"
_TAGS = bioes_labels(KINDS)
_HELD_OUT = 1_500
# Layers, feed-forward width, learning rate, and whether the first model teaches it.
_TRIALS = (
    (12, 1536, 1.5e-4, False),
    (6, 768, 2.5e-4, True),
    (6, 768, 2.5e-4, False),
    (4, 1536, 2.5e-4, False),
)


def main() -> int:
    parser = command.parser(_NAME, __doc__, f"{_NAME} public-sets")
    parser.add_argument("data", type=Path, help="the folder of public training sets")
    data = parser.parse_args().data
    sample, tweets = draw_examples(ROUNDS[0], 0, data), public_sets.tweets(data)
    Random(0).shuffle(tweets)
    taught: list[Window] = []
    print("| Layers | Width | Teacher | CPU seconds | Token F1 |\n|--:|--:|---|--:|--:|")
    for layers, width, rate, distilled in _TRIALS:
        model, tokenizer = student.untrained_model(sample, layers, width)
        windows = list(cut_windows(tweets, tokenizer, _TAGS, student.WINDOW))
        held_out, windows = windows[:_HELD_OUT], windows[_HELD_OUT:]
        started = time.process_time()
        fit(model, [taught if distilled else windows], Schedule(rate))
        taught = taught or [
            replace(windows[i], teacher=r.exp().half().numpy()) for i, r in predict(model, windows)
        ]
        seconds = time.process_time() - started
        row = (layers, width, "yes" if distilled else "no", round(seconds), f"{_f1(model, held_out):.3f}")
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    return 0


def _f1(model: PreTrainedModel, windows: Sequence[Window]) -> float:
    person = [index for index, tag in enumerate(_TAGS) if tag.endswith("private_person")]
    counts = Counts()
    for index, rows in predict(model, windows):
        found = (rows.exp()[1:-1, person].sum(1) > 0.5).numpy()
        true = ~windows[index].allowed[1:-1, 0]
        both = int((found & true).sum())
        counts += Counts(both, int(found.sum()), both, int(true.sum()))
    return counts.f1 or 0.0


if __name__ == "__main__":
    sys.exit(command.run(_NAME, main))
