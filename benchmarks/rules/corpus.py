"""Seeded samples of the text files in a folder."""

import random
import zlib
from pathlib import Path

_SUFFIXES = {
    ".py",
    ".js",
    ".ts",
    ".java",
    ".go",
    ".rs",
    ".c",
    ".h",
    ".pm",
    ".rb",
    ".sh",
    ".log",
    ".md",
    ".rst",
}
_MOST_PER_FILE = 100_000


def sample(folder: Path, size: int, half: int | None = None) -> list[tuple[Path, str]]:
    """About `size` bytes of whole lines. A file's name puts it in `half` 0 or 1, so the halves share none."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in _SUFFIXES and path.is_file())
    random.Random(0).shuffle(paths)
    files = []
    for path in paths:
        if half is not None and zlib.crc32(path.name.encode()) % 2 != half:
            continue
        with path.open("rb") as file:
            data = file.read(_MOST_PER_FILE)
        data = data[: data.rfind(b"\n") + 1]
        if data:
            files.append((path, data.decode("utf-8", "replace")))
            size -= len(data)
        if size <= 0:
            break
    if not files:
        raise SystemExit(f"{folder} has no source or log files; name a folder that does")
    return files
