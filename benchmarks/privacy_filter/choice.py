"""One model's column of the table that helps a user choose: quality, speed and memory with default settings.

Time is the worker's CPU time on one thread, which other programs disturb little.
"""

from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.privacy_filter import data
from benchmarks.privacy_filter.costs import peak_gib
from pii_trainer.evaluation import Counts, Scores, score
from pii_worker import Client

_SETS = ("kiji_e2e", "astrlink-regression", "en_gum", "wnut17.dev", "de_germeval2014", "uner_zh_gsdsimp.dev")
_MOST_CHARACTERS = 60_000
_SHORT_TEXTS = 20


def column(manifest: Path | None, folder: Path) -> Iterator[str]:
    """Table rows for the model of `manifest`, or the built-in one, on the sets in `folder`."""
    with Client(manifest, threads=1, cache_mb=0) as client:
        client.detect("Warm up with Ada Byron.")
        worker = psutil.Process(client.pid)

        def cpu_seconds() -> float:
            return float(sum(worker.cpu_times()[:2]))

        yield f"Start to first answer | {cpu_seconds():.1f} s"
        start = cpu_seconds()
        for example in data.examples(folder, "kiji_e2e")[:_SHORT_TEXTS]:
            client.detect(example.text)
        yield f"One short sentence | {(cpu_seconds() - start) / _SHORT_TEXTS * 1000:.0f} ms"
        for name in _SETS:
            examples = data.examples(folder, name)
            # Rows at even steps, so that a large set takes no longer than the others.
            examples = examples[:: 1 + sum(len(example.text) for example in examples) // _MOST_CHARACTERS]
            start = cpu_seconds()
            scores = score(examples, client.detect_many([example.text for example in examples]))
            kilobytes = sum(len(example.text.encode()) for example in examples) / 1000
            rate = kilobytes / (cpu_seconds() - start)
            yield f"{name}, {len(examples)} texts | {_summary(scores)}; {rate:.1f} kB/s"
        yield f"Peak memory | {peak_gib(client.pid):.2f} GiB"


def _summary(scores: Scores) -> str:
    counts: Counts = scores.micro("overlap")
    return (
        f"F1 {counts.f1 or 0:.2f} (precision {counts.precision or 0:.2f}, recall {counts.recall or 0:.2f} of "
        f"{counts.expected}); {scores.clean_flagged} of {scores.clean_texts} clean texts flagged"
    )
