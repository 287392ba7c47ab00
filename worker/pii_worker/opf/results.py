"""From a model's entities to the result that `opf` gives for a text."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pii_worker.model.decoding import Entity

OutputMode = Literal["typed", "redacted"]

_SCHEMA_VERSION = 1


@dataclass(frozen=True)
class DetectedSpan:
    """One value that the model found.

    Attributes:
        label: The model's name for its class, or `redacted` in that output mode.
        start: Where it begins, in code points from 0.
        end: Where it ends, exclusive.
        text: The value.
        placeholder: What replaces it, such as `<PRIVATE_PERSON>`.
    """

    label: str
    start: int
    end: int
    text: str
    placeholder: str


@dataclass(frozen=True)
class RedactionResult:
    """A text, its spans and its redacted form.

    Attributes:
        schema_version: Always 1.
        summary: `output_mode`, `span_count`, `by_label` and `decoded_mismatch`, which is always false.
        text: The input.
        detected_spans: In order, and never overlapping.
        redacted_text: The input with each span replaced by its placeholder.
        warning: Always None. `opf` warns when offsets refer to another string than the input.
    """

    schema_version: int
    summary: dict[str, Any]
    text: str
    detected_spans: tuple[DetectedSpan, ...]
    redacted_text: str
    warning: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The result as plain dictionaries and lists, in `opf`'s order of keys."""
        fields = asdict(self)
        fields["detected_spans"] = list(fields["detected_spans"])
        return {name: value for name, value in fields.items() if value is not None}

    def to_json(self, indent: int | None = 2) -> str:
        """`to_dict()` as JSON, indented by `indent` spaces a level, or on one line for None."""
        return json.dumps(self.to_dict(), indent=indent, ensure_ascii=False)


def make_result(text: str, entities: Iterable[Entity], mode: OutputMode, *, trim: bool) -> RedactionResult:
    """The result for `text`, in which the model found `entities`.

    Args:
        text: The input.
        entities: In the order of their tokens.
        mode: Whether spans keep their labels.
        trim: Whether white space is taken off both ends of each span.
    """
    spans = tuple(_spans(text, entities, mode, trim))
    parts, done = [], 0
    for span in spans:
        parts += [text[done : span.start], span.placeholder]
        done = span.end
    summary = {
        "output_mode": mode,
        "span_count": len(spans),
        "by_label": dict(sorted(Counter(span.label for span in spans).items())),
        "decoded_mismatch": False,
    }
    return RedactionResult(_SCHEMA_VERSION, summary, text, spans, "".join([*parts, text[done:]]))


def _spans(text: str, entities: Iterable[Entity], mode: OutputMode, trim: bool) -> Iterator[DetectedSpan]:
    done = 0
    for entity in entities:
        # Two entities can share a character that spans several tokens. Dropping the second would leak it.
        start = max(entity.start, done)
        value = text[start : entity.end]
        if trim:
            start += len(value) - len(value.lstrip())
            value = value.strip()
        if value:
            done = start + len(value)
            label = entity.name if mode == "typed" else "redacted"
            name = re.sub("[^A-Z0-9]+", "_", label.upper()).strip("_") or "REDACTED"
            yield DetectedSpan(label, start, done, value, f"<{name}>")
