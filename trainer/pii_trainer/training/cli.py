"""The pii-train command."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from pii_installer.export import require_extra
from pii_manifests import command
from pii_trainer.datasets.files import find_files
from pii_trainer.training import output
from pii_trainer.training.labels import read_label_space
from pii_trainer.training.options import Options

_EXAMPLES = """
pii-train tickets.jsonl --output-dir tuned && pii-install tuned
pii-train staff.jsonl --label-space-json labels.json --output-dir tuned
pii-train staff.jsonl --base privacy-filter --label-space-json labels.json --output-dir tuned
pii-train 'data/*.jsonl' --base FacebookAI/xlm-roberta-base --device cuda --output-dir large
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, or the process's own, and return its exit status."""
    arguments = _parser().parse_args(argv)
    return command.run("pii-train", lambda: _train(arguments))


def _train(arguments: argparse.Namespace) -> int:
    given = vars(arguments)
    label_space = given.pop("label_space_json")
    options = Options(**given, declared=read_label_space(label_space) if label_space else [])
    # The quick checks come first: PyTorch takes seconds to load.
    find_files([*options.datasets, *options.validation_dataset])
    output.check(options.output_dir, resume=options.resume)
    require_extra()
    from pii_trainer.training.run import train

    train(options)
    print(options.output_dir)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = command.parser("pii-train", "Fine-tune a model on labelled texts, for pii-install.", _EXAMPLES)
    add, whole = parser.add_argument, command.whole_number
    add("datasets", nargs="+", metavar="DATASET", help="a JSON Lines file, gzipped or not, or a glob")
    add("--output-dir", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add(
        "--base",
        default="builtin",
        metavar="builtin|privacy-filter|REPO|FOLDER",
        help="the model to start from (default: builtin, which needs no download)",
    )
    add("--label-space-json", type=Path, metavar="FILE", help="new labels, in Privacy Filter's format")
    add(
        "--kinds",
        type=command.kind_list,
        metavar="KIND,...",
        help="the kinds that the data labels (default: those in each file, and those in the label space)",
    )
    add(
        "--dataset-variant",
        choices=("full", "message"),
        default="full",
        help="message reads each 'user: ' or 'assistant: ' turn alone (default: full)",
    )
    validation = parser.add_mutually_exclusive_group().add_argument
    validation(
        "--validation-dataset", action="append", default=[], metavar="DATASET", help="texts to score on"
    )
    validation(
        "--validation-split",
        type=_fraction,
        default=0.1,
        metavar="SHARE",
        help="or the share of texts to hold out; 0 for none (default: 0.1)",
    )
    add("--epochs", type=whole(1, 1000), metavar="N", help="default: 3 for much data, more for little")
    add("--learning-rate", type=_rate, default=1e-4, metavar="RATE", help="at its peak (default: 1e-4)")
    add("--batch-tokens", type=whole(1), default=384, metavar="N", help="tokens a step (default: 384)")
    add(
        "--replay",
        type=whole(0, 100_000),
        metavar="N",
        help="generated texts added to each epoch, so that the base's kinds are not forgotten "
        "(default: 2 for each of your texts with the built-in model, 1 for every 4 with Privacy Filter)",
    )
    add("--seed", type=whole(0, 2**32 - 1), default=0, metavar="N", help="default: 0")
    add("--device", default="cpu", help="a PyTorch device, such as cuda or mps (default: cpu)")
    add("--resume", action="store_true", help="go on with the unfinished run in --output-dir")
    return parser


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _fraction(text: str) -> float:
    if not 0 <= _number(text) < 1:
        raise argparse.ArgumentTypeError("expected a number from 0 to below 1")
    return float(text)


def _rate(text: str) -> float:
    if not 0 < _number(text) < 1:
        raise argparse.ArgumentTypeError("expected a number above 0 and below 1, such as 1e-4")
    return float(text)
