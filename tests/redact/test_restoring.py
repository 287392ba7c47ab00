import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker import Detector, InputError, LimitError, Text, Vault
from pii_worker.masking import Restored, restore

HASHED = "<PHONE_0123456789abcdef>"
VAULT = Vault(
    {
        "<EMAIL_1>": "jonas@gmx.de",
        "<EMAIL_12>": "<EMAIL_1>",
        "<COMMON_SECRET_1>": 'a"b\\1\nç\ud800',
        HASHED: "13800138000",
        "<PHONE_AS_NUMBER_1>": "4155550132",
    }
)
REPLIES = st.lists(
    st.sampled_from(
        [
            *VAULT,
            "<EMAIL_7>",
            "<EMAIL_",
            "1",
            "<",
            ">",
            "\\",
            "u003c",
            r"\u003c",
            r"\u003E",
            "EMAIL_1",
            *" '\":",
            "&lt;",
            "&#x3E;",
            r"\u0026gt;",
            "%3C",
            "%3e",
            r"EMAIL\_1",
            "<b>",
        ]
    ),
    max_size=12,
).map("".join)


def test_values_go_back_once_and_unknown_placeholders_are_listed():
    result = restore(f"<EMAIL_1> <EMAIL_12> {HASHED} <EMAIL_7> <EMAIL_7> <EMAIL> <b>", dict(VAULT))
    assert result == Restored(
        "jonas@gmx.de <EMAIL_1> 13800138000 <EMAIL_7> <EMAIL_7> <EMAIL> <b>", "", ["<EMAIL_7>"]
    )


@given(REPLIES, st.sets(st.integers(0, 120)), st.sampled_from([None, "json"]))
def test_a_reply_cut_anywhere_restores_the_same(reply, cuts, escape):
    edges = [0, *sorted(cuts), len(reply) + 120]
    chunks = [reply[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    whole = restore(reply, VAULT, escape=escape)
    assert "".join(VAULT.restore_stream(chunks, escape=escape)) == whole.text
    assert "".join(VAULT.restore_stream(reply, escape=escape)) == whole.text
    pending, unknown = "", set()
    for chunk in chunks:
        step = restore(pending + chunk, VAULT, partial=True, escape=escape)
        pending = step.pending
        unknown.update(step.unknown)
    assert {one for one in whole.unknown if one.startswith("<")} <= unknown
    restorer = VAULT.restorer(escape=escape)
    assert "".join(map(restorer.feed, chunks)) + restorer.flush() == whole.text
    assert set(restorer.unknown) >= set(whole.unknown)


@pytest.mark.parametrize(
    "tail", ["<", "<EMA", "<EMAIL_", "<EMAIL_1", HASHED[:-1], "\\", "&l", "%3CEMAIL_1%3", "'"]
)
def test_the_start_of_a_placeholder_is_held_back(tail):
    assert restore(f"to {tail}", VAULT, partial=True) == Restored("to ", tail, [])
    assert restore(f"to {tail}", VAULT).text == f"to {tail}"


@pytest.mark.parametrize(
    "text", ["a < b", "<div", "<Email", "<EMAIL>", "<1", "<EMAIL_x", "AT&T", "5%.", "[EMAIL_", "<" + "A" * 99]
)
def test_nothing_else_is_held_back(text):
    assert restore(text, VAULT, partial=True) == Restored(text, "", [])


def test_a_stream_yields_before_it_reads_on():
    chunks = iter(["Hi <EM", "AIL_1>", "unread"])
    stream = VAULT.restore_stream(chunks)
    assert [next(stream), next(stream), next(chunks)] == ["Hi ", "jonas@gmx.de", "unread"]


def test_json_escaping_keeps_tool_arguments_valid():
    arguments = r'{"key": "<COMMON_SECRET_1>", "to": "\u003cEMAIL_1\u003e", "path": "\\u003cEMAIL_1>"}'
    assert json.loads(VAULT.restore(arguments, escape="json").encode()) == {
        "key": VAULT["<COMMON_SECRET_1>"],
        "to": "jonas@gmx.de",
        "path": r"\u003cEMAIL_1>",
    }


@pytest.mark.parametrize(
    ("value", "escape", "size"), [("x", None, 1), ("王", None, 3), ("\x01", None, 6), ('"', "json", 4)]
)
def test_the_result_can_be_bounded_by_its_size_in_a_reply(value, escape, size):
    text, vault, most = "to <URL_1><URL_1>", {"<URL_1>": value * 10}, 3 + 20 * size
    assert restore(text, vault, escape=escape, max_bytes=most) == restore(text, vault, escape=escape)
    with pytest.raises(LimitError):
        restore(text, vault, escape=escape, max_bytes=most - 1)


ODD = "o'neil_j&co@gmx.de"


@pytest.mark.parametrize(
    ("written", "restored"),
    [
        ("&lt;EMAIL_1&gt;", html.escape(ODD)),
        ("&#60;EMAIL_1&#x3e;", html.escape(ODD)),
        ("&lt;EMAIL_1>", html.escape(ODD)),
        ("?to=%3CEMAIL_1%3e", "?to=" + quote(ODD)),
        (r"\<EMAIL_1\>", r"o'neil\_j&co@gmx.de"),
        (r"\<EMAIL\_1>", r"o'neil\_j&co@gmx.de"),
        (r"CORP\<EMAIL_1>", "CORP\\" + ODD),
    ],
)
def test_a_value_is_escaped_as_its_placeholder_was(written, restored):
    vault = Vault({"<EMAIL_1>": ODD})
    assert vault.restore(written) == "".join(vault.restore_stream(written)) == restored
    assert json.loads(vault.restore(json.dumps(written), escape="json")) == restored


@pytest.mark.parametrize(
    "altered", ["[EMAIL_1]", "<email_1>", "{EMAIL_1}", "<Email 1>", "EMAIL_1", HASHED.upper()]
)
def test_an_altered_placeholder_is_left_and_listed(altered):
    text = f"To {altered}, not email_1, [ITEM_1] or EMAIL_123."
    assert restore(text, VAULT) == Restored(text, "", [altered])
    restorer = VAULT.restorer()
    assert ("".join(map(restorer.feed, text)) + restorer.flush(), restorer.unknown) == (text, [altered])


def test_a_masked_number_loses_its_quotes_where_that_is_valid():
    vault = Vault({"<PHONE_AS_NUMBER_1>": "12", "<PHONE_AS_NUMBER_2>": "007", "<PHONE_1>": "12"})
    assert vault.restore("('<PHONE_AS_NUMBER_2>', '<PHONE_1>')") == "(007, '12')"
    masked = (
        '{"<PHONE_AS_NUMBER_1>": ["<PHONE_AS_NUMBER_1>", "<PHONE_AS_NUMBER_2>", "\\"<PHONE_AS_NUMBER_1>"]}'
    )
    assert json.loads(vault.restore(masked, escape="json")) == {"12": [12, "007", '"12']}


@pytest.mark.parametrize(
    "shown",
    ["&lt;EMAIL_1&gt;", "&#60;EMAIL_1&#62;", "%3CEMAIL_1%3E", r"\<EMAIL\_1\>", r"<EMAIL\_1>", "\\", "&lt;"],
)
def test_the_round_trip_holds_beside_an_escaped_placeholder(shown):
    detector, text = Detector(policy={"model": False, "deny": {"email": ["Jonas"]}}), f"a {shown}Jonas"
    result = detector.redact(text)
    assert "Jonas" not in result.text and result.vault.restore(result.text) == text
    result = detector.redact(Text(json.dumps([text]), format="json"))
    assert json.loads(result.vault.restore(result.text, escape="json")) == [text]


def test_restorers_keep_their_streams_apart_and_take_bytes():
    first, second = VAULT.restorer(), VAULT.restorer()
    fed = [first.feed("<EM"), second.feed(b"\xe7\x8e"), first.feed("AIL_1>"), second.feed(b"\x8b<")]
    assert [*fed, first.flush(), second.flush()] == ["", "", "jonas@gmx.de", "王", "", "<"]
    with pytest.raises(InputError, match="UTF-8"):
        first.feed(b"\xff")


def test_bad_arguments():
    with pytest.raises(InputError, match="`escape`"):
        VAULT.restore("a", escape="xml")
    with pytest.raises(InputError, match="`text`"):
        VAULT.restore(None)
    with pytest.raises(InputError, match="`chunks`"):
        list(VAULT.restore_stream(None))
    with pytest.raises(InputError, match="decode bytes"):
        list(VAULT.restore_stream([b"a"]))
