"""JSON Lines files: globs, gzip, and errors that give the place."""

import codecs
import functools
import glob
import gzip
import json
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from pii_manifests.files import write_atomically
from pii_trainer.datasets.examples import DatasetError, Example
from pii_trainer.datasets.labels import kind_of, snake_case
from pii_trainer.datasets.rows import from_row, to_row

Source = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")


def read_examples(
    sources: Source | Iterable[Source],
    *,
    kinds: Collection[str] | None = None,
    keep: Collection[str] = (),
    mapping: Mapping[str, str | None] | None = None,
) -> Iterator[Example]:
    """The examples in JSON Lines files, in order, with their labels translated to kinds.

    Args:
        sources: One path or glob, or several. The files may be gzipped.
        kinds: The kinds that the files label. They narrow a row's own "kinds"; other spans are left out.
        keep: Labels that are not translated, so that a user's `employee_id` does not become `account`.
        mapping: Gives a label its kind, or None to leave it out. It wins over everything else.

    Raises:
        DatasetError: A source names no file, or a row is malformed.
    """
    chosen: dict[str, str | None] = {snake_case(label): snake_case(label) for label in keep}
    chosen |= {snake_case(label): kind for label, kind in (mapping or {}).items()}
    translate = functools.cache(lambda label: kind_of(label, chosen))
    for path in find_files(sources):
        for number, row in read_rows(path):
            try:
                example = from_row(row, f"{path.name}:{number}", translate)
            except DatasetError as error:
                raise DatasetError(f"{path}, line {number}: {error}") from None
            yield _narrowed(example, kinds)


def find_files(sources: Source | Iterable[Source]) -> list[Path]:
    """Every file that `sources` name, once each. A source that names none is an error."""
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths = [path for source in listed for path in _expand(os.fspath(source))]
    return list({path.resolve(): path for path in paths}.values())


def read_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in the JSON Lines file at `path`, gzipped or not, with its line number."""
    number = 0
    try:
        with path.open("rb") as file:
            lines = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            # Lines are split as bytes: a text may hold U+2028 and the like.
            for number, line in enumerate(lines, 1):
                if content := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, _decode(content)
    except DatasetError as error:
        raise DatasetError(f"{path}, line {number}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DatasetError(f"{path}, line {number + 1}: the gzip data is damaged; copy it again") from None
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from None


def write_examples(examples: Iterable[Example], path: Path) -> None:
    """Write `examples` to `path` as `read_examples` reads them, gzipped if its name ends in `.gz`."""
    write_rows(map(to_row, examples), path)


def write_rows(rows: Iterable[Mapping[str, object]], path: Path) -> None:
    """Write `rows` to `path` as JSON Lines, gzipped if its name ends in `.gz`."""
    # backslashreplace writes a lone surrogate as its JSON escape.
    data = b"".join(
        json.dumps(row, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n" for row in rows
    )
    write_atomically(path.resolve(), gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def _expand(source: str) -> list[Path]:
    if _URL.match(source):
        raise DatasetError("a data set must be a local file, not a URL; download it first")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises for an unknown user)
    if path.is_dir():
        raise DatasetError(f"{source} is a folder; name its files, as in '{path / '*.jsonl'}'")
    if path.exists():
        return [path]
    names = glob.glob(str(path), recursive=True)  # noqa: PTH207  (Path's refuses absolute patterns)
    matches = [match for match in map(Path, sorted(names)) if not match.is_dir()]
    if not matches:
        raise DatasetError(f"no file matches {source}; check the path")
    return matches


def _decode(line: bytes) -> dict[str, Any]:
    try:
        # Not msgspec, which refuses lone surrogates.
        row = json.loads(line.decode("utf-8"))
    except UnicodeDecodeError:
        raise DatasetError("not UTF-8; save the file in that encoding") from None
    except json.JSONDecodeError as error:
        raise DatasetError(f"invalid JSON at column {error.colno}; write one whole object a line") from None
    except (RecursionError, ValueError):
        raise DatasetError("the JSON is nested too deeply or holds a huge number") from None
    if not isinstance(row, dict):
        raise DatasetError("not a JSON object; write one object a line, with no array around them")
    return row


def _narrowed(example: Example, kinds: Collection[str] | None) -> Example:
    labelled = example.kinds
    if kinds is not None:
        labelled = frozenset(kinds) if labelled is None else labelled.intersection(kinds)
    if labelled is None:
        return example
    spans = tuple(span for span in example.spans if span.label in labelled)
    return msgspec.structs.replace(example, spans=spans, kinds=labelled)
