"""Real code and documentation as clean text."""

import json
import re
import shutil
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from os import PathLike, walk
from pathlib import Path
from random import Random

from pii_manifests.errors import PiiError

from .locales import name_lists

# All under MIT, BSD or Apache-2.0, and none is copied into pip.
_PACKAGES = (
    "anyio click fsspec google.protobuf huggingface_hub jinja2 mypy networkx onnx onnxruntime pydantic "
    "_pytest sympy torch transformers typer yaml"
)
_LICENCES = ("MIT", "ISC", "BSD-2-Clause", "BSD-3-Clause", "Apache-2.0", "BlueOak-1.0.0")
# Rust, Java, pip and numpy measure false alarms, so they are never read. Tests are full of made-up people.
_SUFFIX = re.compile(
    r"\.(pyi?|[cm]?js|[jt]sx?|c|h|cc|[ch]pp|go|rb|php|cs|kt|swift|lua|sh|sql|css|html|xml|proto|cmake"
    r"|md|rst|json|ya?ml|toml|ini|cfg|conf|log|txt)"
)
_SKIPPED_FOLDER = re.compile(
    r"\..*|_*(pip|numpy|ensurepip|vendor|site-packages|dist-packages|pycache|tests?|idle_test|testdata)_*"
)
_SKIPPED_FILE = re.compile(
    r"(?i)licen[cs]e|authors|credits|notice|copying|change|history|news|thanks|\.min\."
)
_MAYBE_PERSONAL = re.compile(
    r"[\w.+-]@[\w-]+\.[a-z]|://[^/\s]+:[^/\s]+@"
    r"|(?<![\d.])(?!127\.|0\.0\.0\.0|255\.)\d{1,3}(\.\d{1,3}){3}(?![\d.])"
    r"|(?i:\bauthors?\b|__author|copyright|\(c\) |©|maintainer|contribut(ed|or)|thanks to|written by"
    r"|courtesy|et al\b|twitter\.com|linkedin\.com|/~\w|/home/\w|/Users/\w|TODO ?\(\w"
    r"|PRIVATE KEY-|2001:db8|fe80:"
    r"|(passw(or)?d|secret|api_?key)[\"']? ?[:=] ?b?[\"'][^\"'\s]{4})"
    r"|\b[A-Z]\. ?[A-Z][a-z]{2}|[A-Z][a-z]+, [A-Z]\.|\bby [A-Z][a-z]+ [A-Z][a-z]"
)
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")
_ALSO_WORDS = frozenset(("Max", "May", "Will", "Mark", "Page", "Long", "Case", "Major"))
_FILE_BYTES = range(100, 400_000)


def default_clean_sources() -> list[Path]:
    """Python's standard library and, where installed, some packages, Node's headers and npm's modules."""
    sources = [Path(sysconfig.get_path("stdlib"))]
    for package in _PACKAGES.split():
        spec = find_spec(package) if find_spec(package.partition(".")[0]) else None
        sources += map(Path, (spec and spec.submodule_search_locations) or ())
    if node := shutil.which("node"):
        sources += Path(node).resolve().parents[1].glob("include/node")
    if npm := shutil.which("npm"):
        for manifest in sorted(Path(npm).resolve().parents[1].glob("node_modules/*/package.json")):
            if json.loads(manifest.read_bytes()).get("license") in _LICENCES:
                sources.append(manifest.parent)
    return sources


class Excerpts:
    """Random runs of lines from files and folders, without those that may name a person."""

    def __init__(self, sources: Iterable[str | PathLike[str]]) -> None:
        self._groups = [files for source in sources if (files := list(_files(Path(source))))]
        # The square root keeps one huge package from drowning the rest.
        self._weights = [len(files) ** 0.5 for files in self._groups]

    def draw(self, rng: Random) -> list[str] | None:
        """Some lines, or None where the sources have none to give."""
        for _ in range(20 if self._groups else 0):
            (files,) = rng.choices(self._groups, self._weights)
            lines = _excerpt(rng, rng.choice(files).read_bytes())
            text = "\n".join(lines)
            if len(text.strip()) > 30 and not may_be_personal(text):
                return lines
        return None


def may_be_personal(text: str) -> bool:
    """Whether technical English `text` seems to hold a name, an address or a password."""
    return bool(_MAYBE_PERSONAL.search(text)) or not _first_names().isdisjoint(_CAPITALISED.findall(text))


@cache
def _first_names() -> frozenset[str]:
    locales = ("en_US", "en_GB", "de_DE", "fr_FR", "nl_NL", "en_IN")
    return frozenset(name for locale in locales for name in name_lists(locale)[0]) - _ALSO_WORDS


def _excerpt(rng: Random, content: bytes) -> list[str]:
    size = rng.choice((150, 300, 450, 700))
    start = rng.randrange(max(1, len(content) - size))
    start = content.rfind(b"\n", 0, start) + 1
    window = content[start : start + size]
    try:
        return (
            (window.rpartition(b"\n")[0] if len(window) == size else window)
            .decode()
            .strip("\r\n")
            .splitlines()
        )
    except UnicodeDecodeError:
        return []


def _files(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
        return
    if not source.is_dir():
        raise PiiError(f"The clean source {source} does not exist: name a file or a folder of code or text")
    for folder, folders, names in walk(source):
        folders[:] = sorted(name for name in folders if not _SKIPPED_FOLDER.fullmatch(name))
        for path in (Path(folder, name) for name in sorted(names) if not _SKIPPED_FILE.search(name)):
            if _SUFFIX.fullmatch(path.suffix) and path.is_file() and path.stat().st_size in _FILE_BYTES:
                yield path
