"""A known value is found in its other forms, and an ordinary word only where it is used as that value."""

import base64
import re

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
        ("See Appendix B. Grant agreed.", "Grant"),
        ("see Ngozi_Grant_cv.pdf", "Ngozi_Grant"),
        ("That was plan B. Grant said so", "Grant"),
        ("Send it to Mark today", "Mark"),
        ("hi grant", "grant"),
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


def guessed(monkeypatch, marked, score=0.99):
    """What is masked if the model flags only what stands between «»."""
    text, spans = "", []
    for index, part in enumerate(re.split("[«»]", marked)):
        if index % 2:
            spans.append(Span(len(text), len(text) + len(part), "private_person", score, "model"))
        text += part

    def read(_model, texts, *_, **__):
        return [Reading(spans if one == text else [], 1, None) for one in texts]

    monkeypatch.setattr(Model, "read", read)
    detector = Detector(cache_mb=0)
    first = detector.redact(text)
    assert detector.redact(text, first.vault).text == first.text, "its own vault changed the result"
    assert detector.detect(text) == first.spans
    return [text[span.start : span.end] for span in first.spans]


@pytest.mark.parametrize(
    ("marked", "masked"),
    [
        ("Ask «Zorbin». Zorbin knows, and so does Zorbin's team.", ["Zorbin"] * 3),
        ("Hey «Zorbin», see ZORBIN.md, .Zorbin/x, lib/Zorbin, Zorbin_id and zorbin --resume", ["Zorbin"]),
        ("Ask «Zorbin». Zorbin builds, Zorbin tests, Zorbin ships.", ["Zorbin"]),
        ("«Zorbin», «Zorbin». Zorbin builds, Zorbin tests, Zorbin ships.", ["Zorbin"] * 5),
        (
            "«Ada Zorbin» is in /home/x/zorbin; ZORBIN, Zorbin, Zorbin",
            ["Ada Zorbin", "zorbin", "ZORBIN", "Zorbin", "Zorbin"],
        ),
        ("«Adam Zorbin» wants torch.optim.Adam(lr=1)", ["Adam Zorbin"]),
    ],
)
def test_a_one_word_guess_spreads_only_where_the_model_agrees(monkeypatch, marked, masked):
    assert guessed(monkeypatch, marked) == masked


def test_a_doubtful_guess_carries_fewer_places(monkeypatch):
    assert guessed(monkeypatch, "«Zorbin» and Zorbin and Zorbin", score=0.8) == ["Zorbin"]


@pytest.mark.parametrize(
    ("marked", "masked"),
    [
        ("Who was «Albert Einstein»?", []),
        ("did «barack obama» say so", []),
        ("Who is «John Smith»?", ["John Smith"]),
        ("Patient: «Barack Obama»\nAge: 9", ["Barack Obama"]),
        ("«Barack» called about «Barack Obama»'s book", ["Barack"]),
        ("When did Queen «Victoria» die?", []),
        ("When did Aunt «Victoria» die?", ["Victoria"]),
        ("Right, «Vercel» needs that.", []),
        ("«Hugo» says so. Run hugo --minify", []),
        ("«Hugo» is off sick today", ["Hugo"]),
        ("My colleague «Hugo» runs Kafka", ["Hugo"]),
        ("Ask Dr «Kafka»", ["Kafka"]),
        ("«Hugo Almeida» ran hugo server. Hugo left.", ["Hugo Almeida", "Hugo"]),
    ],
)
def test_listed_people_and_software_are_left_alone(monkeypatch, marked, masked):
    assert guessed(monkeypatch, marked) == masked


def test_a_public_figure_is_masked_in_a_column_or_on_request():
    detector = Detector()
    assert "Obama" not in detector.redact("id,customer\n1,Barack Obama\n2,Ann Lund\n3,Bo Park").text
    text = "Yesterday Barack Obama met my sister."
    assert "Obama" in detector.redact(text).text
    assert "Obama" not in detector.redact(text, policy={"public_figures": "mask"}).text
