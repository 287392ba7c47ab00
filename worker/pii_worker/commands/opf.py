"""pii-redact as a stand-in for the `opf` command.

Any of `opf`'s own flags selects this mode. Privacy Filter then reads alone, and inputs and outputs are as
`opf` has them: a file or a line of a pipe is one input, and gives one text or one JSON object.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pii_manifests import command
from pii_worker.commands import terminal
from pii_worker.errors import InputError
from pii_worker.files import overwrites, plan
from pii_worker.files.inputs import TextContent, open_input
from pii_worker.files.outputs import Outputs
from pii_worker.files.permissions import PRIVATE
from pii_worker.files.plan import Task
from pii_worker.formats import FORMATS
from pii_worker.opf import OPF

_OWN = (
    "checkpoint",
    "device",
    "output_mode",
    "decode_mode",
    "viterbi_calibration_path",
    "json_indent",
    "n_ctx",
    "trim_whitespace",
    "discard_overlapping_predicted_spans",
    "no_print_color_coded_text",
)
_SHARED = ("text", "files", "output", "format", "encoding", "manifest")


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add `opf`'s flags to pii-redact's `parser`. One that is not given leaves no attribute."""
    add = parser.add_argument_group(
        "as in OpenAI's opf command",
        "With any of these, Privacy Filter reads the text alone, without the rules.\n"
        "Name a checkpoint, or first run `pii-install privacy-filter`.",
        argument_default=argparse.SUPPRESS,
    ).add_argument
    add("--checkpoint", metavar="DIR", help="its weights (default: $OPF_CHECKPOINT, or the installed ones)")
    add("--device", help="cpu (default), cuda, coreml or directml")
    add("--output-mode", choices=("typed", "redacted"), help="keep the labels (default), or hide them")
    add("--decode-mode", choices=("viterbi", "argmax"), help="default: viterbi")
    add("--viterbi-calibration-path", metavar="F", help="a file of the six transition biases")
    add("--json-indent", type=command.whole_number(0, 100), metavar="N", help="default: 2")
    add("--n-ctx", type=command.whole_number(1), metavar="N", help="the most tokens read at once")
    add("--trim-whitespace", action=argparse.BooleanOptionalAction, help="at a span's ends (default: trim)")
    # What these two ask for always holds here.
    add("--discard-overlapping-predicted-spans", action="store_true", help=argparse.SUPPRESS)
    add("--no-print-color-coded-text", action="store_true", help=argparse.SUPPRESS)


def is_selected(arguments: argparse.Namespace) -> bool:
    """Whether the parsed `arguments` hold any of `opf`'s flags."""
    return any(name in arguments for name in _OWN)


def main(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    """Redact as `opf` would with the `arguments` that `parser` read, and return the exit status."""
    problem = _misuse(parser, arguments)
    if problem:
        parser.error(problem)
    return command.run("pii-redact", lambda: _run(arguments))


def _misuse(parser: argparse.ArgumentParser, given: argparse.Namespace) -> str | None:
    selector = _flag(next(name for name in _OWN if name in given))
    others = [
        _flag(name)
        for name, value in vars(given).items()
        if name not in (*_OWN, *_SHARED) and value != parser.get_default(name)
    ]
    if given.format not in (None, "text", "json"):
        others.append(f"--format {given.format}")
    if any(path.is_dir() for path in given.files):
        others.append("a folder")
    if others:
        return (
            f"{others[0]} does not go with {selector}, which works as opf does; "
            "run `pii-install privacy-filter`, and use --manifest run.json without opf's flags"
        )
    if given.text is not None and given.files:
        return "give either TEXT or -f, not both"
    if given.manifest and "checkpoint" in given:
        return "give either --manifest or --checkpoint, not both"
    if given.output is not None and (not given.output or plan.names_folder(given.output)):
        return f"with {selector}, -o names one file"
    return None


def _flag(name: str) -> str:
    return "--" + name.removeprefix("read_").replace("_", "-")


def _run(arguments: argparse.Namespace) -> int:
    given = vars(arguments)
    target = None if arguments.output in (None, "-") else Path(arguments.output)
    if arguments.files:
        tasks = plan.file_tasks(arguments.files, None, plan.Selection())
    else:
        tasks = [Task("<stdin>" if arguments.text is None else "<text>", text=arguments.text)]
    model, calibration = given.get("checkpoint", arguments.manifest), given.get("viterbi_calibration_path")
    overwrites.check_safe(tasks, target, None, [Path(path) for path in (model, calibration) if path])
    redactor = OPF(
        model=model,
        context_window_length=given.get("n_ctx"),
        trim_whitespace=given.get("trim_whitespace", True),
        device=given.get("device", "cpu"),
        output_mode=given.get("output_mode", "typed"),
    )
    redactor.set_viterbi_decoder(calibration).set_decode_mode(given.get("decode_mode", "viterbi"))
    is_typed = not arguments.files and arguments.text is None and terminal.is_terminal(sys.stdin)
    as_json = (arguments.format or ("json" if is_typed else "text")) == "json"
    # A wrong model or device fails now, even if no input follows.
    redactor.result("")
    # The JSON holds the values, and a redacted copy should be no more open than any of its inputs.
    with Outputs() as outputs, outputs.open(target, PRIVATE) as write:
        for text in _inputs(terminal.prompted() if is_typed else tasks, arguments.encoding, as_json):
            result = redactor.result(text)
            shown = result.to_json(given.get("json_indent", 2)) if as_json else result.redacted_text
            write(shown.encode(errors="backslashreplace") + b"\n")
    return 0


def _inputs(tasks: Iterable[Task], encoding: str | None, as_json: bool) -> Iterator[str]:
    for task in tasks:
        try:
            with open_input(task, FORMATS["text"], encoding, lambda _count: None) as source:
                assert isinstance(source.content, TextContent)
                if task.path is None and task.text is None:
                    # Redacted text keeps its blank lines, so that it lines up with the input.
                    yield from (line for line in _lines(source.content.chunks) if line.strip() or not as_json)
                elif (text := "".join(source.content.chunks)) or task.path is None:
                    yield text
        except InputError as error:
            raise InputError(f"{task.name}: {error}") from None


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    """Each line without its end, as soon as it is whole."""
    begun: list[str] = []
    for chunk in chunks:
        *ended, rest = chunk.split("\n")
        for end in ended:
            yield "".join([*begun, end]).removesuffix("\r")
            begun = []
        begun.append(rest)
    if any(begun):
        yield "".join(begun)
