import re
import subprocess
import sys
from collections import Counter

import pytest
from stdnum import luhn

from pii_manifests import KINDS
from pii_trainer.datasets import DatasetError, read_examples
from pii_trainer.recipe import development
from pii_trainer.recipe.development.markup import parse

EXAMPLES = development.examples()


def values(example):
    return [(example.text[span.start : span.end], span.label) for span in example.spans]


def test_markup():
    line, block = parse("问«person 王芳»«phone 110»\n\n<<<\n«address 1 Elm St\nYork»\n\n>>> x\n>>>\n", "set")
    assert (line.id, line.text, values(line)) == (
        "set:1",
        "问王芳110",
        [("王芳", "private_person"), ("110", "phone")],
    )
    assert (block.id, block.text) == ("set:3", "1 Elm St\nYork\n\n>>> x")
    assert values(block) == [("1 Elm St\nYork", "private_address")]


def test_keys_are_made_on_loading_and_never_change():
    [first], [again] = (list(parse("use «secret {github}» now", "set")) for _ in range(2))
    assert re.fullmatch(r"ghp_\w{36}", values(first)[0][0])
    assert first == again


@pytest.mark.parametrize("source", ["ok\n«name Bo»", "ok\n«person Bo", "ok\n<<<\nBo"])
def test_broken_markup_is_placed(source):
    with pytest.raises(DatasetError, match="set:2"):
        list(parse(source, "set"))


def test_the_set_is_broad_and_mostly_clean():
    counts = Counter(span.label for example in EXAMPLES for span in example.spans)
    assert set(counts) == set(KINDS)
    assert min(counts.values()) >= 15
    assert len({example.text for example in EXAMPLES}) == len(EXAMPLES) >= 700
    assert sum(not example.spans for example in EXAMPLES) > len(EXAMPLES) / 2


def test_labels_are_well_formed():
    for example in EXAMPLES:
        assert example.id.startswith("personal_" if example.spans else "clean_")
        for value, kind in values(example):
            assert value == value.strip() and not value.startswith("{"), example.id
            assert kind != "payment_card" or luhn.is_valid(re.sub("[ -]", "", value)), example.id


def test_the_set_is_written_as_json_lines(tmp_path):
    subprocess.run([sys.executable, "-m", development.__name__, tmp_path / "out.jsonl"], check=True)
    assert list(read_examples(tmp_path / "out.jsonl")) == EXAMPLES
