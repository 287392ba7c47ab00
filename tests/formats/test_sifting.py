"""The short cuts that make a table cheap change no result."""

import re

import pytest

from pii_worker import rules
from pii_worker.detect.views import Viewed
from pii_worker.formats import FORMATS
from pii_worker.rules.scan import may_match
from pii_worker.rules.table import FILES, load_rules


@pytest.mark.parametrize("file", FILES)
def test_no_example_of_a_rule_is_sifted_out(file):
    examples = [re.sub("[«»]", "", example) for rule in load_rules(file) for example in rule.match]
    found = [example for example in examples if rules.find(example)]
    assert found
    for example in found:
        assert 1 in may_match(["ok", example, "ok"], rules.KINDS_FOUND), example


def test_plain_cells_are_sifted_out():
    assert may_match(["qty: 12", "qty: ann@gmx.de", "qty: 7", "", "qty: none"], rules.KINDS_FOUND) == {1}


def test_a_value_is_found_however_its_cell_is_written(mask):
    cells = ["ann@gmx.de", "bo%40gmx.de", "cy＠gmx.de", "d\u200bi@gmx.de"]
    table = "id,note\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate([*cells, *"abcdefgh"]))
    assert mask(table).count("<EMAIL>") == len(cells)


def test_a_cell_is_taken_as_written_only_if_it_is_its_own_view():
    document = FORMATS["csv"].read('id,note\n1,"a ""b"""\n2,c&amp;d\n3,e\u0301\n4, plain \n')
    assert Viewed(document).texts(document.segments)[3::2] == ['a "b"', "c&d", "é", "plain"]
