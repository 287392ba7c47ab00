"""Rebuild the built-in model: `python -m pii_trainer.recipe`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pii_installer.export import require_extra
from pii_manifests import command
from pii_trainer.datasets.files import find_files

_NAME = "python -m pii_trainer.recipe"


def main(argv: Sequence[str] | None = None) -> int:
    parser = command.parser(
        _NAME,
        "Rebuild the built-in model. Run it again to go on after an interruption.",
        f"{_NAME} public-sets --work-dir build/model --dest worker/pii_worker/builtin",
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of public training sets")
    parser.add_argument(
        "--work-dir", type=Path, required=True, metavar="DIR", help="for each round's weights"
    )
    parser.add_argument("--dest", type=Path, required=True, metavar="DIR", help="where to install the model")
    parser.add_argument("--device", default="cpu", help="a PyTorch device, such as cuda (default: cpu)")
    arguments = parser.parse_args(argv)
    return command.run(_NAME, lambda: _rebuild(arguments))


def _rebuild(arguments: argparse.Namespace) -> int:
    require_extra()
    from pii_trainer.recipe import build, public_sets
    from pii_trainer.training.run import usable_device

    find_files([arguments.data / name for name in public_sets.FILES])
    model, tokenizer = build.train(arguments.data, arguments.work_dir, str(usable_device(arguments.device)))
    for kind, least in build.publish(model, tokenizer, arguments.work_dir, arguments.dest).items():
        print(f"{kind}: least score {least}", file=sys.stderr)
    print(arguments.dest)
    return 0


if __name__ == "__main__":
    sys.exit(main())
