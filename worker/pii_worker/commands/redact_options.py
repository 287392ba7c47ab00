"""The arguments of pii-redact, and the combinations that make no sense.

Any argument may be text that the user forgot to quote, so no message here repeats one.
"""

import argparse
import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pii_manifests import command
from pii_worker import formats
from pii_worker.commands.terminal import note
from pii_worker.formats import FORMATS, Format
from pii_worker.masking.placeholders import REVERSIBLE, STYLES, Style

_DESCRIPTION = """Replace personal data and credentials by placeholders, in text, files, folders or a pipe.
With no input on a terminal, it prompts for text.

exit status: 0 done, 1 a failure, 2 wrong usage, 3 --check found something"""
_EXAMPLES = """
pii-redact "Write to maria.keller@fastmail.com"
pii-redact -f exports -o clean
pii-redact --vault vault.json < prompt.txt > masked.txt
pii-redact --vault vault.json --restore < reply.txt
pii-redact --check --gitignore --baseline .pii-baseline.json -f .
pii-redact -f tickets.csv --format html -o review.html
"""
_FLAG = re.compile(r"--[a-z][a-z-]{0,23}(?==|\Z)|-[A-Za-z]\Z")
_NOT_WITH = {
    "restore": (
        *("check", "baseline", "write_baseline"),
        *("style", "format", "labels", "key_file", "manifest", "policy"),
    ),
    "write_baseline": ("baseline", "format", "output", "style", "vault", "key_file"),
    "check": ("style", "vault", "key_file"),
}


@dataclass(frozen=True)
class Options:
    """What a run was asked to do: one field for each flag, with its default filled in."""

    text: str | None
    files: list[Path]
    output: str | None
    read_as: Format | None
    encoding: str | None
    exclude: list[str]
    gitignore: bool
    keep_unread: bool
    keep_names: bool
    manifest: Path | None
    policy: Path | None
    style: Style
    format: Literal["text", "json", "html", "sarif"]
    labels: Literal["kinds", "opf"]
    vault: Path | None
    key_file: Path | None
    restore: bool
    check: bool
    baseline: Path | None
    write_baseline: Path | None

    @property
    def is_report(self) -> bool:
        """Whether all inputs give one report, in place of a copy of each."""
        return self.check or self.format != "text"

    @property
    def unread_was(self) -> str:
        """What becomes of a part that cannot be read, as messages say it."""
        return "not read" if self.is_report else "copied unread" if self.keep_unread else "left out"


def make_parser() -> argparse.ArgumentParser:
    """The parser for pii-redact's own flags."""
    parser = command.parser("pii-redact", _DESCRIPTION, _EXAMPLES)
    parser.exit_on_error = False
    parser.usage = "%(prog)s [TEXT | -f PATH...] [-o PATH] [options]"
    add = parser.add_argument_group("input and output").add_argument
    add("text", nargs="?", metavar="TEXT", help="the text to redact")
    add(
        *("-f", "--file", "--text-file"),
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
    add("--as", dest="read_as", type=_format, metavar="FORMAT", help=f"read the input as {_format_names()}")
    add("--encoding", type=_encoding, metavar="E", help="of text that is not UTF-8 (default: guessed)")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out these files or folders")
    add("--gitignore", action="store_true", help="leave out of folders what git ignores")
    add("--keep-unread", action="store_true", help="copy pictures and other parts that cannot be read")
    add("--keep-names", action="store_true", help="leave the names of files, folders and archive members")
    add(
        "--format",
        choices=("text", "json", "html", "sarif"),
        help="text (default), or a report; sarif only with --check, html only without",
    )

    add = parser.add_argument_group("masking").add_argument
    add("--manifest", type=_path, metavar="F", help="a model's run.json (default: the built-in model)")
    add("--policy", type=_path, metavar="F", help="a TOML or JSON file that says what to report")
    add("--style", choices=STYLES, help="the placeholders (default: numbered with -f or --vault, else label)")
    add("--labels", choices=("kinds", "opf"), help="our kinds (default), or Privacy Filter's names")
    add("--vault", type=_path, metavar="F", help="keep the values in this file, so they can be restored")
    add("--key-file", type=_path, metavar="F", help="the secret key for --style hash")
    add("--restore", action="store_true", help="put the values of --vault back")

    add = parser.add_argument_group("checking").add_argument
    add("--check", action="store_true", help="only list findings, as path:line:column kind")
    add("--write-baseline", type=_path, metavar="F", help="set the present findings aside in this file")
    add("--baseline", type=_path, metavar="F", help="list only the findings that are not in this file")
    # pre-commit puts a project's own arguments, and then the file names, after the hook's command.
    add("--hook", action="store_true", help=argparse.SUPPRESS)
    return parser


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    """`parser.parse_args(argv)`, without argparse's messages that quote an argument."""
    try:
        arguments, extras = parser.parse_known_args(argv)
    except argparse.ArgumentError as error:
        parser.error(_without_argument(parser, error))
    if vars(arguments).pop("hook") and arguments.text and not any(one.startswith("-") for one in extras):
        arguments.files = [*arguments.files, *map(Path, [arguments.text, *extras])]
        arguments.text, extras = None, []
    flag = _FLAG.match(extras[0]) if extras else None
    if flag:
        parser.error(f"there is no option {flag[0]}; see --help")
    if extras:
        parser.error("too many arguments; put TEXT in quotes, after -- if it begins with a dash, or use -f")
    return arguments


def checked(parser: argparse.ArgumentParser, given: argparse.Namespace) -> Options:
    """The options for the parsed arguments `given`. If they make no sense, `parser` ends the run."""
    given.output = None if given.output == "-" else given.output
    problem = _clash(given) or _missing(given)
    if problem:
        parser.error(problem)
    if _is_path(given.text):
        note("TEXT is redacted as it stands; to redact the file or folder of that name, use -f")
    given.check = _is_check(given)
    has_files = any(str(path) != "-" for path in given.files)
    given.style = given.style or ("numbered" if given.vault or has_files else "label")
    given.keep_unread |= given.restore
    given.format = given.format or "text"
    given.labels = given.labels or "kinds"
    return Options(**vars(given))


def _without_argument(parser: argparse.ArgumentParser, error: argparse.ArgumentError) -> str:
    for action in parser._actions:
        if "/".join(action.option_strings) == error.argument_name:
            if action.choices:
                return f"argument {error.argument_name}: choose from {', '.join(action.choices)}"
            return f"argument {error.argument_name}: takes no value" if action.nargs == 0 else str(error)
    return "the arguments cannot be read; put TEXT in quotes, after -- if it begins with a dash"


def _clash(given: argparse.Namespace) -> str | None:
    if given.text is not None and given.files:
        return "give either TEXT or -f, not both"
    for mode, names in _NOT_WITH.items():
        for name in names:
            if getattr(given, mode) and getattr(given, name):
                return f"--{name} does not go with --{mode}".replace("_", "-")
    if given.check and given.format == "html":
        return "--format html shows the values, and does not go with --check; use json or sarif"
    if given.vault and given.style and given.style not in REVERSIBLE:
        return f"--style {given.style} cannot be restored; with --vault, use numbered or hash"
    if _is_check(given) and _is_path(given.text):
        return "TEXT names a file or folder, which would not be read; use -f"
    return None


def _missing(given: argparse.Namespace) -> str | None:
    if given.output == "":
        return "argument -o/--output: the path is empty"
    if given.restore and not given.vault:
        return "--restore needs --vault, the file that was written when redacting"
    if (given.style == "hash") != bool(given.key_file):
        return "--style hash and --key-file go together"
    if (given.baseline or given.format == "sarif") and not given.check:
        return f"{'--baseline' if given.baseline else '--format sarif'} needs --check"
    if (given.exclude or given.gitignore) and not given.files:
        return "--exclude and --gitignore need -f, the files or folders to read"
    writes_copies = not _is_check(given) and given.format in (None, "text")
    if writes_copies and given.output is None and any(os.path.isdir(path) for path in given.files):  # noqa: PTH112
        return "a folder needs -o, the folder to write to (or --check, or --format)"
    return None


def _is_check(given: argparse.Namespace) -> bool:
    return bool(given.check or given.write_baseline)


def _is_path(text: str | None) -> bool:
    return bool(text and "\n" not in text and os.path.exists(text))  # noqa: PTH110  (never raises)


def _path(name: str) -> Path:
    # An unset shell variable must not mean the current folder.
    if not name:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(name)


def _format(name: str) -> Format:
    """A format's name, or one of its suffixes: `jsonl`, `eml`, `xml`."""
    bare = name.lower().removeprefix(".")
    format = FORMATS.get("text" if bare == "txt" else bare) or formats.by_suffix(f".{bare}")
    if format is None:
        raise argparse.ArgumentTypeError(f"choose from {_format_names()}")
    return format


def _format_names() -> str:
    return ", ".join(FORMATS)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError("not a text encoding; try gb18030 or windows-1252") from None
    return codecs.lookup(name).name
