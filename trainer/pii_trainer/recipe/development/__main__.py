"""Write the development set as JSON Lines, for `pii-eval`."""

import sys
from pathlib import Path

from pii_manifests import command
from pii_trainer.datasets import write_examples
from pii_trainer.recipe.development import examples

_NAME = "python -m pii_trainer.recipe.development"


def main() -> int:
    """Write the development set to the file that the command line names."""
    parser = command.parser(_NAME, "Write the development set as JSON Lines.", f"{_NAME} development.jsonl")
    parser.add_argument("output", type=Path, help="the file to write")
    output = parser.parse_args().output

    def write() -> int:
        write_examples(examples(), output)
        return 0

    return command.run(_NAME, write)


if __name__ == "__main__":
    sys.exit(main())
