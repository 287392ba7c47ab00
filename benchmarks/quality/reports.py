"""The pass rule of the reported cases, each of which stands for a fault reported against another tool."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.rules.reports import load_reports
from pii_trainer.evaluation.scoring import shared, united
from pii_worker import Detector, Span
from pii_worker.text.spans import Range


def run_cases(detector: Detector, name: str) -> dict[str, list[str]]:
    """`detector`'s faults in each case of the set `name`, by its id. A case with none passes."""
    return {case["id"]: faults(case, detector.detect(case["text"])) for case in load_reports(name)}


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
