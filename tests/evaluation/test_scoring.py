import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_trainer.datasets import Example
from pii_trainer.evaluation import Counts, Rates, mistakes, score
from pii_worker.text.spans import Span

TEXT = "Dr Ana Ruiz and 王芳 pay 4417 at noon"


def spans(**values):
    return tuple(
        Span(TEXT.index(value), TEXT.index(value) + len(value), kind)
        for kind, listed in values.items()
        for value in listed
    )


EXAMPLE = Example(TEXT, spans(private_person=["Ana Ruiz", "王芳"], account=["4417"]))


def test_each_measure_counts_its_own_unit():
    predicted = spans(private_person=["Dr Ana", "Ruiz", "王芳", "noon"])
    assert score([EXAMPLE], [predicted]).by_kind["private_person"] == {
        "exact": Counts(correct=1, predicted=4, found=1, expected=2),
        "overlap": Counts(correct=3, predicted=4, found=2, expected=2),
        "character": Counts(correct=9, predicted=16, found=9, expected=10),
        "byte": Counts(correct=13, predicted=20, found=13, expected=14),
    }


def test_the_wrong_kind_is_wrong_but_covers():
    scores = score([EXAMPLE], [spans(private_person=["Ana Ruiz", "王芳"], phone=["4417"])])
    assert scores.micro("exact").f1 == pytest.approx(2 / 3)
    assert scores.macro("exact") == Rates(0.5, 0.5, 0.5)
    assert scores.covered_by_kind["account"].recall == 1
    assert [counts.f1 for counts in scores.coverage.values()] == [1, 1, 1]


def test_a_value_partly_masked_is_not_covered():
    scores = score([EXAMPLE], [spans(private_person=["Ana", "王芳 pay"])])
    assert scores.coverage["span"] == Counts(correct=1, predicted=2, found=1, expected=3)


def test_kinds_that_are_not_labelled_or_not_chosen_do_not_count():
    predicted = spans(private_person=["Ana Ruiz"], account=["王芳"], private_date=["noon"])
    names_only = Example(
        TEXT, spans(private_person=["Ana Ruiz", "王芳"]), kinds=frozenset({"private_person"})
    )
    for scores in (score([names_only], [predicted]), score([EXAMPLE], [predicted], ["private_person"])):
        assert list(scores.by_kind) == ["private_person"]
        assert scores.micro("exact") == Counts(correct=1, predicted=1, found=1, expected=2)
        assert scores.coverage["span"].f1 == 1


def test_clean_texts():
    alarm = spans(phone=["4417"], private_date=["noon"])
    examples = [Example(TEXT), Example(TEXT), Example(TEXT, kinds=frozenset({"email"})), EXAMPLE]
    scores = score(examples, [alarm, (), alarm, alarm])
    assert (scores.texts, scores.clean_texts, scores.clean_flagged) == (4, 3, 1)


def test_a_rate_with_nothing_to_divide_by_is_none():
    nothing = score([Example(TEXT)], [()])
    assert (nothing.micro("exact").f1, nothing.macro("exact").f1) == (None, None)
    silent = score([EXAMPLE], [()])
    assert (silent.micro("exact").precision, silent.micro("exact").f1) == (None, 0)
    assert silent.clean_flagged_share is None


def test_every_example_needs_a_prediction():
    with pytest.raises(ValueError, match="shorter"):
        score([EXAMPLE, EXAMPLE], [()])


def test_mistakes_are_named():
    predicted = spans(private_person=["Dr Ana"], phone=["4417"], private_date=["noon"])
    found = [
        (
            mistake.fault,
            [TEXT[span.start : span.end] for span in (mistake.expected, *mistake.predicted) if span],
        )
        for mistake in mistakes([EXAMPLE], [predicted])
    ]
    assert found == [
        ("wrong_bounds", ["Ana Ruiz", "Dr Ana"]),
        ("missed", ["王芳"]),
        ("wrong_kind", ["4417", "4417"]),
        ("false_alarm", ["noon"]),
    ]
    assert not list(mistakes([EXAMPLE], [EXAMPLE.spans]))


any_spans = st.lists(
    st.builds(
        lambda start, size, kind: Span(start, start + size, kind),
        st.integers(0, 24),
        st.integers(1, 9),
        st.sampled_from("ab"),
    ),
    unique=True,
    max_size=6,
)


@given(any_spans, any_spans)
def test_counts_agree_with_sets_of_positions(expected, predicted):
    def cells(listed):
        return {(span.label, at) for span in listed for at in range(span.start, span.end)}

    def counts(true, given):
        return Counts(len(true & given), len(given), len(true & given), len(true))

    scores = score([Example(TEXT, tuple(expected))], [predicted])
    true, given = cells(expected), cells(predicted)
    assert scores.micro("character") == counts(true, given)
    assert scores.micro("exact") == counts(set(expected), set(predicted))
    assert scores.micro("overlap").found == sum(bool(cells([span]) & given) for span in expected)
    assert scores.coverage["character"] == counts({at for _, at in true}, {at for _, at in given})
