"""Quality of a model with rules and the default policy, as Markdown tables."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from benchmarks.quality import genres, languages, places, questions, real_code, reports, sets
from benchmarks.rules.reports import SETS
from pii_manifests import PiiError, command
from pii_trainer.evaluation import Counts, Mistake, Scores, mistakes, score
from pii_trainer.evaluation.predicting import predict
from pii_trainer.evaluation.report import clean_flagged, mistake_as_line, rate
from pii_worker import Detector, Policy

_NAME = "python -m benchmarks.quality"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the benchmark with the arguments `argv`, and return its exit status."""
    parser = command.parser(_NAME, __doc__, f"{_NAME} data/eval\n{_NAME} --only code --errors")
    add = parser.add_argument
    add("data", nargs="?", type=Path, help="a folder of labelled sets, or one with such a folder named eval")
    add("--manifest", type=Path, help="default: the built-in model")
    add("--policy", type=Path, help="default: the default policy")
    add(
        "--only",
        nargs="+",
        default=[""],
        metavar="NAME",
        help="sets by the start of their name, languages, questions, places, genres or code",
    )
    add("--half", choices=("test", "tuning"), default="test", help="of the languages' sets (default: test)")
    add("--code-kb", type=command.whole_number(1), default=400, help="code from each corpus (default: 400)")
    add("--code-seed", type=command.whole_number(0), default=1, help="which files are drawn (default: 1)")
    add("--threads", type=command.whole_number(1, 64))
    add("--errors", action="store_true", help="list the mistakes before each table")
    options = parser.parse_args(argv)
    return command.run(_NAME, lambda: _run(options))


def _run(options: argparse.Namespace) -> int:
    folder = options.data
    if folder and (folder / "eval").is_dir():
        folder /= "eval"
    if folder and not any(folder.glob("*.jsonl*")):
        raise PiiError(f"there is no JSON Lines file in {folder}; name the folder of labelled sets")
    only = tuple(options.only)
    chosen = [labelled for labelled in sets.labelled_sets(folder) if labelled.name.startswith(only)]
    case_sets = [name for name in SETS if name.startswith(only)]
    tables = [name for name in ("languages", "questions", "places") if folder and name.startswith(only)]
    tables += [name for name in ("genres", "code") if name.startswith(only)]
    if not (chosen or case_sets or tables):
        raise PiiError("--only matches nothing; see --help for what it takes")

    policy = Policy.load(options.policy) if options.policy else None
    detector = Detector(options.manifest, policy=policy, threads=options.threads)
    _score_sets(detector, chosen, options.errors)
    if "languages" in tables:
        # These sets count everyone as a name.
        everyone = replace(policy or Policy(), public_figures="mask")
        rows = languages.rows(
            Detector(options.manifest, policy=everyone, threads=options.threads), folder, options.half
        )
        _table(languages.HEADING, list(rows), words=2)
    if "questions" in tables and (folder / questions.NAMES_FROM).is_file():
        _table(questions.HEADING, list(questions.rows(detector, folder)))
    # Of the models that can be installed, only the built-in one is sure to know these kinds.
    if "places" in tables and (options.manifest is None or only != ("",)):
        _table(places.HEADING, list(places.rows(detector, folder)), words=2)
    if "genres" in tables:
        _table(genres.HEADING, list(genres.rows(detector)))
    for name in case_sets:
        _score_reports(detector, name, options.errors)
    if "code" in tables:
        _score_code(detector, options.code_kb * 1000, options.code_seed, options.errors)
    return 0


def _score_sets(detector: Detector, chosen: Sequence[sets.LabelledSet], errors: bool) -> None:
    results = []
    for labelled in chosen:
        predictions = predict(detector, labelled.examples).predictions
        results.append((labelled, score(labelled.examples, predictions)))
        if errors:
            _list(mistakes(labelled.examples, predictions))
    _table(
        "Set | Texts | Exact values found | Exact F1 | Exact macro F1 | Overlap F1 | Byte F1, labels aside"
        " | Clean texts flagged",
        [_set_row(labelled, scores) for labelled, scores in results],
    )
    _table(
        "Kind, development set | Values | Exact precision | Exact recall | Exact F1 | Overlap F1",
        [
            (f"`{kind}`", exact.expected, *map(rate, (exact.precision, exact.recall, exact.f1, overlap.f1)))
            for labelled, scores in results
            if labelled.name == "development"
            for kind, counts in scores.by_kind.items()
            for exact, overlap in [(counts["exact"], counts["overlap"])]
        ],
    )


def _set_row(labelled: sets.LabelledSet, scores: Scores) -> Sequence[object]:
    by_kind = labelled.exact(scores)
    exact = sum(by_kind, Counts())
    macro = fmean(counts.f1 or 0 for counts in by_kind if counts.expected) if exact.expected else None
    return (
        labelled.name,
        f"{scores.texts:,}",
        f"{exact.found:,} of {exact.expected:,}",
        *map(rate, (exact.f1, macro, scores.micro("overlap").f1, scores.coverage["byte"].f1)),
        clean_flagged(scores),
    )


def _score_reports(detector: Detector, case_set: str, errors: bool) -> None:
    cases = reports.run_cases(detector, case_set)
    failed = {name: faults for name, faults in cases.items() if faults}
    for name, faults in failed.items() if errors else ():
        print(f"{name}: {', '.join(faults)}")
    failing = f" Failing: {', '.join(f'`{name}`' for name in failed)}." if failed else ""
    print(f"{case_set}: {len(cases) - len(failed)} of {len(cases)} cases pass.{failing}\n")


def _score_code(detector: Detector, size: int, seed: int, errors: bool) -> None:
    counts: dict[str, tuple[int, ...]] = {}
    for name, corpus in real_code.corpora().items():
        if not corpus:
            print(f"{name}: not installed, so not measured.\n")
            continue
        files = list(real_code.sample(corpus, size, seed))
        run = predict(detector, files)
        found = list(mistakes(files, run.predictions))
        false = [alarm for alarm in found if not real_code.is_credit(alarm.example.text, alarm.predicted[0])]
        counts[name] = (len(files), run.bytes, len(found) - len(false), len(false))
        if errors:
            _list(false)
    if counts:
        counts["All"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    _table(
        "Code | Files | KB | Authors found | False alarms | Per 100 KB",
        [
            (name, number, f"{read / 1000:,.0f}", credited, alarms, f"{alarms * 100_000 / read:.1f}")
            for name, (number, read, credited, alarms) in counts.items()
        ],
    )


def _list(found: Iterable[Mistake]) -> None:
    for mistake in found:
        print(mistake_as_line(mistake))


def _table(heading: str, rows: Sequence[Sequence[object]], words: int = 1) -> None:
    """The first `words` columns are aligned to the left."""
    if rows:
        print(f"| {heading} |\n|{'---|' * words}{'--:|' * (heading.count('|') + 1 - words)}")
        print(*(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
