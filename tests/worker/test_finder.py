import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker import LimitError
from pii_worker.text import literals


@pytest.mark.parametrize("small", [False, True], ids=["as shipped", "short heads and blocks"])
@pytest.mark.parametrize("whole_words", [True, False])
@given(
    values=st.lists(st.text("ab 王", min_size=1, max_size=5), max_size=8), text=st.text("ab 王", max_size=30)
)
def test_every_occurrence_is_found(small, whole_words, values, text):
    edge = r"(?:(?<![ab])|(?![ab]))" if whole_words else ""
    expected = {
        match.span(1) for value in values for match in re.finditer(f"(?={edge}({value}){edge})", text)
    }
    with pytest.MonkeyPatch.context() as patch:
        if small:
            patch.setattr(literals, "_HEAD", 2)
            patch.setattr(literals, "_BLOCK", 7)
        search = literals.Finder(values[:6], whole_words=whole_words)
        search.add(values[6:])
        assert search.find(text) == sorted(expected)


@pytest.mark.parametrize("whole_words", [True, False])
def test_a_long_list_of_long_values(whole_words):
    draw = random.Random(0)
    values = [f"https://example.org/{draw.randbytes(draw.randint(8, 60)).hex()}" for _ in range(5000)]
    text = " ".join(values[::5])
    places = literals.Finder(values, whole_words=whole_words).find(text)
    assert [text[start:end] for start, end in places] == values[::5]


def test_a_value_that_overlaps_itself():
    search = literals.Finder(["a" * 2000], whole_words=False)
    assert search.find("a" * 5000) == [(start, start + 2000) for start in range(3001)]


def test_values_that_are_made_of_each_other_are_refused_before_they_cost_the_square():
    with pytest.raises(LimitError, match="part of others"):
        literals.Finder("a" * length for length in range(1, 1000)).find("a" * 100_000)
