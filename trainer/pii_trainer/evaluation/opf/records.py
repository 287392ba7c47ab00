"""A data set as `opf eval` reads it: labels as they are written, and a hash for each text's name."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pii_trainer.datasets import DatasetError, Example, read_rows, split_messages
from pii_trainer.datasets.labels import snake_case
from pii_trainer.datasets.rows import from_row
from pii_worker.text.spans import Span


def read_records(
    files: Sequence[Path], mapping: Mapping[str, str | None], *, turns: bool
) -> Iterator[Example]:
    """The texts of `files`, or with `turns` their messages. `mapping` renames labels, or leaves them out."""
    renamed = {snake_case(label): name for label, name in mapping.items()}
    index = 0
    for path in files:
        for number, row in read_rows(path):
            try:
                whole = from_row(row, "", lambda label: renamed.get(snake_case(label), label))
            except DatasetError as error:
                raise DatasetError(f"{path}, line {number}: {error}") from None
            for part in split_messages(whole, keep_crossing=False) if turns else [whole]:
                source = row if part is whole else {"text": part.text, "spans": keyed(part.text, part.spans)}
                yield replace(part, id=_example_id(source, index))
                index += 1


def keyed(text: str, spans: Sequence[Span]) -> dict[str, list[list[int]]]:
    """The `spans` of `text` in the form of `opf`'s files: from `label: value` to offsets."""
    result: dict[str, list[list[int]]] = {}
    for span in spans:
        result.setdefault(f"{span.label}: {text[span.start : span.end]}", []).append([span.start, span.end])
    return result


def _example_id(row: Mapping[str, Any], index: int) -> str:
    fields = {key: row[key] for key in ("text", "spans", "label") if row.get(key) is not None}
    document = json.dumps(fields | {"index": index}, sort_keys=True, ensure_ascii=False)
    return hashlib.sha256(document.encode("utf-8", "surrogatepass")).hexdigest()
