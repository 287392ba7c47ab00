import gzip
import json

import pytest

from pii_manifests import KINDS
from pii_trainer.datasets import DatasetError, Example, read_examples, split_messages, write_examples
from pii_worker.text.spans import Span

TEXT = "Hi Bo 😀 好"
OURS = {"text": TEXT, "spans": [{"start": 3, "end": 5, "label": "private_person"}]}


def values(example):
    return [(example.text[span.start : span.end], span.label) for span in example.spans]


@pytest.fixture
def write(tmp_path):
    def write(*rows, name="set.jsonl"):
        lines = [row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows]
        (tmp_path / name).write_bytes(b"\n".join(lines))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "fields",
    [
        OURS,
        {"spans": {"private_person: Bo: and more": [[3, 5]]}},
        {"spans": {"private_person": [[3, 5], [3, 5], [1, 1]]}},
        {"label": [{"category": "private_person", "start": 3, "end": 5}]},
        {"spans": {}, "label": [{"category": "given_name", "start": 3, "end": 5}]},
        {"spans": {"PERSON": [[3, 5]]}, "label": [{"category": "secret", "start": 0, "end": 2}]},
    ],
)
def test_every_form_gives_the_same_span(write, fields):
    [example] = read_examples(write({"text": TEXT, **fields}))
    assert values(example) == [("Bo", "private_person")]


@pytest.mark.parametrize("fields", [{}, {"spans": None}, {"spans": []}, {"label": [], "info": 3}])
def test_a_row_may_be_clean(write, fields):
    assert list(read_examples(write({"text": TEXT, **fields}))) == [Example(TEXT, (), "set.jsonl:1")]


@pytest.mark.parametrize(
    ("label", "options", "kind"),
    [
        ("account_number", {}, "account"),
        ("secret", {}, "common_secret"),
        ("private_url", {}, "url"),
        ("personal_gov_id", {}, "account"),
        ("given_name", {}, "private_person"),
        ("email_address", {}, "email"),
        ("phone_number", {}, "phone"),
        ("calendar_date", {}, "private_date"),
        ("street_address", {}, "private_address"),
        ("account_id", {}, "account"),
        ("web_link", {}, "url"),
        ("credential", {}, "common_secret"),
        ("other_person", {}, None),
        ("Ticket-ID", {}, "ticket_id"),
        ("employee_id", {}, "account"),
        ("employee_id", {"keep": ["employee_id"]}, "employee_id"),
        ("人名", {"mapping": {"人名": "private_person"}}, "private_person"),
        ("EMAIL", {"mapping": {"Email": None}, "keep": KINDS}, None),
    ],
)
def test_labels_become_kinds(write, label, options, kind):
    [example] = read_examples(write({"text": TEXT, "spans": {label: [[3, 5]]}}), **options)
    assert values(example) == ([("Bo", kind)] if kind else [])


def test_kinds_say_what_is_labelled(write):
    spans = {"person": [[3, 5]], "secret": [[0, 2]]}
    path = write({"text": TEXT, "spans": spans}, {"text": TEXT, "spans": spans, "kinds": ["secret", "email"]})
    first, second = read_examples(path, kinds=["private_person", "common_secret"])
    assert values(first) == [("Hi", "common_secret"), ("Bo", "private_person")]
    assert (values(second), second.kinds) == ([("Hi", "common_secret")], {"common_secret"})


def test_globs_gzip_bom_and_crlf(tmp_path):
    line = json.dumps({"text": "a\u2028b\x85c"}, ensure_ascii=False).encode()
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + line + b"\r\n\r\n" + line))
    (tmp_path / "a[1].jsonl").write_text('{"text": "", "id": 7}\n{"text": "", "info": {"id": "x"}}\n')
    examples = list(read_examples([tmp_path / "a[1].jsonl", str(tmp_path / "*.jsonl*")]))
    assert [example.id for example in examples] == ["7", "x", "b.jsonl.gz:1", "b.jsonl.gz:3"]
    assert examples[-1].text == "a\u2028b\x85c"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'{"text": "hunter2', "invalid JSON"),
        (b'[{"text": "hunter2"}]', "not a JSON object"),
        (b'{"text": "hunter2\xe9"}', "not UTF-8"),
        (b"[" * 200_000, "JSON"),
        ({"body": "hunter2"}, '"text" is missing'),
        ({"text": "hunter2", "label": "hunter2"}, '"label" must be a list'),
        ({"text": "hunter2", "spans": ["hunter2"]}, "must be an object"),
        ({"text": "hunter2", "spans": [{"start": 0, "end": 2}]}, "needs a string"),
        ({"text": "hunter2", "spans": {"secret: hunter2": [0, 7]}}, "pairs"),
        ({"text": "hunter2", "spans": {"secret: hunter2": [[0, 8]]}}, "code points"),
        ({"text": "hunter2", "spans": {"secret": [[3, 2]]}}, "from 3 to 2"),
        ({"text": "hunter2", "spans": {"secret": [[-1, 2]]}}, "from -1 to 2"),
        ({"text": "hunter2", "spans": {"secret": [[False, "hunter2"]]}}, "whole numbers"),
        ({"text": "hunter2", "spans": {"secret:hunter2": [[0, 7]]}}, "snake_case"),
        ({"text": "hunter2", "kinds": "hunter2"}, '"kinds" must be a list'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_placed_but_not_quoted(write, row, cause):
    with pytest.raises(DatasetError, match=rf"set\.jsonl, line 3: .*{cause}") as caught:
        list(read_examples(write(OURS, b"", row)))
    assert "hunter2" not in str(caught.value)


def test_bad_sources(tmp_path, write):
    cut = write(gzip.compress(json.dumps(OURS).encode())[:-12], name="cut.gz")
    causes = {
        cut: "gzip data is damaged",
        tmp_path: "is a folder",
        tmp_path / "*.jsonl": "no file matches",
        "https://example.invalid/set.jsonl": "not a URL",
    }
    for source, cause in causes.items():
        with pytest.raises(DatasetError, match=cause):
            list(read_examples(source))


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    examples = [
        Example("\ud83d 王芳\\\r\n", (Span(2, 4, "private_person"),), "a", frozenset({"private_person"})),
        Example("clean", (), "b"),
    ]
    write_examples(examples, tmp_path / name)
    assert list(read_examples(tmp_path / name)) == examples


def test_messages_keep_their_spans():
    text = "user: I am Bo\n\nassistant: Lind? The user: field is empty"
    span = Span(text.index("Bo"), text.index("?"), "private_person")
    messages = split_messages(Example(text, (span,), "chat"))
    assert [(message.id, message.text, values(message)) for message in messages] == [
        ("chat#1", "I am Bo", [("Bo", "private_person")]),
        ("chat#2", "Lind? The user: field is empty", [("Lind", "private_person")]),
    ]
