"""The pii-train command."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pii_installer.export import require_extra
from pii_manifests import PiiError, command
from pii_trainer.datasets.files import find_files
from pii_trainer.training import output
from pii_trainer.training.labels import read_label_space
from pii_trainer.training.options import Options
from pii_worker.opf import checkpoints

_EXAMPLES = """
pii-train tickets.jsonl --output-dir tuned && pii-install tuned
pii-train staff.jsonl --label-space-json labels.json --output-dir tuned
pii-train staff.jsonl --base privacy-filter --label-space-json labels.json --output-dir tuned
pii-train 'data/*.jsonl' --base FacebookAI/xlm-roberta-base --device cuda --output-dir large
"""
# What `opf train` takes where its user gives nothing, and what we take.
_OPF_DEFAULTS = {"epochs": 1, "learning_rate": 1e-5, "replay": 0}
_DEFAULTS = {"base": "builtin", "learning_rate": 1e-4, "batch_tokens": 384}
_OPF_BATCH_SIZE = 4
_SEED = command.whole_number(0, 2**32 - 1)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, or the process's own, and return its exit status."""
    parser = _parser()
    opf_flags = _add_opf_flags(parser)
    given = vars(parser.parse_args(argv))
    for pair in (("base", "checkpoint"), ("seed", "shuffle_seed"), ("batch_tokens", "batch_size")):
        if all(given.get(name) is not None for name in pair):
            parser.error("give either --{} or --{}, not both".format(*pair).replace("_", "-"))
    if (
        given.get("validation_dataset_variant", given["dataset_variant"]) != given["dataset_variant"]
        and not given["validation_dataset"]
    ):
        parser.error("--validation-dataset-variant needs --validation-dataset")
    return command.run("pii-train", lambda: _train(_options(given, not opf_flags.isdisjoint(given))))


def _options(given: dict[str, Any], has_opf_flag: bool) -> Options:
    checkpoint = given.pop("checkpoint", None)
    if checkpoint is None and has_opf_flag and given["base"] is None:
        checkpoint = checkpoints.default_weights()
    defaults: dict[str, Any] = _DEFAULTS | {"seed": given.pop("shuffle_seed", 0)}
    if has_opf_flag:
        defaults["output_param_dtype"] = "inherit"
    if checkpoint is not None:
        # Unlike --base, a name that is mistyped must not go to the Hub.
        if checkpoint != checkpoints.PUBLISHED and not (
            checkpoint and Path(checkpoint).expanduser().is_dir()
        ):
            raise PiiError(
                f"there is no checkpoint at {checkpoint}; name a folder of weights, or privacy-filter"
            )
        defaults |= _OPF_DEFAULTS | {"base": str(Path(checkpoint).expanduser())}
        defaults["batch_size"] = None if given["batch_tokens"] else _OPF_BATCH_SIZE
    space = given["label_space_json"]
    return Options(
        **given | {name: value for name, value in defaults.items() if given.get(name) is None},
        declared=read_label_space(space) if space else [],
        as_opf=checkpoint is not None,
        keeps_best=has_opf_flag,
    )


def _train(options: Options) -> int:
    # The quick checks come first: PyTorch takes seconds to load.
    find_files([*options.datasets, *options.validation_dataset])
    output.check(options.output_dir, resume=options.resume, overwrite=options.overwrite_output)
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
    add("--validation-dataset", action="append", default=[], metavar="DATASET", help="texts to score on")
    add(
        "--validation-split",
        type=_fraction,
        default=0.1,
        metavar="SHARE",
        help="or the share of texts to hold out; 0 for none (default: 0.1)",
    )
    add("--epochs", type=whole(1, 1000), metavar="N", help="default: 3 for much data, more for little")
    add("--learning-rate", type=_rate, metavar="RATE", help="at its peak (default: 1e-4)")
    add("--batch-tokens", type=whole(1), metavar="N", help="tokens a step (default: 384)")
    add(
        "--replay",
        type=whole(0, 100_000),
        metavar="N",
        help="generated texts added to each epoch, so that the base's kinds are not forgotten "
        "(default: 2 for each of your texts with the built-in model, 1 for every 4 with Privacy Filter)",
    )
    add("--seed", type=_SEED, metavar="N", help="default: 0")
    add("--device", default="cpu", help="a PyTorch device, such as cuda or mps (default: cpu)")
    add("--resume", action="store_true", help="go on with the unfinished run in --output-dir")
    return parser


def _add_opf_flags(parser: argparse.ArgumentParser) -> set[str]:
    """Returns their names. One that is not given leaves no attribute."""
    group = parser.add_argument_group(
        "as in OpenAI's opf train",
        "With any of these, the best epoch is kept, and $OPF_CHECKPOINT is the default checkpoint.\n"
        "A checkpoint is trained by opf's method, by default for 1 epoch at a rate of 1e-5 in batches of 4.",
        argument_default=argparse.SUPPRESS,
    )
    add, count = group.add_argument, command.whole_number(1)
    actions = [
        add("--checkpoint", metavar="DIR", help="the weights to start from, or privacy-filter"),
        add(
            "--n-ctx", type=count, metavar="N", help="tokens in a window (default: 512, or an encoder's own)"
        ),
        add("--overwrite-output", action="store_true", help="replace the model in --output-dir"),
        add("--validation-dataset-variant", choices=("full", "message"), help="default: as for training"),
        add("--max-train-examples", type=count, metavar="N", help="train on at most N texts"),
        add("--max-validation-examples", type=count, metavar="N", help="score on at most N texts"),
        add("--shuffle-seed", type=_SEED, metavar="N", help="the same as --seed"),
        add("--batch-size", type=count, metavar="N", help="windows in a batch, in place of --batch-tokens"),
        add("--grad-accum-steps", type=count, metavar="N", help="batches in a step (default: 1)"),
        add("--weight-decay", type=_decay, metavar="X", help="AdamW's (default: 0.01)"),
        add("--max-grad-norm", type=_finite, metavar="X", help="clip gradients; 0 for not (default: 1)"),
        add("--output-param-dtype", choices=("inherit", "bf16", "fp32"), help="of model.safetensors"),
        add("--summary-name", type=_file_name, metavar="NAME", help="default: finetune_summary.json"),
    ]
    return {action.dest for action in actions}


def _file_name(text: str) -> str:
    taken = (*output.MODEL_FILES, output.UNFINISHED, "run.json", "", "..")
    if Path(text).name != text or text.lower() in map(str.lower, taken):
        raise argparse.ArgumentTypeError(
            "expected a file's name, with no folder, that the model does not use"
        )
    return text


def _finite(text: str) -> float:
    if not math.isfinite(_number(text)):
        raise argparse.ArgumentTypeError("expected a number")
    return float(text)


def _decay(text: str) -> float:
    if _finite(text) < 0:
        raise argparse.ArgumentTypeError("expected a number of at least 0")
    return float(text)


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
