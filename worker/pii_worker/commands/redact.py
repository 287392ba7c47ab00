"""The pii-redact command: its arguments, and the combinations that make no sense."""

import argparse
import codecs
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pii_manifests import command
from pii_worker.commands.redact_job import Options, note, run
from pii_worker.redact.placeholders import REVERSIBLE, STYLES

_DESCRIPTION = """Replace personal data and credentials by placeholders, in text, files, folders or a pipe.
With no input on a terminal, it prompts for text.

exit status: 0 done, 1 a failure, 2 wrong usage, 3 --check found something"""
_EXAMPLES = """
pii-redact "Write to maria.keller@fastmail.com"
pii-redact -f exports -o clean
pii-redact --vault vault.json < prompt.txt > masked.txt
pii-redact --vault vault.json --restore < reply.txt
pii-redact --check -f src config.yaml
pii-redact -f tickets.csv --format html -o review.html
"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if problem := _misuse(arguments):
        parser.error(problem)
    if _is_path(arguments.text):
        note("TEXT is redacted as it stands; to redact the file or folder of that name, use -f")
    arguments.style = arguments.style or ("numbered" if arguments.vault else "label")
    arguments.format = arguments.format or "text"
    arguments.labels = arguments.labels or "kinds"
    return command.run("pii-redact", lambda: run(Options(**vars(arguments))))


def _parser() -> argparse.ArgumentParser:
    parser = command.parser("pii-redact", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("text", nargs="?", metavar="TEXT", help="the text to redact")
    add(
        "-f",
        "--file",
        "--text-file",
        dest="files",
        nargs="+",
        action="extend",
        default=[],
        type=_path,
        metavar="PATH",
        help="files or folders to read; - is stdin",
    )
    add(
        "-o",
        "--output",
        metavar="PATH",
        help="the file to write, or the folder for several (default: stdout)",
    )
    add("--manifest", type=_path, metavar="F", help="a model's run.json (default: the built-in model)")
    add("--policy", type=_path, metavar="F", help="a TOML or JSON file that says what to report")
    add("--style", choices=STYLES, help="the placeholders (default: label, or numbered with --vault)")
    add("--format", choices=("text", "json", "html"), help="the redacted text (default), or a report")
    add("--labels", choices=("kinds", "opf"), help="our kinds (default), or Privacy Filter's names")
    add("--vault", type=_path, metavar="F", help="keep the values in this file, so they can be restored")
    add("--key-file", type=_path, metavar="F", help="the secret key for --style hash")
    add("--restore", action="store_true", help="put the values of --vault back")
    add("--check", action="store_true", help="only list findings, as path:line:column kind")
    add("--encoding", type=_encoding, metavar="E", help="of files that are not UTF-8 or UTF-16, e.g. gb18030")
    return parser


def _path(name: str) -> Path:
    # An unset shell variable must not mean the current folder.
    if not name:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(name)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError("not a text encoding; try gb18030 or windows-1252") from None
    return codecs.lookup(name).name


def _is_path(text: str | None) -> bool:
    return bool(text and "\n" not in text and os.path.exists(text))  # noqa: PTH110  (never raises)


def _misuse(given: argparse.Namespace) -> str | None:
    if given.text is not None and given.files:
        return "give either TEXT or -f, not both"
    if given.output == "":
        return "argument -o/--output: the path is empty"
    if given.output == "-":
        given.output = None
    unused = {
        "restore": ("check", "style", "format", "labels", "key_file", "manifest", "policy"),
        "check": ("style", "format", "vault", "key_file"),
    }
    for mode, names in unused.items():
        for name in names:
            if getattr(given, mode) and getattr(given, name):
                return f"--{name.replace('_', '-')} does not go with --{mode}"
    if given.restore and not given.vault:
        return "--restore needs --vault, the file that was written when redacting"
    if given.vault and given.style and given.style not in REVERSIBLE:
        return f"--style {given.style} cannot be restored; with --vault, use numbered or hash"
    if (given.style == "hash") != bool(given.key_file):
        return "--style hash and --key-file go together"
    if given.check and _is_path(given.text):
        return "TEXT names a file or folder, which would not be read; use -f"
    writes_text = not given.check and given.format in (None, "text")
    if writes_text and given.output is None and any(os.path.isdir(path) for path in given.files):  # noqa: PTH112
        return "a folder needs -o, the folder to write to (or --check, or --format)"
    return None


if __name__ == "__main__":
    sys.exit(main())
