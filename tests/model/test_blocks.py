import random
from itertools import pairwise

import pytest

from pii_worker.model.blocks import Block, cut_blocks


def noise(alphabet, length=60_000):
    return "".join(random.Random(0).choices(alphabet, k=length))


TEXTS = {
    "lines": noise("abcdefghijklmnopqrstuvwxyz     \n"),
    "one line": noise("abcdefg  ."),
    "unspaced": noise("天地玄黄宇宙洪荒\U0001f600\ud800"),
}


def own_parts(text):
    return [block.text[block.start : block.end] for block in cut_blocks(text)]


@pytest.mark.parametrize("text", [*TEXTS.values(), "a" * 20_000, "short", ""], ids=len)
def test_blocks_make_up_the_text(text):
    blocks = list(cut_blocks(text))
    assert "".join(own_parts(text)) == text
    assert all(text.startswith(block.text, block.shift) and len(block.text) < 4400 for block in blocks)
    assert all(one.end < len(one.text) and other.start > 0 for one, other in pairwise(blocks))


def test_a_short_text_is_one_block():
    assert list(cut_blocks("a\n" * 2000)) == [Block.whole("a\n" * 2000)]


@pytest.mark.parametrize(("name", "ending"), [("lines", "\n"), ("one line", ". ")])
def test_cuts_fall_at_the_best_break_there_is(name, ending):
    assert all(part.endswith(ending) for part in own_parts(TEXTS[name])[:-1])


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("place", [0, 30_000])
def test_an_edit_changes_only_the_blocks_near_it(name, place):
    text = TEXTS[name]
    changed = set(own_parts(text[:place] + text[place + 700 :])) - set(own_parts(text))
    assert 1 <= len(changed) <= 4
