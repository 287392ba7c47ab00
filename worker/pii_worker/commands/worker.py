"""The `pii-worker` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from pii_manifests import command
from pii_manifests.cpu import allowed_cores
from pii_worker.commands import process
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB, MAX_THREADS
from pii_worker.rpc import ASTRLINK_FAILURE

_ASTRLINK_THREADS = 2

_EXAMPLES = """
echo '{"jsonrpc":"2.0","id":1,"method":"detect","params":{"texts":["Mail ada@example.com"]}}' | pii-worker
pii-worker --manifest run.json --policy policy.toml
"""


def _parser() -> argparse.ArgumentParser:
    parser = command.parser(
        "pii-worker",
        "Find personal data and credentials for a host: JSON-RPC on stdin and stdout.",
        _EXAMPLES,
    )
    add = parser.add_argument
    add(
        "--manifest", metavar="FILE", help="a runtime manifest from pii-install (default: the built-in model)"
    )
    add("--policy", metavar="FILE", help="a policy in TOML or JSON")
    add(
        "--threads",
        metavar="N",
        type=command.whole_number(1, MAX_THREADS),
        help="default: every allowed core",
    )
    add(
        "--cache-mb",
        metavar="N",
        type=command.whole_number(0),
        default=DEFAULT_CACHE_MB,
        help="memory for results that may be needed again; 0 turns it off (default: %(default)s)",
    )
    add(
        "--max-text-mb",
        metavar="N",
        type=command.whole_number(1),
        default=DEFAULT_MAX_TEXT_MB,
        help="the most text in one request (default: %(default)s)",
    )
    add("--provider", metavar="NAME", type=str.lower, help="cpu (default), cuda, coreml or directml")
    add = parser.add_argument_group("in place of AstrLink's worker").add_argument
    add("--model-dir", metavar="DIR", help="speak AstrLink's protocol, with the model installed in DIR")
    add(
        "--intra-threads", metavar="N", type=command.whole_number(1, 64), help=f"default: {_ASTRLINK_THREADS}"
    )
    return parser


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    try:
        options = parser.parse_args(arguments)
    except SystemExit as leaving:
        if leaving.code and arguments[0] == "--model-dir":  # AstrLink knows one code for every failure.
            sys.exit(ASTRLINK_FAILURE)
        raise
    if options.model_dir is None and options.intra_threads is not None:
        parser.error("--intra-threads goes with --model-dir; use --threads")
    if options.model_dir is not None and (options.manifest is not None or options.threads is not None):
        parser.error("--model-dir goes with --intra-threads, not with --manifest or --threads")
    return options


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    options = _parse(sys.argv[1:] if arguments is None else arguments)
    for_astrlink = options.model_dir is not None
    threads = (
        options.intra_threads or options.threads or (_ASTRLINK_THREADS if for_astrlink else allowed_cores())
    )
    reader, writer = process.prepare(threads)

    # Only now, and before any thread blocks on stdin: after that, loading a native library hangs on Windows.
    from pii_worker import rules
    from pii_worker.engine import Engine
    from pii_worker.rpc import astrlink, server
    from pii_worker.text import encoded

    rules.load_native_libraries()
    encoded.load_codecs()

    def start() -> Engine:
        manifest = astrlink.read_manifest(options.model_dir) if for_astrlink else options.manifest
        engine = Engine(
            manifest, options.policy, threads, options.cache_mb, options.max_text_mb, options.provider
        )
        engine.model()
        return engine

    code = (server.serve_astrlink if for_astrlink else server.serve)(start, reader, writer)
    # Without the interpreter's clean-up, which would wait for a cancelled inference or crash under it.
    os._exit(code)
