import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker import InputError, LimitError, Vault
from pii_worker.redact import Restored, restore

HASHED = "<PHONE_0123456789abcdef>"
VAULT = Vault(
    {
        "<EMAIL_1>": "jonas@gmx.de",
        "<EMAIL_12>": "<EMAIL_1>",
        "<COMMON_SECRET_1>": 'a"b\\1\nç\ud800',
        HASHED: "13800138000",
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
            " ",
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
    assert unknown == set(whole.unknown)


@pytest.mark.parametrize("tail", ["<", "<EMA", "<EMAIL_", "<EMAIL_1", HASHED[:-1]])
def test_the_start_of_a_placeholder_is_held_back(tail):
    assert restore(f"to {tail}", VAULT, partial=True) == Restored("to ", tail, [])
    assert restore(f"to {tail}", VAULT).text == f"to {tail}"


@pytest.mark.parametrize(
    "text", ["a < b", "<div", "<Email", "<EMAIL>", "<1", "<EMAIL_x", "\\", "<" + "A" * 99]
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


def test_bad_arguments():
    with pytest.raises(InputError, match="`escape`"):
        VAULT.restore("a", escape="xml")
    with pytest.raises(InputError, match="`text`"):
        VAULT.restore(None)
    with pytest.raises(InputError, match="`chunks`"):
        list(VAULT.restore_stream(None))
    with pytest.raises(InputError, match="decode bytes"):
        list(VAULT.restore_stream([b"a"]))
