"""Real source code that the built-in model was not trained on, and the false alarms in it."""

import html
import os
import random
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pii_trainer.datasets import Example
from pii_worker import Span

# Each file's name, and how to read it.
Corpus = Mapping[str, Callable[[], str]]

_MOST_PER_FILE = 12_000
_CREDIT = re.compile(
    r"(?i)authors?\b|__author|copyright|\(c\) \d|©|maintainer|contributor"
    r"|contributed by|written by|thanks to|credits? to"
)
_CREDITED_KINDS = ("private_person", "email")


def corpora() -> dict[str, Corpus]:
    """A corpus is empty where its toolchain is not installed."""
    return {
        "Rust standard library": _rust(),
        "Java class library": _java(),
        "pip": _package("pip"),
        "NumPy": _package("numpy"),
    }


def sample(corpus: Corpus, size: int, seed: int) -> Iterator[Example]:
    """The opening lines of files in a seeded order, until there are `size` bytes."""
    names = sorted(corpus)
    random.Random(seed).shuffle(names)
    for name in names:
        if size <= 0:
            return
        text = corpus[name]()
        if len(text) > _MOST_PER_FILE:
            text = text[:_MOST_PER_FILE].rpartition("\n")[0]
        size -= len(text.encode())
        yield Example(text, id=name)


def is_credit(text: str, span: Span) -> bool:
    """Whether `span` is a name or an email on or just below a line that credits someone."""
    before = " ".join(text[: span.start].rsplit("\n", 2)[-2:])
    after = text[span.end :].partition("\n")[0]
    return span.label in _CREDITED_KINDS and bool(_CREDIT.search(f"{before} {after}"))


def _package(name: str) -> Corpus:
    spec = find_spec(name)
    return _folder(Path(spec.origin).parent, "*.py", _read) if spec and spec.origin else {}


def _rust() -> Corpus:
    """From the documentation, which rustup installs by default, unlike the sources themselves."""
    if not shutil.which("rustc"):
        return {}
    root = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True)
    return _folder(Path(root.stdout.strip(), "share/doc/rust/html/src"), "*.rs.html", _read_rustdoc)


def _java() -> Corpus:
    homes = [*map(Path, filter(None, [os.environ.get("JAVA_HOME")])), *sorted(Path("/usr/lib/jvm").glob("*"))]
    for path in (home / "lib/src.zip" for home in homes):
        if path.is_file():
            archive = zipfile.ZipFile(path)
            names = [name for name in archive.namelist() if name.endswith(".java")]
            return {name: partial(_read_member, archive, name) for name in names}
    return {}


def _folder(root: Path, pattern: str, read: Callable[[Path], str]) -> Corpus:
    return {path.relative_to(root).as_posix(): partial(read, path) for path in root.rglob(pattern)}


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _read_member(archive: zipfile.ZipFile, name: str) -> str:
    return archive.read(name).decode(errors="replace")


def _read_rustdoc(path: Path) -> str:
    listing = _read(path).partition('<pre class="rust">')[2].partition("</pre>")[0]
    return html.unescape(re.sub(r"<a [^>]*data-nosnippet>\d+</a>|<[^>]*>", "", listing))
