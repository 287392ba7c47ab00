"""Starting a command, so that Ctrl-C is quiet even while its libraries are still loading."""

import os
import signal
from importlib import import_module


def launch(module: str) -> int:
    """Import `module` and run its `main`."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    main = import_module(module).main
    signal.signal(signal.SIGINT, previous)
    try:
        return int(main())
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
