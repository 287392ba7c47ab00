"""What all five commands share: help, version, exit codes and signals."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

from pii_manifests.errors import PiiError
from pii_manifests.kinds import is_kind_name
from pii_manifests.version import __version__


def parser(name: str, description: str, examples: str) -> argparse.ArgumentParser:
    """The parser for the command `name`, whose help has its `description` and `examples`, one a line."""
    result = argparse.ArgumentParser(
        prog=name,
        description=description,
        epilog="examples:\n" + "\n".join(f"  {line}" for line in examples.strip().splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        # An abbreviation that works today would break when a flag is added.
        allow_abbrev=False,
    )
    result.add_argument("--version", action="version", version=f"{name} {__version__}")
    return result


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    """An argparse `type` for an integer from `least` to `most`."""

    def convert(text: str) -> int:
        if text.isdecimal() and least <= int(text) and (most is None or int(text) <= most):
            return int(text)
        bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"expected a whole number {bounds}")

    return convert


def kind_list(text: str) -> list[str]:
    """An argparse `type`: the kinds in `text`, which has commas between them."""
    kinds = [kind.strip() for kind in text.split(",")]
    if not all(map(is_kind_name, kinds)):
        raise argparse.ArgumentTypeError("expected kinds with commas between, such as email,private_person")
    return kinds


def label_kind(text: str) -> tuple[str, str | None]:
    """An argparse `type` for `--map`: the label and the kind in `text`. The kind is None for `ignore`."""
    label, _, kind = text.rpartition("=")
    if not label or not is_kind_name(kind):
        raise argparse.ArgumentTypeError("expected LABEL=KIND with KIND in snake_case, or LABEL=ignore")
    if kind in ("null", "none"):
        raise argparse.ArgumentTypeError(f"to drop a label, write {label}=ignore")
    return label, None if kind == "ignore" else kind


def run(name: str, body: Callable[[], int]) -> int:
    """Call `body` as the command `name`, and return its exit code. A failure is one line on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    previous = signal.signal(signal.SIGTERM, _unwind)
    try:
        code = body()
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Otherwise the interpreter's last flush fails again, aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        print(f"{name}: {describe(error)}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)


def describe(error: BaseException) -> str:
    """One line about `error`. Other libraries' messages may quote their input, so they are left out."""
    if isinstance(error, PiiError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory; close other programs or pass less text at a time"
    place = ""
    trace = error.__traceback__
    while trace is not None:
        place = f" in {trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"internal error ({type(error).__name__}{place}); please report it"


def _unwind(number: int, _frame: FrameType | None) -> None:
    """Leave through `finally` blocks, so that half-written files are removed."""
    raise SystemExit(128 + number)
