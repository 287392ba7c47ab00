"""What a bundled executable runs. Its name picks the command, and under any other name it is the worker."""

import sys
from pathlib import Path

name = Path(sys.executable).name.lower()
if name.startswith("pii-install"):
    from pii_installer.cli import main as install

    sys.exit(install())
elif name.startswith("pii-redact"):
    from pii_worker.redact.cli import main as redact

    sys.exit(redact())
else:
    from pii_worker.cli import main as serve

    serve()
