import numpy as np
import pytest

from pii_installer.tuning.gate import judge
from pii_installer.tuning.labelled import parse
from pii_installer.tuning.measure import Reading
from pii_worker import Span
from pii_worker.model.graph import Output

TEXT, VALUES = parse("ask «person Ada Byron» today")


def reading(*found, label="private_person", logit=6.0, sensitivity=None):
    spans = [Span(TEXT.index(part), TEXT.index(part) + len(part), label, 0.9, "model") for part in found]
    return Reading(spans, VALUES, Output(np.float32([[0, -6], [0, logit], [0, -6]]), sensitivity))


RIGHT, MISSED = reading("Ada Byron"), reading()


def passes(*changes, steady=280):
    """Each change is a count, a reading by the original, and one by the rewrite."""
    pairs = [(RIGHT, RIGHT)] * steady + [pair for count, *pair in changes for _ in range(count)]
    return judge(*zip(*pairs, strict=True)).passes


def test_the_verdict_gives_both_accuracies():
    verdict = judge([RIGHT] * 100, [RIGHT] * 99 + [MISSED])
    assert str(verdict).startswith("finds 99.0 values against 100.0, F1 0.995 against 1.000")


def test_values_that_tip_both_ways_pass_however_many():
    assert passes((30, RIGHT, MISSED), (26, MISSED, RIGHT))


def test_a_rewrite_that_finds_more_passes_whatever_its_logits():
    assert passes((40, MISSED, reading("Ada Byron", logit=60)))


@pytest.mark.parametrize(
    "damaged",
    [MISSED, reading("Ada"), reading("Ada Byron", label="account")],
    ids=["lost", "cut", "relabelled"],
)
def test_a_few_values_that_change_only_for_the_worse_are_rejected(damaged):
    assert passes((1, RIGHT, damaged))
    assert not passes((6, RIGHT, damaged))


def test_chance_excuses_no_large_loss():
    assert not passes((60, RIGHT, MISSED), (48, MISSED, RIGHT))


def test_false_alarms_are_rejected():
    assert not passes((30, RIGHT, reading("Ada Byron", "today")))


def test_a_moved_sensitivity_is_rejected():
    assert not passes((1, reading("Ada Byron", sensitivity=0.0), reading("Ada Byron", sensitivity=1.0)))


def test_a_model_that_finds_too_little_is_judged_by_its_logits():
    assert passes((9, MISSED, reading(logit=5.9)), steady=0)
    assert not passes((9, MISSED, reading(logit=2)), steady=0)
