"""One JSON object to an example and back: our form, and Privacy Filter's keyed and listed forms."""

from collections.abc import Callable, Iterator, Mapping

from pii_trainer.datasets.examples import DatasetError, Example
from pii_worker.text.spans import Span

Translate = Callable[[str], str | None]
_Entry = tuple[object, object, object]


def from_row(row: Mapping[str, object], default_id: str, translate: Translate) -> Example:
    """The example that a row describes.

    Args:
        row: One decoded line, in any of the forms.
        default_id: The example's name if the row has none.
        translate: From a label to its kind, or to None to leave its spans out.
    """
    text = row.get("text")
    if not isinstance(text, str):
        raise DatasetError('"text" is missing or is not a string')
    spans = set()
    for number, (start, end, label) in enumerate(_entries(row), 1):
        if not isinstance(label, str):
            raise DatasetError(f'span {number} needs a string in "label" or "category"')
        # A bool is an int too.
        if type(start) is not int or type(end) is not int:
            raise DatasetError(f"span {number} needs whole numbers for its start and end")
        if not 0 <= start <= end <= len(text):
            raise DatasetError(
                f"span {number} runs from {start} to {end} in a text of {len(text)} characters; "
                "count offsets in code points, from 0"
            )
        if (kind := translate(label)) and start < end:
            spans.add(Span(start, end, kind))
    ordered = tuple(sorted(spans, key=lambda span: (span.start, -span.end, span.label)))
    return Example(text, ordered, _id(row) or default_id, _kinds(row, translate))


def to_row(example: Example) -> dict[str, object]:
    """`example` as a JSON object, with its spans in a list."""
    row: dict[str, object] = {
        "id": example.id,
        "text": example.text,
        "spans": [{"start": span.start, "end": span.end, "label": span.label} for span in example.spans],
    }
    if example.kinds is not None:
        row["kinds"] = sorted(example.kinds)
    return row


def _entries(row: Mapping[str, object]) -> Iterator[_Entry]:
    for key in ("spans", "label"):
        value = row.get(key)
        if isinstance(value, list):
            yield from map(_listed, value)
        elif isinstance(value, dict):
            yield from _keyed(value)
        elif value is not None:
            raise DatasetError(f'"{key}" must be a list of spans, or an object from label to offsets')
        if value:
            return


def _listed(entry: object) -> _Entry:
    if not isinstance(entry, dict):
        raise DatasetError('a span must be an object, such as {"start": 3, "end": 5, "label": "email"}')
    return entry.get("start"), entry.get("end"), entry.get("label", entry.get("category"))


def _keyed(spans: Mapping[str, object]) -> Iterator[_Entry]:
    for key, pairs in spans.items():
        if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
            raise DatasetError("each label needs a list of start and end pairs, such as [[3, 5]]")
        for start, end in pairs:
            yield start, end, key.partition(": ")[0]


def _id(row: Mapping[str, object]) -> str:
    info = row.get("info")
    candidates = (row.get("id"), info.get("id") if isinstance(info, dict) else None)
    return next((str(value) for value in candidates if isinstance(value, str | int)), "")


def _kinds(row: Mapping[str, object], translate: Translate) -> frozenset[str] | None:
    labels = row.get("kinds")
    if labels is None:
        return None
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise DatasetError('"kinds" must be a list of the kinds that were labelled')
    return frozenset(filter(None, map(translate, labels)))
