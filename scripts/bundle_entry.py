"""What a bundled executable runs. Its name picks the command, and under any other name it is the worker."""

import multiprocessing
import sys
from pathlib import Path

from pii_installer.launch import install
from pii_worker.commands.launch import redact, worker

# On macOS a progress bar's lock starts a helper process, by running this executable again.
multiprocessing.freeze_support()

name = Path(sys.executable).name.lower()
command = install if name.startswith("pii-install") else redact if name.startswith("pii-redact") else worker
sys.exit(command())
