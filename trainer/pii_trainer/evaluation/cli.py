"""The `pii-eval` command."""

import argparse
import json
import os
import sys
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import msgspec

from pii_manifests import KINDS, command
from pii_trainer.datasets import DatasetError, Example, read_examples, split_messages
from pii_trainer.datasets.files import find_files, write_rows
from pii_trainer.evaluation import mistakes, report, score
from pii_trainer.evaluation.opf import flags
from pii_trainer.evaluation.opf.records import keyed, read_records
from pii_trainer.evaluation.opf.run import evaluate
from pii_trainer.evaluation.predicting import Run, predict
from pii_worker import Detector, Policy
from pii_worker.limits import MAX_THREADS

_EXAMPLES = """
pii-eval labelled.jsonl
pii-eval 'data/*.jsonl.gz' --manifest run.json --json
pii-eval names.jsonl --kinds private_person --errors
pii-eval labelled.jsonl --checkpoint tuned --per-class --metrics-out metrics.json
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, or the process's own, and return its exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    if flags.is_selected(options):
        options = flags.completed(parser, options)
        return command.run("pii-eval", lambda: _evaluate_as_opf(options))
    return command.run("pii-eval", lambda: _evaluate(options))


def _parser() -> argparse.ArgumentParser:
    parser = command.parser("pii-eval", "Score a model, the rules and a policy on labelled texts.", _EXAMPLES)
    add = parser.add_argument
    add("datasets", nargs="+", metavar="DATASET", help="a JSON Lines file, gzipped or not, or a glob")
    add("--manifest", type=Path, metavar="FILE", help="from pii-install (default: the built-in model)")
    add("--policy", type=Path, metavar="FILE", help="a policy in TOML or JSON")
    add("--kinds", type=command.kind_list, action="extend", metavar="KIND,...", help="score only these kinds")
    add(
        "--map",
        type=command.label_kind,
        action="append",
        default=[],
        metavar="LABEL=KIND|ignore",
        help="give a label in the data its kind, or leave it out; repeatable",
    )
    add(
        "--dataset-variant",
        choices=("full", "message"),
        default="full",
        help="message scores each 'user: ' or 'assistant: ' turn alone (default: full)",
    )
    add("--max-examples", type=command.whole_number(1), metavar="N", help="score only the first N texts")
    add("--threads", type=command.whole_number(1, MAX_THREADS), metavar="N", help="threads for inference")
    add("--errors", action="store_true", help="also list every mistake, with its text")
    add("--predictions-out", type=Path, metavar="FILE", help="write texts and found spans as JSON Lines")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    flags.add_flags(parser)
    return parser


def _evaluate(options: argparse.Namespace) -> int:
    files = find_files(options.datasets)
    _check_outputs(options, files, make_folders=False)
    policy = Policy.load(options.policy) if options.policy else None
    # With a cache, repeated texts would flatter the throughput.
    detector = Detector(options.manifest, policy=policy, threads=options.threads, cache_mb=0)
    examples = _read(files, options, detector.kinds)
    _check_kinds(examples, options.kinds, detector.kinds)

    run = predict(detector, examples)
    if options.predictions_out:
        _write_predictions(examples, run, files, options)
    _report(examples, run, options)
    return 0


def _evaluate_as_opf(options: argparse.Namespace) -> int:
    files = find_files(options.datasets)
    _check_outputs(options, files, make_folders=True)
    lines, examples, run = evaluate(files, options)
    if not options.json:
        print("\n".join(lines))
    if options.json or options.errors:
        _report(examples, run, options)
    return 0


def _report(examples: Sequence[Example], run: Run, options: argparse.Namespace) -> None:
    scores = score(examples, run.predictions, options.kinds)
    faults = mistakes(examples, run.predictions, options.kinds) if options.errors else ()
    if options.json:
        result = report.as_json(scores, run)
        if options.errors:
            result["errors"] = [report.mistake_as_json(fault) for fault in faults]
        print(json.dumps(result, indent=2))
    else:
        for fault in faults:
            print(report.mistake_as_line(fault))
        print(report.as_table(scores, run))


def _read(files: Sequence[Path], options: argparse.Namespace, own_kinds: Collection[str]) -> list[Example]:
    """Read everything first, so that a bad row stops the command before inference does any work."""
    examples = read_examples(files, keep=own_kinds, mapping=dict(options.map))
    if options.dataset_variant == "message":
        examples = (message for example in examples for message in split_messages(example))
    result = list(islice(examples, options.max_examples))
    if not result:
        raise DatasetError('there is nothing to score; write one {"text": ..., "spans": [...]} a line')
    return result


def _check_kinds(examples: Sequence[Example], chosen: Sequence[str] | None, own: Collection[str]) -> None:
    labelled = {span.label for example in examples for span in example.spans}
    if unknown := sorted(set(chosen or ()) - labelled - {*KINDS, *own}):
        raise DatasetError(
            f"--kinds: {unknown[0]} is not a kind; choose from {', '.join(sorted({*KINDS, *own}))}"
        )
    if not labelled:
        _note('no text has "spans" or "label", so all count as clean')
    if beyond := sorted(labelled.intersection(chosen or labelled).difference(own)):
        _note(f"this detector never reports {', '.join(beyond)}; see --map and --kinds")


def _check_outputs(options: argparse.Namespace, files: Sequence[Path], *, make_folders: bool) -> None:
    given = vars(options)
    named = ("manifest", "policy", "checkpoint", "viterbi_calibration_path")
    inputs = [*files, *(Path(given[name]) for name in named if given.get(name))]
    outputs = {flags.flag(name): path for name, path in given.items() if name.endswith("_out") and path}
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise DatasetError(f"{' and '.join(outputs)} must name different files")
    for flag, path in outputs.items():
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise DatasetError(f"{flag} would overwrite the input {path}; choose another file")
        if make_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        if (path.exists() and not path.is_file()) or not (
            path.parent.is_dir() and os.access(path.parent, os.W_OK)
        ):
            raise DatasetError(f"{flag} cannot write {path}; name a file in a writable folder")


def _write_predictions(
    examples: Sequence[Example], run: Run, files: Sequence[Path], options: argparse.Namespace
) -> None:
    """Each row also has the keys of `opf eval`, whose command may hold no flag that tells it apart."""
    records = read_records(files, {}, turns=options.dataset_variant == "message")
    rows = (
        {"id": example.id, "text": example.text, "spans": msgspec.to_builtins(spans)}
        | {"example_id": record.id, "predicted_spans": keyed(example.text, spans)}
        for example, spans, record in zip(examples, run.predictions, records, strict=False)
    )
    write_rows(rows, options.predictions_out)


def _note(message: str) -> None:
    print(f"pii-eval: note: {message}", file=sys.stderr)
