"""The pass rule of user-reports.jsonl, whose cases each stand for a fault reported against another tool."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pii_trainer.datasets import read_rows
from pii_trainer.evaluation.scoring import Range, shared, united
from pii_worker import Detector, Span


def run_cases(detector: Detector, path: Path) -> dict[str, list[str]]:
    """The faults in each case, by its id. A case with none passes."""
    return {case["id"]: faults(case, detector.detect(case["text"])) for _, case in read_rows(path)}


def faults(case: Mapping[str, Any], spans: Sequence[Span]) -> list[str]:
    """Each `must_cover` value must be wholly covered wherever it occurs, and `must_not_flag` untouched."""
    text, masked = case["text"], united(spans)
    uncovered = [
        f"uncovered {entry['value']!r}"
        for entry in case["must_cover"]
        if not all(place in shared(*place, masked) for place in _occurrences(entry["value"], text))
    ]
    touched = [
        f"flagged {value!r}"
        for value in case["must_not_flag"]
        if any(any(shared(*place, masked)) for place in _occurrences(value, text))
    ]
    return uncovered + touched


def _occurrences(value: str, text: str) -> Iterator[Range]:
    return (match.span() for match in re.finditer(re.escape(value), text))
