"""The reported cases, on the rules alone. benchmarks/quality runs them with the model."""

import re

import pytest

from benchmarks.rules.reports import SETS, load_reports
from pii_worker import Detector, Policy

# The rules find these only under a label.
LEFT_TO_THE_MODEL = ("private_person", "private_address", "private_date")


@pytest.fixture(scope="module")
def detector():
    return Detector(policy=Policy(model=False))


def places(value, text):
    found = {index for match in re.finditer(re.escape(value), text) for index in range(*match.span())}
    assert found
    return found


def marked(case):
    is_unsolved = case["id"] == "ko-resident-number-dev1"
    mark = pytest.mark.xfail(
        is_unsolved, reason="the rules look for a clue only before a number", strict=True
    )
    return pytest.param(case, id=case["id"], marks=mark)


@pytest.mark.parametrize("case", [marked(case) for name in SETS for case in load_reports(name)])
def test_report(detector, case):
    text = case["text"]
    masked = {index for span in detector.detect(text) for index in range(span.start, span.end)}
    for entry in case["must_cover"]:
        if entry["label"] not in LEFT_TO_THE_MODEL:
            assert places(entry["value"], text) <= masked, entry["value"]
    for clean in case["must_not_flag"]:
        assert masked.isdisjoint(places(clean, text)), clean
