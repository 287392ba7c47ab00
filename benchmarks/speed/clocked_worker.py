"""pii-worker, but noting when each inference starts and ends: `python -m ... LOG [pii-worker's options]`."""

import sys
import time
from pathlib import Path
from typing import Any

from pii_worker.commands import process
from pii_worker.commands import worker as cli


def main() -> None:
    log = Path(sys.argv[1]).open("w", buffering=1)  # noqa: SIM115  (the worker never returns)
    prepare = process.prepare

    def prepare_then_clock(threads: int) -> Any:
        # The worker sets up its process before it loads any native library, and so must this.
        pipes = prepare(threads)
        from onnxruntime import InferenceSession

        run = InferenceSession.run

        def clocked(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = run(*arguments)
            log.write(f"{start} {time.perf_counter()}\n")
            return result

        InferenceSession.run = clocked
        return pipes

    process.prepare = prepare_then_clock
    cli.main(sys.argv[2:])


if __name__ == "__main__":
    main()
