"""What each stage of detection, and each heuristic in it, is worth: the scores with it dropped.

Everything goes through `redact`. The model's raw spans are cached, so only the first row pays for inference.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from benchmarks import conversations
from benchmarks.conversations.sessions import sessions
from benchmarks.quality import real_code, reports, sets
from benchmarks.rules.reports import SETS, load_reports
from pii_manifests import command
from pii_trainer.datasets import Example
from pii_trainer.evaluation import score
from pii_trainer.recipe import real_names
from pii_worker import Detector, Policy, Span
from pii_worker.detect import boundaries, known, namesakes, pipeline, recurrences, suppress, word_use
from pii_worker.masking import rereading
from pii_worker.rules import harmless

_NAME = "python -m benchmarks.ablation"
_CODE_BYTES = 150_000
_MOST_EXAMPLES = 700
_NAMES_ONLY = Policy(public_figures="mask")


def _drops() -> Iterator[tuple[str, AbstractContextManager[Any]]]:
    yield "nothing", nullcontext()
    for stage in pipeline.STAGES:
        if stage.__name__ != "suppress":  # It also turns the model's spans into candidates: see its parts.
            others = [other for other in pipeline.STAGES if other is not stage]
            yield f"stage: {stage.__name__}", patch.object(pipeline, "STAGES", others)
    yield "stage: recur", patch.object(recurrences, "recur", lambda detections, *_: detections)
    yield "the second reading", patch.object(rereading, "MOST_ROUNDS", 0)
    for kind in boundaries.GROWERS:
        yield f"bound: {kind}", patch.dict(boundaries.GROWERS, {kind: boundaries.whole_words})
    for entry in harmless.LOOK_ALIKES:
        rest = [other for other in harmless.LOOK_ALIKES if other is not entry]
        yield f"suppress: {entry[0].__name__[4:]}", patch.object(harmless, "LOOK_ALIKES", rest)
    for name in ("is_public_figure", "is_software", "is_eponym"):
        yield f"suppress: {name[3:]}", patch.object(namesakes, name, lambda *_: False)
    yield "suppress: the lower threshold for full names", patch.object(suppress, "_FULL_NAME_SHARE", 1)
    yield "recur: parts of names", patch.object(known, "_name_parts", lambda _: [])
    yield "recur: the vote on a guess", patch.object(recurrences, "_LEAST_MEAN_SCORE", 0)
    yield "recur: another name's start", patch.object(recurrences, "_begins_another_name", lambda *_: False)
    yield "recur: the use of an ordinary word", patch.object(word_use, "is_used_as", lambda *_: True)


class _Scorer:
    def __init__(self, data: Path, manifest: Path | None) -> None:
        self._detector = Detector(manifest, cache_mb=512)
        self._names = [
            list(real_names.examples(data / "eval" / name, "tuning")) for name in real_names.LANGUAGE_OF
        ]
        self._kinds = [one.examples[:_MOST_EXAMPLES] for one in sets.labelled_sets(data / "eval")]
        self._cases = [case for name in SETS for case in load_reports(name)]
        corpora = real_code.corpora().values()
        self._code = [file for corpus in corpora for file in real_code.sample(corpus, _CODE_BYTES, 1)]
        self._sessions = list(sessions(data))

    def row(self) -> Sequence[str]:
        names = [
            score(some, self._spans(some, _NAMES_ONLY)).by_kind["private_person"] for some in self._names
        ]
        kinds = [score(some, self._spans(some)) for some in self._kinds]
        passed = [not reports.faults(case, self._detector.redact(case["text"]).spans) for case in self._cases]
        in_code = zip(self._code, self._spans(self._code), strict=True)
        return (
            *(f"{fmean(one[how].f1 or 0 for one in names):.4f}" for how in ("overlap", "exact")),
            f"{fmean(one.micro('exact').f1 or 0 for one in kinds):.4f}",
            str(sum(passed)),
            str(sum(not real_code.is_credit(file.text, span) for file, spans in in_code for span in spans)),
            str(conversations.run(self._detector, self._sessions).false_masks.total()),
        )

    def _spans(self, examples: Sequence[Example], policy: Policy | None = None) -> list[list[Span]]:
        return [self._detector.redact(example.text, policy=policy).spans for example in examples]


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = command.parser(_NAME, __doc__, f"{_NAME} DATA")
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("--manifest", type=Path, help="default: the built-in model")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="rows that hold this text")
    options = parser.parse_args()
    scorer = _Scorer(options.data, options.manifest)
    print(
        "| Dropped | Names, overlap F1 | Exact F1 | All kinds | Cases passed | In code | In conversations |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, dropped in _drops():
        if name == "nothing" or any(text in name for text in options.only):
            with dropped:
                print(f"| {name} | {' | '.join(scorer.row())} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
