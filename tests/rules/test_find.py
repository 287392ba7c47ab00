"""What holds for all the rules together."""

import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rules.examples import fill, unmark
from pii_worker.rules import KINDS_FOUND, find, scan
from pii_worker.rules.spelt import is_seed_column
from pii_worker.rules.table import FILES, load_rules

EXAMPLES = [
    unmark(fill(example, random.Random(0)))[0]
    for file in FILES
    for rule in load_rules(file)
    for example in rule.match + rule.reject
]
VALUES = {
    "ada@example.com": "email",
    "+44 20 7946 0958": "phone",
    "(415) 555-0132": "phone",
    "4111 1111 1111 1111": "payment_card",
    "4111111111111111": "payment_card",
    "DE89 3704 0044 0532 0130 00": "account",
    "536-90-4399": "account",
    "11010519491231002X": "account",
    "203.0.113.9": "ip_address",
    "2001:db8::4f:1": "ip_address",
    fill("ghp_<<alnum 36>>", random.Random(0)): "common_secret",
}


def found(text, kinds=None):
    return [(text[span.start : span.end], span.label) for span in find(text, kinds)]


@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "It is {}.",
        "({})",
        "[{}]",
        "<{}>",
        "'{}',",
        '{{"x":"{}"}}',
        "**{}**",
        "`{}`",
        "x={}&y=z",
        "a,{},b",
        "| {} |",
        "\t{}\r\n",
        "请看{}谢谢",
        "：“{}”，",
        "é 🎉{}🙏",
        "Is it {}?",
        "Use {}.Then stop",
    ],
)
def test_edges_are_exact_whatever_touches_the_value(frame):
    for value, kind in VALUES.items():
        assert found(frame.format(value)) == [(value, kind)]


@pytest.mark.parametrize("joint", [" ", ", ", "\n", "、", ";"])
def test_values_in_a_list_are_found_one_by_one(joint):
    for value, kind in VALUES.items():
        assert found(joint.join([value] * 3)) == [(value, kind)] * 3


def test_kinds_choose_the_rules():
    text = "ada@example.com from 203.0.113.9"
    assert found(text, {"ip_address"}) == [("203.0.113.9", "ip_address")]
    assert found(text, {"private_person"}) == []


def test_a_clue_counts_after_many_numbers_that_have_none():
    text = "计数 4155550132, " * 50 + "tel: 4155550199 and later 4155550133"
    assert found(text) == [("4155550199", "phone")]


def test_passwords_of_random_symbols_are_found_whole():
    rng = random.Random(0)
    alphabet = "abcdefghijkLMNPQRSTUVWXYZ23456789!#$%&()*+,-./:;<=>?@[]^_{|}~"
    for _ in range(200):
        password = "q7" + "".join(rng.choices(alphabet, k=10)) + "Z"
        assert (password, "common_secret") in found(f'db_password = "{password}"')


@pytest.mark.parametrize(
    "placeholder",
    [
        "<EMAIL_1>",
        "<COMMON_SECRET>",
        "<REDACTED>",
        "<PAYMENT_CARD_4111111111111111>",
        "<A_0a1b2c3d4e5f6a7b>",
        "*" * 12,
    ],
)
def test_redacted_text_is_clean(placeholder):
    for file in FILES:
        for rule in load_rules(file):
            for example in rule.match:
                pieces = fill(example, random.Random(0)).replace("»", "«").split("«")
                assert found(placeholder.join(pieces[::2])) == []


@given(
    st.lists(
        st.tuples(st.sampled_from(EXAMPLES), st.integers(0, 30), st.integers(0, 80), st.text(max_size=2)),
        max_size=6,
    )
)
def test_spans_are_in_order_and_inside_any_text(parts):
    text = "".join(example[start : start + length] + noise for example, start, length, noise in parts)
    spans = find(text)
    assert all(0 <= span.start < span.end <= len(text) and span.label in KINDS_FOUND for span in spans)
    assert [span.start for span in spans] == sorted({span.start for span in spans})


def test_every_rule_is_tried_if_the_prefilter_gives_up(monkeypatch):
    class GivesUp:
        def Match(self, data):
            return None

    monkeypatch.setattr(scan, "_load", lambda file: (load_rules(file), GivesUp()))
    assert found("mail ada@example.com") == [("ada@example.com", "email")]


def test_a_value_after_a_long_run_of_near_matches_is_found():
    for unit in ("x.", "a@", "1 ", "1:", "sk-", "://a:", "密码"):
        assert found(unit * 5000 + "\nada@example.com")[-1] == ("ada@example.com", "email")


def test_clean_text_loads_no_numbering_plans_or_check_digits():
    code = "import sys, pii_worker.rules as r; r.find('hello 42'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "re2" in loaded
    assert not {"phonenumbers", "stdnum"} & set(loaded)


def test_there_are_sixty_vendors():
    assert len({rule.name.split("_")[0] for rule in load_rules("vendors")}) >= 60


def test_a_column_is_a_seed_phrase_only_with_a_clue_and_enough_words():
    words = ["orbit", "velvet", "canyon", "maple", "drift", "pencil"]
    words += ["noble", "sugar", "tunnel", "crisp", "walnut", "echo"]
    assert is_seed_column(words, '{"mnemonic": ["')
    assert not is_seed_column(words, '{"tags": ["')
    assert not is_seed_column(words[:8], '{"mnemonic": ["')


@pytest.mark.parametrize("digest", ["sha256", "md5", "crc32", "checksum"])
def test_the_digest_of_a_secret_is_not_one(digest):
    value = "".join(random.Random(0).choices("0123456789abcdef", k=32))
    assert found(f'secret_replica = "{value}"') == [(value, "common_secret")]
    assert found(f'secret_{digest} = "{value}"') == []
