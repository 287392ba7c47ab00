"""What each of Privacy Filter's six transition biases does to precision and recall.

The model reads every text once. Its logits are then decoded with one bias moved at a time.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from tqdm import tqdm

from pii_manifests import command
from pii_trainer.datasets import Example, read_examples
from pii_trainer.evaluation import score
from pii_trainer.evaluation.report import rate
from pii_worker import Span
from pii_worker.model.decoding import decode
from pii_worker.model.reader import Model
from pii_worker.model.tags import BIAS_NAMES, Floats
from pii_worker.model.tokens import Tokens
from pii_worker.monitor import Monitor
from pii_worker.opf import checkpoints
from pii_worker.opf.results import make_result

_NAME = "python -m benchmarks.finetune.biases"
_VALUES = (-4, -2, 2, 4)


class _Reading(NamedTuple):
    example: Example
    tokens: Tokens
    rows: list[Floats]


def main() -> int:
    """Print a Markdown table with a row for each setting, and two columns for each data set."""
    parser = command.parser(_NAME, __doc__, f"{_NAME} en_gum.jsonl.gz en_tab.jsonl.gz")
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, metavar="DATASET", help="each is scored on the kinds that it holds")
    add("--checkpoint", help="a folder of weights or a run.json (default: the published model)")
    add("--tokens", type=command.whole_number(1), default=20_000, help="to sample from each (default: 20000)")
    arguments = parser.parse_args()
    model = checkpoints.load(arguments.checkpoint, "cpu")
    sets = {path.name.partition(".")[0]: _read(model, path, arguments.tokens) for path in arguments.datasets}
    for name, readings in sets.items():
        spans = [span for reading in readings for span in reading.example.spans]
        kinds = ", ".join(sorted({span.label for span in spans}))
        print(f"{name}: {len(readings)} texts, {len(spans)} values of {kinds}")
    print("\n| Bias | Value |", *(f"{name} P | {name} R |" for name in sets))
    print("|---|--:|" + "--:|--:|" * len(sets))
    print("| None | |", *(_cells(model, readings, {}) for readings in sets.values()))
    print("| Argmax | |", *(_cells(model, readings, {}, argmax=True) for readings in sets.values()))
    for bias in BIAS_NAMES:
        for value in _VALUES:
            cells = (_cells(model, readings, {bias: value}) for readings in sets.values())
            print(f"| `{bias}` | {value:+} |", *cells)
    return 0


def _read(model: Model, path: Path, budget: int) -> list[_Reading]:
    """Whole texts in a seeded order, until they hold `budget` tokens."""
    examples = list(read_examples(path))
    Random(0).shuffle(examples)
    readings = []
    with tqdm(total=budget, unit="token", desc=path.name, leave=False, disable=None) as bar:
        for example in examples:
            tokens, rows = model.logits(example.text, Monitor())
            readings.append(_Reading(example, tokens, list(rows)))
            bar.update(len(tokens.ids))
            budget -= len(tokens.ids)
            if budget <= 0:
                break
    return readings


def _cells(
    model: Model, readings: Sequence[_Reading], biases: Mapping[str, float], *, argmax: bool = False
) -> str:
    """Precision and recall in characters, since a bias moves the ends of spans as well as their number."""
    grammar = model.adapter.grammar(biases)

    def spans(reading: _Reading) -> Iterator[Span]:
        entities = decode(reading.rows, reading.tokens, model.adapter, grammar, argmax=argmax)
        for found in make_result(reading.example.text, entities, "typed", trim=True).detected_spans:
            yield Span(found.start, found.end, model.manifest.label_mapping[found.label] or found.label)

    examples = [reading.example for reading in readings]
    kinds = {span.label for example in examples for span in example.spans}
    counts = score(examples, [list(spans(reading)) for reading in readings], kinds).micro("character")
    return f"{rate(counts.precision)} | {rate(counts.recall)} |"


if __name__ == "__main__":
    sys.exit(command.run(_NAME, main))
