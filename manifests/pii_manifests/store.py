"""Where the model store is."""

import os
from pathlib import Path

import platformdirs


def store_root() -> Path:
    """`PII_WORKER_HOME`, or else the `pii-worker` folder in the user's data folder. It may not exist yet."""
    home = os.environ.get("PII_WORKER_HOME") or platformdirs.user_data_dir("pii-worker", appauthor=False)
    return Path(home).expanduser().absolute()


def installation_folder(root: Path, installation_id: str) -> Path:
    """Where the store at `root` keeps the model with this `installation_id`."""
    return root / "installations" / installation_id
