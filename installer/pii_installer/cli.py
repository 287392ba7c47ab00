"""The `pii-install` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pii_manifests import KINDS, command

_DESCRIPTION = """\
Verify a model, copy it into the store, and write the manifest that pii-worker runs it from.
The manifest's path is all that goes to stdout. The store is PII_WORKER_HOME, else your data folder."""
_EXAMPLES = """
pii-install pii-tracer
pii-install ./model_dir --map other_pii=account -o app.json
pii-install dslim/bert-base-NER --dest resources/model --no-tune
pii-install --list
"""
_INSTALL_OPTIONS = ("variant", "revision", "map", "output", "dest", "require_checksums", "tune")


def main(argv: Sequence[str] | None = None) -> int:
    """Run `pii-install` with the arguments `argv`, or the process's own, and return the exit code."""
    parser = _parser()
    args = parser.parse_args(argv)
    if args.source is None:
        for name in _INSTALL_OPTIONS:
            if getattr(args, name) is not None:
                parser.error(f"--{name.replace('_', '-')} goes only with a SOURCE to install")
    return command.run("pii-install", lambda: _manage(args) if args.source is None else _install(args))


def _parser() -> argparse.ArgumentParser:
    parser = command.parser("pii-install", _DESCRIPTION, _EXAMPLES)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("source", nargs="?", metavar="SOURCE", help="a folder, a catalog name or a Hugging Face repo id")
    add("--list", action="store_true", help="show the installed models")
    add("--catalog", action="store_true", help="show the models that can be installed by name")
    add("--verify", nargs="?", const=True, metavar="NAME", help="check the files of one model, or of all")
    add("--remove", metavar="NAME", help="delete an installed model")
    add = parser.add_argument
    add("--variant", metavar="ID", help="which graph, such as cpu_int8 (default: the recommended one)")
    add("--revision", metavar="REV", help="a branch, tag or commit of the repository")
    add(
        "--map",
        action="append",
        type=command.label_kind,
        metavar="LABEL=KIND",
        help=f"report LABEL as KIND: ignore, {', '.join(KINDS)}, or your own; may be repeated",
    )
    add("-o", "--output", type=_path, metavar="FILE", help="where the manifest goes (default: ./run.json)")
    add("--dest", type=_path, metavar="DIR", help="write model and run.json into DIR, not the store")
    add("--require-checksums", action="store_const", const=True, help="refuse files with no stated hash")
    add("--tune", action=argparse.BooleanOptionalAction, help="speed the graph up for this CPU (the default)")
    add("--json", action="store_true", help="print a report in JSON")
    return parser


def _path(text: str) -> Path:
    if text in ("", "-"):
        raise argparse.ArgumentTypeError("expected a path")
    return Path(text)


def _install(args: argparse.Namespace) -> int:
    # Imported here, so that --help is quick and Ctrl-C during a slow import is handled.
    from pii_installer.install import Request, install

    warnings = []

    def report(line: str) -> None:
        if line.startswith("warning: "):
            warnings.append(line.removeprefix("warning: "))
        _say(line)

    request = Request(
        source=args.source,
        variant=args.variant,
        revision=args.revision,
        changes=args.map or (),
        output=args.output,
        dest=args.dest,
        require_checksums=bool(args.require_checksums),
        tune=args.tune,
    )
    result = install(request, report)
    if not args.json:
        print(result.path)
        return 0
    shown = ("installation_id", "identity", "adapter", "model_dir", "label_mapping", "checksum_sources")
    fields = {name: getattr(result.manifest, name) for name in (*shown, "tuning")}
    _print_json({"manifest": str(result.path), "new": result.is_new, **fields, "warnings": warnings})
    return 0


def _manage(args: argparse.Namespace) -> int:
    from pii_installer.errors import InstallError
    from pii_installer.store import inventory
    from pii_installer.store.locations import Store

    store = Store.default()
    if args.catalog:
        offers = inventory.offers(store)
        rows = [
            (
                o.name,
                o.variant + " (default)" * o.default,
                _size(o.bytes),
                _size(o.estimated_ram_bytes),
                o.license,
                f">={o.min_runtime}",
                "yes" if o.installed else "no",
            )
            for o in offers
        ]
        _show(args, offers, [("NAME", "VARIANT", "SIZE", "RAM", "LICENCE", "RUNTIME", "INSTALLED"), *rows])
    elif args.list:
        found = inventory.installations(store)
        listed = [
            (i.installation_id, i.name or "(damaged)", i.variant or "-", _size(i.bytes), i.tuning or "-")
            for i in found
        ]
        _show(args, found, [("ID", "NAME", "VARIANT", "SIZE", "TUNING"), *listed] if listed else [])
    elif args.remove is not None:
        removed = inventory.remove(store, args.remove, _say)
        _show(args, removed, [(f"Removed {removed.installation_id}",)])
    else:
        verdicts = inventory.verify(store, None if args.verify is True else args.verify)
        _show(args, verdicts, [(v.name, "failed" if v.problem else "ok") for v in verdicts])
        if problems := [v.problem for v in verdicts if v.problem]:
            others = f" ({len(problems) - 1} more failed; --json says how)" if problems[1:] else ""
            raise InstallError(problems[0] + others)
    return 0


def _show(args: argparse.Namespace, report: object, rows: Sequence[Sequence[str]]) -> None:
    if args.json:
        _print_json(report)
        return
    if not rows:
        _say("No model is installed; `pii-install --catalog` shows some that can be")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _size(count: int | None) -> str:
    if count is None:
        return "-"
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _print_json(report: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(report)).decode())


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
