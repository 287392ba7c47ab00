import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat_apis import APIS, SIGNATURE, cut, events_of, lines, server_sent
from hosts import Host
from pii_worker import InputError, LimitError, Vault
from pii_worker.masking import restore

SECRET = 'pl"um4\\tree\n王'
VAULT = Vault({"<EMAIL_1>": "jonas@gmx.de", "<COMMON_SECRET_1>": SECRET, "<PHONE_AS_NUMBER_1>": "4155550132"})
TEXT = 'Mail <EMAIL_1> the "<COMMON_SECRET_1>", {"as": "<COMMON_SECRET_1>"} <EMAIL_7> [EMAIL_1] 😀 if a <EM'
CALLS = [
    r'{"to": "\u003cEMAIL_1\u003e", "phone": "<PHONE_AS_NUMBER_1>", "note": "call <PHONE_AS_NUMBER_1>"}',
    json.dumps(
        {"key": "<COMMON_SECRET_1>", "file": '{\n "key": "<COMMON_SECRET_1>", "n": "<PHONE_AS_NUMBER_1>"}'}
    ),
]
RESTORED_TEXT = f'Mail jonas@gmx.de the "{SECRET}", {{"as": "{SECRET}"}} <EMAIL_7> [EMAIL_1] 😀 if a <EM'
RESTORED_CALLS = [
    {"to": "jonas@gmx.de", "phone": 4155550132, "note": "call 4155550132"},
    {"key": SECRET, "file": f'{{\n "key": {json.dumps(SECRET, ensure_ascii=False)}, "n": 4155550132}}'},
]

every_api = pytest.mark.parametrize("api", APIS.values(), ids=APIS)


def through_the_protocol(chunks, **options):
    """The restored text and `unknown`, with nothing kept between calls but `pending`."""
    text, pending, unknown = "", "", set()
    for chunk in [*chunks, None]:
        step = restore(pending + (chunk or ""), VAULT, format="chat", partial=chunk is not None, **options)
        text, pending = text + step.text, step.pending
        unknown.update(step.unknown)
        assert not any(value in pending for value in ("jonas", "um4", "4155550132"))
    assert not pending
    return text, unknown


def delta(text, index=0, **members):
    return server_sent([{"choices": [{"index": index, "delta": {"content": text}, **members}]}])


@every_api
@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_a_stream_is_restored_however_the_model_cuts_it(api, size):
    stream, unknown = through_the_protocol(cut(api.stream(TEXT, CALLS, size), 211))
    text, calls = api.gathered(stream)
    assert (text, list(map(json.loads, calls))) == (RESTORED_TEXT, RESTORED_CALLS)
    assert unknown == {"<EMAIL_7>", "[EMAIL_1]"}


@every_api
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_stream_is_restored_however_the_network_cuts_it(api, line_end):
    stream = api.stream("To <EMAIL_1> 王 <", ['{"n": "<PHONE_AS_NUMBER_1>"}'], 9).replace("\n", line_end)
    whole = VAULT.restore(stream, format="chat")
    assert api.gathered(whole) == ("To jonas@gmx.de 王 <", ['{"n": 4155550132}'])
    assert through_the_protocol(stream)[0] == whole
    restorer = VAULT.restorer("chat")
    assert "".join(map(restorer.feed, cut(stream.encode(), 2))) + restorer.flush() == whole


@every_api
def test_a_body_is_restored_and_keeps_its_layout(api):
    body = json.dumps(api.body(TEXT, CALLS), indent=1, ensure_ascii=False)
    calls = [json.dumps(one, ensure_ascii=False) for one in RESTORED_CALLS]
    expected = json.dumps(api.body(RESTORED_TEXT, calls), indent=1, ensure_ascii=False)
    assert VAULT.restore(body, format="chat") == through_the_protocol(cut(body, 50))[0] == expected


@every_api
def test_tool_arguments_can_be_left(api):
    text, calls = api.gathered(through_the_protocol([api.stream(TEXT, CALLS, 5)], tool_arguments=False)[0])
    assert (text, list(map(json.loads, calls))) == (RESTORED_TEXT, list(map(json.loads, CALLS)))
    body = VAULT.restore(json.dumps(api.body(TEXT, CALLS)), format="chat", tool_arguments=False)
    assert json.loads(body) == api.body(RESTORED_TEXT, CALLS)


@every_api
@pytest.mark.parametrize("size", [1, 1000])
def test_structured_output_stays_json(api, size):
    answer = ' [\n {"key": "<COMMON_SECRET_1>", "n": "<PHONE_AS_NUMBER_1>", "<PHONE_AS_NUMBER_1>" : 1}]'
    text, _ = api.gathered(through_the_protocol(cut(api.stream(answer, [], size), 100))[0])
    assert json.loads(text) == [{"key": SECRET, "n": 4155550132, "4155550132": 1}]


@every_api
def test_a_stream_without_placeholders_is_not_changed(api):
    stream = ": keep-alive\n\n" * (api is APIS["Completions"]) + api.stream("Nothing to see.", ["{}"], 4)
    assert through_the_protocol(cut(stream, 37))[0] == stream


PARTS = [*VAULT, "<EM", "AIL_1>", "&lt;EMAIL_1&gt;", r"\<EMAIL\_1\>", "EMAIL_1", *"<'\"%\\ []\n😀"]


@every_api
@settings(max_examples=40)
@given(st.lists(st.sampled_from(PARTS), max_size=8).map("".join), st.integers(1, 9))
def test_a_streamed_text_restores_as_it_does_alone(api, text, size):
    alone = restore(f"a {text}", VAULT)
    stream, unknown = through_the_protocol(cut(api.stream(f"a {text}", [], size), 150))
    assert api.gathered(stream)[0] == alone.text
    assert unknown >= set(alone.unknown)


def test_only_a_possible_placeholder_and_an_unfinished_event_wait():
    assert restore(delta("a < b"), VAULT, format="chat", partial=True).pending == ""
    restorer = VAULT.restorer("chat")
    assert restorer.feed(delta("Hi <EMA") + "data: {") == delta("Hi ")
    assert restorer.feed(delta("IL_1>, b")[7:]) == delta("jonas@gmx.de, b")


def test_prose_after_json_is_not_escaped():
    restored = VAULT.restore(delta('{"ok": 1}\nIt is <COMMON_SECRET_1>', finish_reason="stop"), format="chat")
    assert restored == delta(f'{{"ok": 1}}\nIt is {SECRET}', finish_reason="stop")


def test_a_long_event_comes_out_with_the_chunk_that_ends_it():
    restorer, text = VAULT.restorer("chat"), "word " * 5000
    fed = [restorer.feed(chunk) for chunk in cut(delta(f"{text}<EMAIL_1>"), 999)]
    assert fed[-1] == delta(f"{text}jonas@gmx.de")


def test_a_second_worker_can_finish_a_stream(standin):
    api, text, pending = APIS["Completions"], "", ""
    first, _, second = api.stream("<EMAIL_1>", ['{"to": "<EMAIL_1>"}'], 4).partition("IL_1")
    for chunk, partial in ((first + "IL", True), ("_1" + second, False)):
        with Host("--manifest", standin()) as host:
            options = {"vault": dict(VAULT), "format": "chat", "tool_arguments": False}
            step = host.call("restore", text=pending + chunk, partial=partial, **options)
        text, pending = text + step["text"], step["pending"]
    assert api.gathered(text) == ("jonas@gmx.de", ['{"to": "<EMAIL_1>"}'])


def test_choices_do_not_mix():
    stream = (
        delta("<EMA") + delta("<COMMON", 1) + delta("IL_1> <", finish_reason="stop") + delta("_SECRET_1>", 1)
    )
    restored = delta("") + delta("", 1) + delta("jonas@gmx.de <", finish_reason="stop") + delta(SECRET, 1)
    assert VAULT.restore(stream, format="chat") == restored


@pytest.mark.parametrize("ending", ["", "data: [DONE]\n\n", "data: [DONE]", "dat", 'data: {"choi'])
def test_a_stream_that_breaks_off_loses_nothing(ending):
    restored = VAULT.restore(delta("Hi <EMA") + ending, format="chat")
    assert restored.endswith(ending)
    assert APIS["Completions"].gathered(restored.removesuffix(ending))[0] == "Hi <EMA"


def test_an_event_may_take_several_lines_and_the_last_needs_no_blank_line():
    stream = 'id: 1\ndata:{"choices": [{"delta":\n: note\ndata: {"content": "<EMAIL_1>"}}]}'
    assert VAULT.restore(stream, format="chat") == stream.replace("<EMAIL_1>", "jonas@gmx.de")


def test_a_signed_thought_is_left_and_an_unsigned_one_restored():
    parts = [{"text": "<EMAIL_1>", "thought": True, **more} for more in ({"thoughtSignature": SIGNATURE}, {})]
    [event] = events_of(VAULT.restore(server_sent([APIS["Gemini"].chunk(parts)]), format="chat"))
    assert [part["text"] for part in event["candidates"][0]["content"]["parts"]] == [
        "<EMAIL_1>",
        "jonas@gmx.de",
    ]


def test_a_shells_two_outputs_do_not_mix():
    def event(**delta):
        place = {"output_index": 0, "command_index": 0}
        return {"type": "response.shell_call_output_content.delta", **place, "delta": delta}

    stream = server_sent(
        [event(stdout="<EMA", stderr="<COMMON"), event(stdout="IL_1> <", stderr="_SECRET_1>")]
    )
    assert events_of(VAULT.restore(stream, format="chat")) == [
        event(stdout="", stderr=""),
        event(stdout="jonas@gmx.de ", stderr=SECRET),
        event(stdout="<"),
    ]


def test_ollamas_generated_text_is_restored_to_its_last_character():
    def stream(*texts):
        return lines([*({"done": False, "response": text} for text in texts), {"done": True}])

    restored = VAULT.restore(stream("<EMA", "IL_1> <"), format="chat")
    assert events_of(restored) == events_of(stream("", "jonas@gmx.de ", "<"))


def test_a_tools_arguments_are_not_taken_for_the_apis_fields():
    call = {"signature": "<EMAIL_1>", "block": {"type": "thinking", "thinking": "<EMAIL_1>"}}
    body = VAULT.restore(json.dumps(APIS["Messages"].body("", [json.dumps(call)])), format="chat")
    assert body.count("jonas@gmx.de") == 2


def test_a_reply_that_repeats_a_long_value_is_refused():
    with pytest.raises(LimitError):
        restore(delta("<URL_1>") * 100, {"<URL_1>": "x" * 1000}, format="chat", max_bytes=50_000)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Hello <EMAIL_1>", {}, "leave `format` out"),
        ('{"choices": [', {}, "not valid JSON"),
        (": pii-worker {]\n", {}, "`pending` has been changed"),
        pytest.param("".join(delta("<", index) for index in range(1100)), {}, "at once", id="crowded"),
        ("{}", {"escape": "json"}, "leave `escape` out"),
        ("{}", {"format": "xml"}, "`format` must be"),
        ("{}", {"format": None, "tool_arguments": False}, "only for the format"),
    ],
)
def test_bad_input_is_named(text, options, message):
    with pytest.raises(InputError, match=message):
        VAULT.restore(text, **{"format": "chat", **options})
