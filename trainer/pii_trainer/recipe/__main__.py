"""Rebuild the built-in model: `python -m pii_trainer.recipe`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pii_installer.export import require_extra
from pii_manifests import command

_NAME = "python -m pii_trainer.recipe"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = command.parser(
        _NAME,
        "Rebuild the built-in model. Run it again to go on after an interruption.",
        f"{_NAME} DATA --work-dir build/model --dest worker/pii_worker/builtin",
    )
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="the folder of public sets, in train, unlabelled, lists and eval",
    )
    parser.add_argument(
        "--work-dir",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the teacher, its labels and the checkpoints",
    )
    parser.add_argument("--dest", type=Path, required=True, metavar="DIR", help="where to install the model")
    parser.add_argument("--device", default="cpu", help="a PyTorch device, such as cuda (default: cpu)")
    parser.add_argument(
        "--bfloat16",
        action="store_true",
        help="train in bfloat16: over three times as fast on a processor that has it, and slow on any other",
    )
    arguments = parser.parse_args(argv)
    return command.run(_NAME, lambda: _rebuild(arguments))


def _rebuild(arguments: argparse.Namespace) -> int:
    require_extra()
    from pii_trainer.recipe import build
    from pii_trainer.training.run import usable_device

    device = str(usable_device(arguments.device))
    stages = build.Build(arguments.data, arguments.work_dir, device, arguments.bfloat16)
    thresholds = stages.run(arguments.dest)
    for kind, threshold in thresholds.items():
        print(f"{kind}: threshold {threshold}", file=sys.stderr)
    print(arguments.dest)
    return 0


if __name__ == "__main__":
    sys.exit(main())
