import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker.text import literals as finder

WAYS = {"by value": {}, "by head": {"_FEW_VALUES": 0}, "automaton": {"_FREE_TRIES": -1000}}


def covered(places):
    return {index for start, end in places for index in range(start, end)}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("whole_words", [True, False])
@given(
    values=st.lists(st.text("ab 王", min_size=1, max_size=5), max_size=8), text=st.text("ab 王", max_size=30)
)
def test_every_occurrence_is_covered(way, whole_words, values, text):
    edge = r"(?:(?<![ab])|(?![ab]))" if whole_words else ""
    expected = [
        match.span(1) for value in values for match in re.finditer(f"(?={edge}({value}){edge})", text)
    ]
    with pytest.MonkeyPatch.context() as patch:
        for name, setting in WAYS[way].items():
            patch.setattr(finder, name, setting)
        search = finder.Finder(values[:6], whole_words=whole_words)
        search.add(values[6:])
        places = search.find(text)
    assert covered(places) == covered(expected)
    assert set(places) <= set(expected)


@pytest.mark.parametrize("whole_words", [True, False])
def test_a_long_list_of_ordinary_values_needs_no_automaton(whole_words, monkeypatch):
    monkeypatch.delattr(finder, "_Automaton")
    draw = random.Random(0)
    values = [f"https://example.org/{draw.randbytes(draw.randint(8, 60)).hex()}" for _ in range(5000)]
    text = " ".join(values[::5])
    assert [
        text[start:end] for start, end in finder.Finder(values, whole_words=whole_words).find(text)
    ] == values[::5]


def test_a_value_that_overlaps_itself_is_not_compared_at_every_place():
    search = finder.Finder(["a" * 2000], whole_words=False)
    assert search.find("a" * 5000) == [(start, start + 2000) for start in range(3001)]
    assert "_automaton" in vars(search._groups[0])
