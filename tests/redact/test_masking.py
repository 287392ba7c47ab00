import hashlib
import hmac
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker import InputError, Span, Text, Vault
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import KnownValues
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.views import Viewed
from pii_worker.formats import read_text
from pii_worker.masking import check_options, restore
from pii_worker.masking.masker import Masker
from pii_worker.masking.placeholders import STYLES
from pii_worker.session import Session

MAIL = "maria.keller@fastmail.com"


def redact_texts(texts, found, *, style="numbered", vault=None, key=None, kinds=(), detect=None):
    """Mask `texts` as if a detector had `found` these spans."""

    def detections(documents, spans):
        candidates = [[Candidate(span, Rank.INFERRED) for span in its] for its in spans]
        return [Detection(Viewed(one), its) for one, its in zip(documents, candidates, strict=True)]

    def read(documents):
        return detections(documents, detect(documents) if detect else [[] for _ in documents])

    session = Session(read, KnownValues(), Masker(style, key, kinds=kinds))
    session.adopt(Vault(vault))
    return session.redact(detections(map(read_text, texts), found))


def first(text, value, kind="private_person"):
    start = text.index(value)
    return Span(start, start + len(value), kind, 0.9, "model")


def masked(text, *values, kind="private_person", format=None, **options):
    """Redact `text`, in which a detector found the first occurrence of each value."""
    spans = [first(text, value, kind) for value in values]
    return redact_texts([Text(text, format=format)], [spans], **options)[0]


def options_for(style):
    return {"style": style, "key": "k" if style == "hash" else None}


@pytest.mark.parametrize(
    ("style", "placeholder"),
    [("numbered", "<EMAIL_1>"), ("label", "<EMAIL>"), ("redacted", "<REDACTED>"), ("mask", "*" * len(MAIL))],
)
def test_styles(rules_only, style, placeholder):
    result = rules_only.redact(f"Mail {MAIL} now", style=style)
    assert result.text == f"Mail {placeholder} now"
    assert result.vault == ({placeholder: MAIL} if style == "numbered" else {})


def test_hash_is_the_hmac_of_kind_and_value():
    digest = hmac.new("clé".encode(), "private_person\0王小明".encode(), hashlib.sha256).hexdigest()[:16]
    result = masked("我是王小明。", "王小明", style="hash", key="clé")
    assert result.text == f"我是<PRIVATE_PERSON_{digest}>。"
    assert result.vault.restore(result.text) == "我是王小明。"


def test_a_hash_that_the_vault_holds_for_another_value_is_refused():
    placeholder = masked("Maria", "Maria", style="hash", key="k").text
    with pytest.raises(InputError, match="another value"):
        masked("Maria", "Maria", style="hash", key="k", vault={placeholder: "Jonas"})


@pytest.mark.parametrize(
    ("style", "key", "named"),
    [("bold", None, "`style`"), ("hash", None, "`key`"), ("hash", "", "`key`"), ("label", "k", "`key`")],
)
def test_bad_options(style, key, named):
    with pytest.raises(InputError, match=named):
        check_options(style, key)


@pytest.mark.parametrize("vault", [{"Maria": "<EMAIL_1>"}, {"<EMAIL>": "Maria"}, {"<EMAIL_1>": 5}, ["Maria"]])
def test_a_bad_vault_is_refused_without_quoting_it(vault):
    with pytest.raises(InputError, match="`vault`") as caught:
        Vault(vault)
    assert "Maria" not in str(caught.value)


def test_a_vault_does_not_show_its_values_in_a_log():
    assert "Maria" not in repr(masked("Maria", "Maria"))


def test_one_value_has_one_placeholder_across_texts_and_turns(rules_only):
    one, two = rules_only.redact_many([f"{MAIL}, jonas@gmx.de", f"cc {MAIL}"])
    assert (one.text, two.text) == ("<EMAIL_1>, <EMAIL_2>", "cc <EMAIL_1>")
    later = rules_only.redact("li.na@163.com and jonas@gmx.de", json.loads(json.dumps(dict(two.vault))))
    assert later.text == "<EMAIL_3> and <EMAIL_2>"
    assert list(later.vault) == ["<EMAIL_1>", "<EMAIL_2>", "<EMAIL_3>"]
    assert len(two.vault) == 2


def test_a_value_keeps_its_placeholder_when_found_as_another_kind():
    assert masked("mkeller", "mkeller", vault={"<ACCOUNT_1>": "mkeller"}).text == "<ACCOUNT_1>"


@pytest.mark.parametrize("style", STYLES)
def test_a_value_found_in_one_text_is_masked_in_the_others(style):
    texts = [Text("ask Maria first"), Text("my name is Maria")]
    results = redact_texts(texts, [[], [first(texts[1].text, "Maria")]], **options_for(style))
    assert "Maria" not in results[0].text
    assert results[0].spans == [Span(4, 4 + len("Maria"), "private_person", 0.9, "repeat")]
    assert results[1].spans == [first(texts[1].text, "Maria")]


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("Ann", "Ann, Annex, Joann, (Ann)", "#, Annex, Joann, (#)"),
        ("Li", "Li uses Linux", "# uses Linux"),
        ("王小明", "请王小明来", "请#来"),
        ("王", "王国", "王国"),
        ("Ann Lee", r"hello\nAnn Lee", r"hello\n#"),
        ("tr0ub4dor&3", "mysql -ptr0ub4dor&3 db", "mysql -p# db"),
    ],
)
@pytest.mark.parametrize("padding", ["", " ." * 3000], ids=["short", "long"])
def test_a_value_in_the_vault_is_masked_where_it_recurs(value, text, expected, padding):
    result = masked(text + padding, vault={"<COMMON_SECRET_1>": value})
    assert result.text == expected.replace("#", "<COMMON_SECRET_1>") + padding


def test_a_disguised_recurrence_is_masked_and_restores_as_it_stood():
    text = "Ma\u200bria has １３８００１３８０００"
    result = masked(text, vault={"<PRIVATE_PERSON_1>": "Maria", "<PHONE_1>": "13800138000"})
    assert result.text == "<PRIVATE_PERSON_2> has <PHONE_2>"
    assert result.vault.restore(result.text) == text


def test_a_finding_that_is_part_of_a_vault_value_grows_to_it():
    result = masked("Dear Maria Keller", "Keller", vault={"<PRIVATE_PERSON_1>": "Maria Keller"})
    assert result.text == "Dear <PRIVATE_PERSON_1>"


def test_what_cannot_be_restored_is_repeated_only_if_distinctive():
    assert (
        masked("PIN 1234, port 1234", "1234", kind="account", style="label").text
        == "PIN <ACCOUNT>, port 1234"
    )


def test_thousands_of_vault_values():
    vault = {f"<ACCOUNT_{number}>": f"member-{number}" for number in range(1, 5001)}
    result = masked(" ".join(vault.values()), vault=vault)
    assert result.text == " ".join(vault)


def test_numbers_that_the_input_shows_are_skipped_for_good(rules_only):
    one, _ = rules_only.redact_many([MAIL, r"<EMAIL_1> and \u003cEMAIL_2\u003e"])
    assert one.text == "<EMAIL_3>"
    assert rules_only.redact("jonas@gmx.de", one.vault).text == "<EMAIL_4>"


@pytest.mark.parametrize("flagged", ["PERSON_1", "<PRIVATE_PERSON_1>", "PRIVATE", "1>, <EMA", " <EMAIL>!"])
def test_a_flagged_placeholder_is_left_alone(flagged):
    text = "Hi <PRIVATE_PERSON_1>, <EMAIL> <EMAIL>!"
    result = masked(text, flagged)
    assert (result.text, result.spans) == (text, [])


def test_what_is_flagged_beside_a_placeholder_is_masked():
    result = masked("Hi Anna <PRIVATE_PERSON_1>", "Anna <PRIVATE")
    assert result.text == "Hi <PRIVATE_PERSON_2> <PRIVATE_PERSON_1>"


@pytest.mark.parametrize("value", ["JOHN_DOE", "JOHN_1", "PHONE_13800138000"])
def test_angle_brackets_do_not_shield_a_value(value):
    assert masked(f"<{value}>", value, style="redacted").text == "<<REDACTED>>"


def test_placeholders_of_a_users_own_kinds_are_left_alone():
    assert masked("<TICKET_3> <LEVEL_2>", "TICKET", "LEVEL", kinds=["ticket", "level_2"]).spans == []


FRAGMENTS = st.sampled_from(
    [
        *("<EMAIL_1>", "<EMAIL_2>", "<PHONE_1>", "<EMAIL>", "<EMAIL_", "1>", "<", ">", "EMAIL", "<X_1>"),
        *(
            r"\u003cEMAIL_1\u003e",
            "\\",
            '"',
            "\n",
            " ",
            "Ann",
            "Lee",
            "王伟",
            "e\u0301",
            "\ud800",
            "\u200b",
            "😀",
        ),
    ]
)
TEXTS = st.lists(FRAGMENTS, max_size=14).map("".join)


@st.composite
def flagged_texts(draw):
    text = draw(TEXTS)
    edges = sorted(draw(st.sets(st.integers(0, len(text)), max_size=8)))
    kinds = st.sampled_from(["email", "phone"])
    return Text(text), [Span(a, b, draw(kinds)) for a, b in zip(edges[::2], edges[1::2], strict=False)]


@given(st.lists(flagged_texts(), min_size=1, max_size=3), st.sampled_from(["numbered", "hash"]), TEXTS)
def test_restoring_gives_back_the_original(cases, style, held):
    texts, found = zip(*cases, strict=True)
    results = redact_texts(texts, found, vault={"<URL_1>": held}, **options_for(style))
    for text, result in zip(texts, results, strict=True):
        assert result.vault.restore(result.text) == text.text
        edges = [edge for span in result.spans for edge in (span.start, span.end)]
        assert edges == sorted(edges)
        assert all(span.start < span.end for span in result.spans)


@given(flagged_texts(), st.sampled_from(["numbered", "hash", "label", "redacted"]))
def test_redacting_again_changes_nothing_even_if_placeholders_are_flagged(case, style):
    once = redact_texts([case[0]], [case[1]], **options_for(style))[0]
    inner = re.finditer(r"<((?:EMAIL|PHONE)(?:_\d|_[0-9a-f]{16})?|REDACTED)>", once.text)
    flagged = [Span(*match.span(1), "account") for match in inner]
    twice = redact_texts([Text(once.text)], [flagged], vault=once.vault, **options_for(style))[0]
    assert (twice.text, twice.vault) == (once.text, once.vault)


def beside_placeholders(texts):
    """A detector that, like a model, sees a name only once the word before it is a placeholder."""
    pattern = re.compile(r"(?:^|(?<=[>*] ))([A-Z][a-z]+|\*+ \*+(?= w))")
    return [[Span(*match.span(1), "private_person") for match in pattern.finditer(one.text)] for one in texts]


@pytest.mark.parametrize("style", STYLES)
def test_what_a_second_reading_would_find_is_masked_the_first_time(style):
    def redact(texts, vault=None):
        texts = [Text(text) for text in texts]
        found = beside_placeholders(texts)
        return redact_texts(texts, found, vault=vault, detect=beside_placeholders, **options_for(style))

    text = "Anna Maria Keller wrote"
    once = redact([text, "to Keller"])
    assert [text[span.start : span.end] for span in once[0].spans] == ["Anna", "Maria", "Keller"]
    assert "Keller" not in once[1].text
    twice = redact([result.text for result in once], once[0].vault)
    assert [result.text for result in twice] == [result.text for result in once]
    if style in ("numbered", "hash"):
        assert once[0].vault.restore(once[0].text) == text


def test_a_value_glued_to_a_span_is_masked_the_first_time():
    result = masked("Maria, Maria13800138000", "Maria", "13800138000", style="label")
    assert result.text == "<PRIVATE_PERSON>, <PRIVATE_PERSON><PRIVATE_PERSON>"


@pytest.mark.parametrize("style", STYLES)
def test_rules_find_nothing_more_in_redacted_text(rules_only, style):
    text = f"mail={MAIL} password=Xk29!fjq0Lm postgres://app:Zr8tq1Lw9x@db/x +44 20 7946 0958"
    once = rules_only.redact(text, **options_for(style))
    assert len(once.spans) >= 4
    assert rules_only.redact(once.text, once.vault, **options_for(style)).text == once.text


def test_json_values_are_stored_decoded_and_numbers_become_strings(rules_only):
    document = r'{"to": "Zo\u00eb \"Z\"", "card": 4111111111111111, "n": 1.5}'
    result = rules_only.redact(
        Text(document, format="json"), policy={"deny": {"private_person": ['Zoë "Z"']}}
    )
    assert result.text == '{"to": "<PRIVATE_PERSON_1>", "card": "<PAYMENT_CARD_1>", "n": 1.5}'
    assert result.vault["<PRIVATE_PERSON_1>"] == 'Zoë "Z"'
    restored = json.loads(restore(result.text, result.vault, escape="json").text)
    assert restored == {"to": 'Zoë "Z"', "card": "4111111111111111", "n": 1.5}


def test_recurrences_in_json_keep_it_valid():
    document = r'{"Zoë": ["Zo\u00eb", 90210, -90210, 0.90210, 90210.0, "a", "b", true]}'
    vault = {"<PRIVATE_PERSON_1>": "Zoë", "<ACCOUNT_1>": "90210", "<URL_1>": 'a", "b', "<URL_2>": "true"}
    result, name = masked(document, format="json", vault=vault), "<PRIVATE_PERSON_1>"
    assert json.loads(result.text) == {
        name: [name, "<ACCOUNT_1>", "<ACCOUNT_2>", 0.9021, "<ACCOUNT_3>", "<URL_3>", "<URL_4>", True]
    }


def test_mask_has_a_star_for_each_decoded_character():
    assert masked(r'["Zo\u00eb"]', r"Zo\u00eb", format="json", style="mask").text == '["***"]'
