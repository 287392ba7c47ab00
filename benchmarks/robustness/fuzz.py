"""Fuzz one parser with atheris: `python -m benchmarks.robustness.fuzz TARGET [--seconds N]`.

It needs the `fuzz` extra. The corpus and any failing input stay in `--folder`, for later runs.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["pii_manifests", "pii_worker"]):
    from benchmarks.robustness import documents, inputs, targets
    from pii_worker.engine import Engine

_HANG_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets.TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="of processor time (default: 600)")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    options, libfuzzer_flags = parser.parse_known_args()
    corpus = options.folder / options.target
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        engine = Engine(inputs.build_model(Path(scratch, "model")), threads=1, cache_mb=0)
        is_document = options.target in documents.TARGETS
        seeds = (
            documents.seeds(options.target) if is_document else inputs.seeds(options.target, Path(scratch))
        )
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)

    # Descriptor 2 leads here while a target runs, so that what native libraries write counts too.
    stderr = tempfile.TemporaryFile()  # noqa: SIM115
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    target, started, executions = targets.TARGETS[options.target], time.process_time(), 0

    def run(data: bytes) -> None:
        nonlocal executions
        os.dup2(stderr.fileno(), 2)
        try:
            target(data, engine)
        finally:
            os.dup2(sys.stderr.fileno(), 2)
        assert not os.fstat(stderr.fileno()).st_size, "something was written to stderr"
        executions += 1
        spent = time.process_time() - started
        if spent >= options.seconds or executions % 2000 == 0:
            print(f"{options.target}: {executions} executions in {spent:.0f} s, no failure", flush=True)
        if spent >= options.seconds:
            os._exit(0)

    flags = [
        f"-timeout={_HANG_SECONDS}",
        f"-max_len={max(4096, *map(len, seeds))}",
        f"-artifact_prefix={corpus}-",
        *libfuzzer_flags,
    ]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], run, custom_mutator=_mutate)
    atheris.Fuzz()


def _mutate(data: bytes, max_size: int, seed: int) -> bytes:
    random = Random(seed)
    changed = inputs.damaged(data, random) if random.random() < 0.5 else None
    return changed if changed and len(changed) <= max_size else bytes(atheris.Mutate(data, max_size))


if __name__ == "__main__":
    main()
