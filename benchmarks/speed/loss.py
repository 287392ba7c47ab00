"""What the screen loses, with each evaluation set joined into long texts. See docs/speed.md."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import texts
from pii_manifests import command
from pii_trainer.datasets import Example, read_examples
from pii_trainer.evaluation import Counts, score
from pii_trainer.recipe import development
from pii_worker import Span, Text
from pii_worker.engine import Engine
from pii_worker.monitor import Monitor

REPORTS = "user-reports"
_CODE_LINES = 20
_LONGEST_AMONG_CODE = 200
_JOINED_CHARACTERS = 10_000


class Loss(NamedTuple):
    """Of the `spans` found without the screen, how many it `lost`, and the overlap counts either way."""

    spans: int = 0
    lost: int = 0
    without: Counts = Counts()
    screened: Counts = Counts()
    tokens: int = 0
    screened_out: int = 0

    def plus(self, other: "Loss") -> "Loss":
        """This and `other` together."""
        return Loss._make(mine + theirs for mine, theirs in zip(self, other, strict=True))  # type: ignore[operator]

    def row(self, name: str) -> str:
        """As a table row that starts with `name`."""
        return (
            f"| {name} | {self.spans:,} | {self.lost} ({self.lost / max(self.spans, 1):.2%}) "
            f"| {self.without.f1 or 0:.4f} | {self.screened.f1 or 0:.4f} "
            f"| {self.screened_out / self.tokens:.0%} |"
        )


def count_lost(without: Sequence[tuple[int, int]], screened: Sequence[tuple[int, int]]) -> int:
    """How many spans found `without` the screen are touched by none of the `screened` ones."""
    return sum(not any(start < last and first < end for first, last in screened) for start, end in without)


def evaluation_sets(folder: Path) -> Iterator[tuple[str, list[Example]]]:
    """The development set and each set in `folder`, by name."""
    yield "development", development.examples()
    for path in sorted(folder.glob("*.jsonl*")):
        if not path.name.startswith(REPORTS):  # Those are cases to pass or fail, without spans.
            yield path.name.partition(".")[0], list(read_examples(path))


def among_code(examples: Sequence[Example]) -> list[Example]:
    """Short `examples` that hold a value, each after some real code. Lone values are the easiest to miss."""
    lines = texts.code().splitlines()
    starts = range(0, len(lines), _CODE_LINES)
    chosen = [example for example in examples if example.spans and len(example.text) <= _LONGEST_AMONG_CODE]
    return [
        example
        for start, planted in zip(starts, chosen[:: max(1, len(chosen) // len(starts))], strict=False)
        for example in (Example("\n".join(lines[start : start + _CODE_LINES])), planted)
    ]


def joined(examples: Sequence[Example], size: int) -> Iterator[Example]:
    """About `size` bytes of `examples`, taken evenly from all of them, as long texts."""
    # Not every set says which kinds it labels.
    kinds = frozenset(span.label for example in examples for span in example.spans)
    step = max(1, round(sum(len(example.text.encode(errors="replace")) for example in examples) / size))
    chosen = examples[::step]
    text = ""
    spans: list[Span] = []
    for number, example in enumerate(chosen, 1):
        spans += (span.moved(span.start + len(text), span.end + len(text)) for span in example.spans)
        text += example.text + "\n\n"
        if len(text) >= _JOINED_CHARACTERS or number == len(chosen):
            yield Example(text, tuple(spans), kinds=kinds)
            text, spans = "", []


def measure(engine: Engine, examples: Sequence[Example]) -> Loss:
    """What `engine` loses to the screen on `examples`."""
    inputs = [Text(example.text) for example in examples]
    before = engine.model().tokens_screened_out
    detections = [engine.detect(inputs, {"screen": on}, Monitor()) for on in (False, True)]
    found = [[detection.spans for detection in its] for its in detections]
    without, screened = ([[(span.start, span.end) for span in spans] for spans in its] for its in found)
    return Loss(
        sum(map(len, without)),
        sum(map(count_lost, without, screened)),
        score(examples, found[0]).micro("overlap"),
        score(examples, found[1]).micro("overlap"),
        sum(detection.tokens for detection in detections[0]),
        engine.model().tokens_screened_out - before,
    )


def main() -> None:
    """Print a row for each set, and one for all."""
    parser = argparse.ArgumentParser("python -m benchmarks.speed.loss", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder of public sets, with eval/")
    add("--kb", type=command.whole_number(1), default=20, help="how much of each set to read (%(default)s)")
    add("--manifest", type=Path, help="another model than the built-in one")
    add("--threads", type=command.whole_number(1), default=2, help="default: %(default)s")
    options = parser.parse_args()
    if not (options.data / "eval").is_dir():
        parser.error(f"{options.data} has no folder eval; docs/speed.md says what it must hold")
    engine = Engine(options.manifest, threads=options.threads)
    print(f"| Set | Spans | Lost | F1 without | F1 with | Tokens screened out |\n{'|---' * 6}|")
    total = Loss()
    for name, examples in evaluation_sets(options.data / "eval"):
        loss = measure(engine, list(joined(examples, options.kb * 1000)))
        total = total.plus(loss)
        print(loss.row(name), flush=True)
    print(total.row("All"))
    sparse = list(joined(among_code(development.examples()), sys.maxsize))
    print(measure(engine, sparse).row("development, among source code"))


if __name__ == "__main__":
    main()
