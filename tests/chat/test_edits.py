"""What an agent quotes from a masked file is, once restored, in that file."""

import json
from random import Random

import pytest

from benchmarks.conversations.edits import cases, request, result_in
from chat_apis import APIS, cut, events_of, server_sent
from hosts import Host
from pii_worker import Detector, Text, Vault
from pii_worker.engine import Engine
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.gateway.memory import Memory
from pii_worker.masking import restore
from pii_worker.monitor import Monitor

POLICY = {"model": False, "deny": {"private_person": ["Zoë"]}}
NAME, SECRET = "<PRIVATE_PERSON_1>", "<COMMON_SECRET_1>"


@pytest.fixture(scope="module")
def detector():
    return Detector(policy=POLICY)


def vault_after(detector, *results):
    vault = Vault()
    for result in results:
        vault = Vault(
            json.loads(json.dumps(dict(detector.redact(Text(request(result), format="chat"), vault).vault)))
        )
    return vault


def through_the_protocol(vault):
    def restored(chunks):
        text = pending = ""
        for chunk in [*chunks, None]:
            step = restore(pending + (chunk or ""), vault, format="chat", partial=chunk is not None)
            text, pending = text + step.text, step.pending
            assert "Vault72q" not in vault.get(SECRET, "") or "Vault72q" not in pending
        return text

    return restored


def called(restored, arguments, api="Messages", size=5):
    stream = APIS[api].stream("", [json.dumps(arguments)], size)
    return json.loads(APIS[api].gathered(restored(cut(stream, 997)))[1][0])


def called_whole(restored, arguments):
    body = json.loads(restored([json.dumps(APIS["Completions"].body("", [json.dumps(arguments)]))]))
    return json.loads(body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"])


def said(restored, text, size=5):
    return APIS["Messages"].gathered(restored([APIS["Messages"].stream(text, [], size)]))[0]


def given_to_a_custom_tool(restored, text, size):
    event = {"type": "response.custom_tool_call_input.delta", "output_index": 0}
    done = {
        "type": "response.output_item.done",
        "output_index": 0,
        "item": {"type": "custom_tool_call", "input": text},
    }
    *deltas, done = events_of(
        restored([server_sent([*({**event, "delta": one} for one in cut(text, size)), done])])
    )
    assert "".join(one["delta"] for one in deltas) == done["item"]["input"]
    return done["item"]["input"]


def patch(lines):
    return "*** Begin Patch\n*** Update File: a\n@@\n" + "\n".join(map(str.__add__, "-+ " * 9, lines))


@pytest.mark.parametrize("front", ["library", "gateway"])
def test_quoted_lines_are_in_the_file(detector, front):
    rng, engine, changed = Random(front), Engine(policy=POLICY), 0
    for case in cases(25, seed=len(front)):
        # Some agents wrap what a command printed in JSON of their own.
        wraps = rng.random() < 0.3
        body = request(json.dumps({"output": case.shown, "exit_code": 0}) if wraps else case.shown)
        if front == "library":
            result = detector.redact(Text(body, format="chat"))
            masked, restored = result_in(result.text), through_the_protocol(dict(result.vault))
        else:
            sent = BodyMasker(engine, Memory(engine, b"key", {}), "drop").mask(body.encode(), Monitor())
            masked = result_in(sent.body.decode())

            def restored(chunks, restorer=sent.restorer):
                return "".join(map(restorer.feed, chunks)) + restorer.flush()

        read = case.as_read(json.loads(masked)["output"] if wraps else masked)
        changed += read != case.lines
        first, size = rng.randrange(len(read)), rng.choice([3, 7, 19, 61])
        some = slice(first, first + rng.randint(1, 3))
        texts = [
            {
                "old_string": part.strip(),
                "new_string": part + "\n",
                "content": "\n".join(lines),
                "patch": patch(lines[some]),
            }
            for lines in (read, case.lines)
            for part in ["\n".join(lines[some])]
        ]
        key = rng.choice(["content", "patch"])
        api = rng.choice(["Messages", "Completions", "Responses"])
        assert called(restored, texts[0], api, size * 3) == called_whole(restored, texts[0]) == texts[1]
        assert given_to_a_custom_tool(restored, texts[0][key], size) == texts[1][key]
    assert changed > 100


@pytest.mark.parametrize("gutter", ["", "1→"])
@pytest.mark.parametrize(
    "old", ['{"password": "#"}', '"password": "#"', 'word": "#', '": "#"', '"#"', '#"}', "#"]
)
def test_a_quotation_may_start_anywhere(detector, gutter, old):
    written = r"k9\\Vault72\/x"
    restored = through_the_protocol(vault_after(detector, gutter + f'{{"password": "{written}"}}'))
    edit = {"old_string": old, "new_string": old + ","}
    masked, expected = (
        {key: text.replace("#", one) for key, text in edit.items()} for one in (SECRET, written)
    )
    assert called(restored, masked, size=1) == expected


@pytest.mark.parametrize("gutter", ["", "1→"])
def test_a_value_on_a_new_line_of_json_is_escaped_once(detector, gutter):
    restored = through_the_protocol(vault_after(detector, gutter + r'{"password": "k9\\Vault72"}'))
    new = called(restored, {"new_string": f'  "renamed": "{SECRET}",'})["new_string"]
    assert new == r'  "renamed": "k9\\Vault72",'


@pytest.mark.parametrize(
    "text", ["#", "Dear #", '"#" is the owner', '- "#"', 'git commit -m "Thank #"', 'Ask "#".', "name: #"]
)
def test_a_name_from_escaped_json_is_plain_elsewhere(detector, text):
    restored = through_the_protocol(vault_after(detector, json.dumps({"name": "Zoë", "note": "Dear Zoë"})))
    masked, expected = text.replace("#", NAME), text.replace("#", "Zoë")
    assert said(restored, masked) == expected
    arguments = {"old_string": "TODO", "new_string": masked, "name": masked}
    assert called(restored, arguments) == {"old_string": "TODO", "new_string": expected, "name": expected}


@pytest.mark.parametrize("secret", ['pl"um4tree9', "plum4\\tree9", "plum4\\Tree9"])
@pytest.mark.parametrize(
    "text", ['{"key": "#"}', '  "key": "#",', '{"key": "The one that we use for the staging database is #"}']
)
def test_a_value_from_prose_is_escaped_in_json(detector, secret, text):
    prose = f"The one that we use for the staging database is {secret}"
    policy = {"deny": {"common_secret": [secret]}}
    vault = detector.redact(Text(request(prose), format="chat"), policy=policy).vault
    restored = called(through_the_protocol(vault), {"content": text.replace("#", SECRET)})
    assert restored == {"content": text.replace("#", json.dumps(secret)[1:-1])}


def test_an_edit_in_an_answers_text_applies(detector):
    restored = through_the_protocol(vault_after(detector, json.dumps({"name": "Zoë"}, indent=2)))
    text = 'For #:\n<<<<<<< SEARCH\n  "name": "%"\n======='
    assert said(restored, text.replace("#", NAME).replace("%", NAME), 1) == text.replace("#", "Zoë").replace(
        "%", r"Zo\u00eb"
    )


def test_each_file_keeps_its_spelling_and_the_latest_reading_counts(detector):
    escaped, plain, other = r'{"name": "Zo\u00eb"}', '{"name": "Zoë"}', '{"owner": "Zoë"}'
    for shown in ([escaped, other], [other, escaped], [escaped, plain], [escaped, plain, escaped]):
        restored = through_the_protocol(vault_after(detector, *shown))
        for file in shown if other in shown else shown[-1:]:
            masked = file.replace("Zoë", NAME).replace(r"Zo\u00eb", NAME)
            assert called(restored, {"old_string": masked}) == {"old_string": file}


@pytest.mark.parametrize("old", ["#", "DB_PASSWORD=#"])
def test_an_earlier_calls_arguments_are_not_taken_for_the_file(detector, old):
    secret = "k9\\Vault72"
    call = {"function": {"name": "edit", "arguments": json.dumps({"old_string": old.replace("#", secret)})}}
    messages = [
        {"role": "tool", "content": f"DB_PASSWORD={secret}"},
        {"role": "assistant", "tool_calls": [call]},
    ]
    vault = detector.redact(Text(json.dumps({"messages": messages}), format="chat")).vault
    restored = called(through_the_protocol(vault), {"old_string": old.replace("#", SECRET)})
    assert restored == {"old_string": old.replace("#", secret)}


def test_only_a_value_with_escapes_has_a_further_entry(detector):
    assert dict(vault_after(detector, '{"password": "k9Vault72", "name": "Zoë"}')) == {
        SECRET: "k9Vault72",
        NAME: "Zoë",
    }
    assert (
        Vault({"<SPELLING_1>": "[1"}).restore('{"content": "<SPELLING_1>"}', format="chat")
        == '{"content": "[1"}'
    )


def test_a_worker_carries_the_spelling_in_its_vault(standin):
    file = r'{"password": "k9\\Vault72\u00e9"}'
    with Host("--manifest", standin()) as host:
        result = host.call("redact", texts=[{"text": request(file), "format": "chat"}], policy=POLICY)

        def restored(chunks):
            return host.call("restore", text="".join(chunks), vault=result["vault"], format="chat")["text"]

        assert called(restored, {"old_string": f'"password": "{SECRET}"'}) == {"old_string": file[1:-1]}
