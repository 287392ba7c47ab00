"""The pii-redact command. `redact_options` reads its arguments, and `redact_job` does the work."""

import gc
import sys
from collections.abc import Sequence

from pii_manifests import command
from pii_worker.commands import opf, process, redact_job, redact_options


def main(argv: Sequence[str] | None = None) -> int:
    """Run pii-redact with the arguments `argv`, or else the process's own, and return its exit status."""
    process.fill_closed_stdout()
    parser = redact_options.make_parser()
    opf.add_flags(parser)
    arguments = redact_options.parse(parser, argv)
    if opf.is_selected(arguments):
        return opf.main(parser, arguments)
    options = redact_options.checked(parser, arguments)
    # A table is millions of small objects, and looking among them for cycles takes a quarter of its time.
    gc.set_threshold(100_000)
    return command.run("pii-redact", lambda: redact_job.run(options))


if __name__ == "__main__":
    sys.exit(main())
