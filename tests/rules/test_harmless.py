"""A model's span, marked «so», is dropped only when it is plainly not a value."""

import pytest

from pii_worker.detect.namesakes import is_eponym, is_public_figure
from pii_worker.rules import is_harmless
from pii_worker.text.spans import Span

BODY = "bm90IGEga2V5" * 5

HARMLESS = {
    "common_secret": [
        "key=«YOUR_API_KEY»",
        "key=YOUR_«API_KEY»_HERE",
        "«<your-token-here>»",
        "«<COMMON_SECRET>»",
        "«[REDACTED]»",
        "pw: «********»",
        "«sk-xxxxxxxxxxxx»",
        "«${DB_PASSWORD}»",
        "${«DB_PASSWORD»}",
        "«$DB_PASSWORD»",
        "{{ «vault_password» }}",
        "«process.env.TOKEN»",
        '«os.environ["TOKEN"]»',
        "«settings.db_password»",
        "«null»",
        "«ENTERYOURAPIKEYHERE»",
        f"ssh-rsa AAAA{BODY * 5}«{BODY}»== kim",
        f"-----BEGIN PUBLIC KEY-----\n{BODY}\n«{BODY}\nIDAQAB»\n-----END PUBLIC KEY-----",
        '"integrity": "sha1-«2jmj7l5rSw0yVb/vlWAYkK/YBwk=»"',
    ],
    "email": [
        "«<EMAIL_1>»",
        "<«EMAIL_1»>",
        "to «<EMAIL_0123456789abcdef>»",
        "send(«user.email»)",
        "Last-Translator: <«EMAIL»@ADDRESS>",
        "«<EMAIL_1>, <EMAIL_2>»",
    ],
    "private_person": [
        "Dear <«PRIVATE_PERSON»_12>,",
        "«<name>»",
        "«<EMPLOYEE_ID_3>»",
        "al «Señor» <PRIVATE_PERSON_1>",
        "y la «Sra». Ruiz",
        "«господин» Орлов",
        "Relationship: «Brother»",
        "ask «mum» first",
    ],
    "ip_address": [
        "«127.0.0.1»",
        "«127.0».0.1",
        "«0.0.0.0:8080»",
        "«::1»",
        "«[::1]:80»",
        "«localhost»",
        "«a::b»",
        "v«1.2.3»",
        "## [«3.87.1.4»]",
        "at «12:30:45»",
    ],
    "payment_card": ['{"ts": «1712345678901»}'],
    "private_address": [
        "# Foundation, Inc., «51 Franklin Street, Fifth Floor»,\n# Boston, MA 02110-1301, USA.",
    ],
}

VALUES = {
    "common_secret": [
        "«hunter2»",
        "«varchar2»",
        "«passwort123»",
        f"ssh-rsa AAAA{BODY} «hunter2»",
        f"-----BEGIN CERTIFICATE-----\n{BODY}\n-----END CERTIFICATE-----\n«{BODY}»",
        f"-----BEGIN CERTIFICATE-----\n{BODY}\n«hunter2»",
        "«changeme»",
        "«password»",
        "«$ecret123»",
        "«$UPER»",
        "«<x9!kQ>»",
        "<«hunter2»>",
        "«xxx4xxx»",
        "«your_mum_42»",
        "«yourpassword1»",
        "«yourdonkey»",
        "${PW:-«hunter2»}",
        "«<COMMON_SECRET_1>hunter2»",
        "«abc***»",
        "«hidden dragon»",
        "«Secret_Garden_7»",
    ],
    "email": [
        "«<ada@example.com>»",
        "«<EMAIL_1> ada@example.com»",
        "«your.name@example.com»",
        "«ada» [at] example [dot] io",
        "«ada.email»@example.io",
    ],
    "private_person": [
        "«<Alice>» hi",
        "«Nil»",
        "<«Li»> hello",
        "Mr «True»",
        "«<JOHN>»",
        "[«David»]",
        "<«Mickey»>",
        "«Todo»",
        "«Herr» <herr@fjord.no>",
        "Mrs «Brother»",
        "«Son» scored",
        "«Herr» <EMAIL_1>",
        "[Removed by «Ann Lee»]",
    ],
    "private_address": [
        "«Hidden Valley Road»",
        "«hidden valley road»",
        "«51 Franklin Street», Salem",
        "# Copyright 2019 Tessel Ltd.\n# Customer: «4 Quay Street, Cork»",
        "# Copyright 2019 Tessel Ltd.\n\n# ships to «4 Quay Street, Cork»",
        "// Copyright 2019 Tessel Ltd.\nhome = '«4 Quay Street, Cork»'",
        "* Copyright claim by my aunt\n* She lives at «4 Quay Street, Cork»",
    ],
    "phone": ["phone: «1712345678901»"],
    "payment_card": [
        "«**** **** **** 4242»",
        "«4539 1488 0343 6460 12.50»",
        "«4539148803436460 9.99»",
        "«**** 4242 12.50»",
    ],
    "ip_address": [
        "«10.0.0.1»",
        "«203.0».113.9",
        "«2001:db8::1»",
        "«fe80::1»",
        "«203[.]0[.]113[.]9»",
        "«127.0.0.1, 203.0.113.9»",
        "«::ffff:203.0.113.9»",
        "«203.0.113.x»",
    ],
}


def cases(table):
    return [(label, marked) for label, listed in table.items() for marked in listed]


def judge(label, marked):
    text = marked.replace("«", "").replace("»", "")
    return is_harmless(text, Span(marked.index("«"), marked.index("»") - 1, label, 0.9, "model"))


@pytest.mark.parametrize(("label", "marked"), cases(HARMLESS))
def test_harmless(label, marked):
    assert judge(label, marked)


@pytest.mark.parametrize(("label", "marked"), cases(VALUES))
def test_kept(label, marked):
    assert not judge(label, marked)


@pytest.mark.parametrize(("before", "is_listed"), [("Mother ", True), ("I told Mother. ", False)])
def test_a_title_in_the_last_sentence_makes_nobody_famous(before, is_listed):
    name = Span(len(before), len(before) + len("Teresa"), "private_person")
    assert is_public_figure(f"{before}Teresa came.", name) == is_listed


@pytest.mark.parametrize(
    ("marked", "score", "is_term"),
    [
        ("stage II «Hodgkin» lymphoma", 0.6, True),
        ("«Graves»' Disease", 0.6, True),
        ("«Meniere»’s disease", 0.6, True),
        ("«Guillain Barré» syndrome", 0.6, True),
        ("«Hodgkin» rang today", 0.6, False),
        ("«Novak»'s disease", 0.6, False),
        ("«Ann Wilson»'s disease", 0.6, False),
        ("Mr «Wilson»'s disease", 0.6, False),
        ("Did «Murphy» sign the lease?", 0.75, False),
    ],
)
def test_an_eponym_is_a_whole_listed_term_that_the_model_doubts(marked, score, is_term):
    name = Span(marked.index("«"), marked.index("»") - 1, "private_person", score)
    assert is_eponym(marked.replace("«", "").replace("»", ""), name) == is_term
