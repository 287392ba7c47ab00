"""A known value is found in its other forms, and an ordinary word only where it is used as that value."""

import base64

import pytest

from pii_worker import Detector, Span
from pii_worker.model.reader import Model, Reading

VAULT = {
    "<PRIVATE_PERSON_1>": "Ngozi Grant",
    "<PRIVATE_PERSON_2>": "Mark",
    "<PRIVATE_PERSON_3>": "王小明",
    "<COMMON_SECRET_1>": "postgres",
    "<COMMON_SECRET_2>": "Tr0ub4dor&3x",
    "<COMMON_SECRET_3>": "4821",
    "<ACCOUNT_1>": "admin",
}


@pytest.fixture(scope="module")
def detector():
    return Detector(policy={"model": False, "kinds": ["email"]})


def masked_values(detector, text, **options):
    result = detector.redact(text, VAULT, **options)
    assert result.vault.restore(result.text) == text
    return [text[span.start : span.end] for span in result.spans]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("TO: NGOZI GRANT", "NGOZI GRANT"),
        ("ask ngozi about it", "ngozi"),
        ("signed by Ngozi\nGrant today", "Ngozi\nGrant"),
        ("I met Ms Grant there", "Grant"),
        ("Grant's desk is free", "Grant"),
        ("Mark said no.", "Mark"),
        ("paid to Adaeze K. Grant today", "Adaeze K. Grant"),
        ("That was plan B. Grant said so", "Grant"),
        ("Send it to Mark today", "Mark"),
        ("hi mark", "mark"),
        ("小明来了", "小明"),
        ("?q=Ngozi%20Grant&x=1", "Ngozi%20Grant"),
        ("<i>Tr0ub4dor&amp;3x</i>", "Tr0ub4dor&amp;3x"),
        ("data: " + base64.b64encode(b"Tr0ub4dor&3x").decode(), "VHIwdWI0ZG9yJjN4"),
        ("the password is postgres, sadly", "postgres"),
        ("db://app:postgres@host/x", "postgres"),
        ("PIN: 4821", "4821"),
        ("log in as admin", "admin"),
    ],
)
def test_other_forms_and_real_uses_are_masked(detector, text, value):
    assert masked_values(detector, text) == [value]


@pytest.mark.parametrize(
    "text",
    [
        "import postgres",
        "image: postgres:16",
        "Mark the test as skipped.",
        "Done. Grant access to the admin page, and mark it.",
        "GRANT SELECT ON t TO reader;",
        "@pytest.mark.slow",
        "4821 rows",
        "at Ngozi Central Hospital",
    ],
)
def test_ordinary_words_do_not_spread(detector, text):
    assert masked_values(detector, text) == []


@pytest.mark.parametrize("policy", [{"allow": ["Ngozi Grant"]}, {"allow_patterns": ["Ngozi.*"]}])
def test_allow_beats_the_vault_and_the_old_placeholder_still_restores(detector, policy):
    result = detector.redact("Ngozi Grant, or Ngozi, met Mark", VAULT, policy=policy)
    assert result.text == "Ngozi Grant, or Ngozi, met <PRIVATE_PERSON_2>"
    assert result.vault.restore("<PRIVATE_PERSON_1>") == "Ngozi Grant"


def test_a_known_name_inside_an_allowed_address_stays(detector):
    assert masked_values(detector, "ngozi@corp.example", policy={"allow_patterns": [".*@corp.example"]}) == []


def test_the_pieces_of_a_coloured_value_do_not_spread(detector):
    once = detector.redact("kim@\x1b[1mlarkmere\x1b[0m.net, see example.net")
    assert once.text.endswith(", see example.net")
    assert detector.redact("example.net", once.vault).text == "example.net"


@pytest.mark.parametrize("code", ["def ngozi(x):", "import ngozi", "class ngozi:", "ngozi = Grid()"])
def test_a_name_that_code_defines_spreads_only_where_it_is_used_as_a_name(detector, code):
    assert masked_values(detector, f"{code}\n    y = ngozi[0]\n# Ask Ngozi about it") == ["Ngozi"]


@pytest.mark.parametrize("text", ["after class ngozi left", "ngozi = 12 points"])
def test_prose_is_not_taken_for_a_definition(detector, text):
    assert masked_values(detector, f"{text}\nask ngozi") == ["ngozi", "ngozi"]


@pytest.mark.parametrize(
    ("text", "kinds", "names"),
    [
        ("IMRE VARGA\nimre.varga@example.org", ["email", "private_person"], ["IMRE VARGA"]),
        ("IMRE VARGA\nimre.varga@example.org", ["email"], []),
        ("Zentra Support\nzentra.support@example.org", ["email", "private_person"], []),
    ],
)
def test_the_name_that_an_email_spells_out_is_found(text, kinds, names):
    spans = Detector(policy={"model": False, "kinds": kinds}).detect(text)
    assert [text[span.start : span.end] for span in spans if span.label == "private_person"] == names


@pytest.mark.parametrize(
    ("score", "names"), [(0.5, ["VARGA, IMRE", "Varga", "Imre"]), (0.3, ["VARGA", "Varga"])]
)
def test_a_doubtful_name_that_holds_a_known_one_is_reported_whole(monkeypatch, score, names):
    text = "VARGA, IMRE. Mr Varga called. Later Imre left. Oslo is cold."
    guesses = [(0, 11, score), (16, 21, 0.95), (47, 51, 0.5)]
    spans = [Span(start, end, "private_person", score, "model") for start, end, score in guesses]
    monkeypatch.setattr(Model, "read", lambda *_, **__: [Reading(spans, 20, None)])
    assert [text[span.start : span.end] for span in Detector().detect(text)] == names
