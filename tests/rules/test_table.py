"""Every rule against its own examples."""

import random

import pytest

from benchmarks.rules.examples import fill, unmark
from pii_worker.rules import find
from pii_worker.rules.scan import apply_rule
from pii_worker.rules.table import FILES, load_rules

RULES = [rule for file in FILES for rule in load_rules(file)]


def cases(field):
    return [
        pytest.param(rule, example, id=f"{rule.name}-{number}")
        for rule in RULES
        for number, example in enumerate(getattr(rule, field))
    ]


def values(text, spans):
    return [(text[span.start : span.end], span.label) for span in spans]


@pytest.mark.parametrize(("rule", "example"), cases("match"))
def test_match(rule, example):
    text, marked = unmark(fill(example, random.Random(example)))
    expected = [(value, rule.kind) for value in marked]
    assert expected
    assert values(text, apply_rule(rule, text, text.encode())) == expected
    assert values(text, find(text)) == expected, "another rule changed the label or the edges"


@pytest.mark.parametrize(("rule", "example"), cases("reject"))
def test_reject(rule, example):
    text = fill(example, random.Random(example))
    assert values(text, apply_rule(rule, text, text.encode())) == []
    assert [found for found in values(text, find(text)) if found[1] == rule.kind] == []


@pytest.mark.parametrize("file", FILES)
def test_rules_have_examples_and_the_declared_kinds(file):
    rules = load_rules(file)
    assert {rule.kind for rule in rules} == FILES[file]
    assert all(rule.match and rule.reject and 0.9 <= rule.score <= 1 for rule in rules)
