import numpy as np
import pytest

from pii_installer.tuning.gate import judge
from pii_installer.tuning.measure import Reading
from pii_worker import Span
from pii_worker.model.graph import Output
from pii_worker.model.tokens import Tokens

TEXT = "ask Ada Byron today"
WORDS = TEXT.split()
STARTS = np.array([TEXT.index(word) for word in WORDS])
TOKENS = Tokens(np.arange(len(WORDS)), STARTS, STARTS + [len(word) for word in WORDS])


def reading(value="Ada Byron", *, ada=6.0, byron=6.0, score=0.95, label="private_person", sensitivity=None):
    """`ada` and `byron` are the logits for those words being part of a name."""
    logits = np.array([[0, -6], [0, ada], [0, byron], [0, -6]], np.float32)
    spans = [Span(TEXT.index(value), TEXT.index(value) + len(value), label, score, "model")] if value else []
    return Reading(spans, TOKENS, Output(logits, sensitivity))


STEADY = [reading()] * 40


def test_the_same_spans_with_close_scores_agree():
    verdict = judge([reading(), *STEADY], [reading(score=0.9), *STEADY])
    assert verdict.agrees
    assert str(verdict).startswith("0 clear and 0 borderline differences in 41 spans")


@pytest.mark.parametrize(
    "changed",
    [reading(None), reading("Ada"), reading(label="account"), reading(score=0.8), reading(sensitivity=1.0)],
    ids=["lost", "cut", "relabelled", "score", "sensitivity"],
)
def test_one_change_to_a_clear_reading_is_rejected_either_way(changed):
    assert not judge([reading(), *STEADY], [changed, *STEADY]).agrees
    assert not judge([changed, *STEADY], [reading(), *STEADY]).agrees


def test_a_few_borderline_spans_may_tip_but_not_many():
    before, after = reading(byron=0.1), reading("Ada", byron=-0.1)
    assert judge([before, *STEADY], [after, *STEADY]).agrees
    assert not judge([before] * 3 + STEADY, [after] * 3 + STEADY).agrees


def test_a_borderline_span_whose_score_moves_counts_as_tipped():
    verdict = judge([reading(byron=0.1, score=0.75), *STEADY], [reading(byron=2, score=0.95), *STEADY])
    assert (verdict.changed, verdict.tipped) == (0, 1)


def test_doubt_about_one_word_does_not_excuse_losing_the_rest():
    assert not judge([reading(byron=0.1), *STEADY], [reading(None, ada=-1, byron=-0.1), *STEADY]).agrees


def test_doubt_in_the_tuned_graph_excuses_nothing():
    assert not judge([reading(), *STEADY], [reading("Ada", byron=-0.1), *STEADY]).agrees


def test_a_model_that_finds_nothing_is_judged_by_its_logits():
    assert judge([reading(None)], [reading(None, byron=5.9)]).agrees
    assert not judge([reading(None)], [reading(None, byron=2)]).agrees
