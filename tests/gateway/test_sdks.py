"""The gateway between the providers' own SDKs and a mock of their APIs."""

import json
import re

import anthropic
import openai
import pytest
from google import genai

from chat_apis import APIS, THINKING, cut

ROUTES = {
    "/v1/chat/completions": "Completions",
    "/v1/responses": "Responses",
    "/v1/messages": "Messages",
    "/v1/models/m": "Gemini",
    "/v1/interactions": "Interactions",
}
PLACEHOLDER = re.compile(r"<[A-Z_]+_[0-9a-f]{16}>")
SCHEMA = {"type": "object", "properties": {"to": {"type": "string"}}}
ADDRESSES = [f"jonas.weber{turn}@gmx.de" for turn in range(4)]
RECORD = {"owner": "王小明", "password": 'pl"um4\\tree', "phone": 4155550132}


def api_of(call):
    return APIS[ROUTES[re.split("[:?]", call.path)[0]]]


def answer(call):
    """Answers with the latest address that it was shown, and two calls that quote the first tool result."""
    shown = PLACEHOLDER.findall(call.body)
    address = [one for one in shown if "EMAIL" in one][-1]
    fields = {"owner": "<PRIVATE_PERSON", "password": "<COMMON_SECRET", "phone": "<PHONE_AS_NUMBER"}
    record = {name: one for name, kind in fields.items() for one in shown if one.startswith(kind)}
    reply = f"Sent to {address} <", [json.dumps({"to": address}), json.dumps(record)]
    if json.loads(call.body).get("stream") or "alt=sse" in call.path:
        call.reply(*cut(api_of(call).stream(*reply, 6).encode(), 301), content_type="text/event-stream")
    else:
        call.reply(*cut(json.dumps(api_of(call).body(*reply)).encode(), 301))


def completions_turn(url, history, streams):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0).chat.completions
    options = {"model": "gpt-4o", "messages": history, "seed": 4155550132}
    if streams:
        with client.stream(**options) as stream:
            message = stream.get_final_completion().choices[0].message
    else:
        message = client.create(**options).choices[0].message
    history.append(message.model_dump(exclude_none=True))
    history += [
        {"role": "tool", "tool_call_id": one.id, "content": json.dumps(RECORD)} for one in message.tool_calls
    ]
    return message.content, [json.loads(call.function.arguments) for call in message.tool_calls]


def responses_turn(url, history, streams):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0).responses
    if streams:
        with client.stream(model="gpt-5", input=history) as stream:
            text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
            response = stream.get_final_response()
        assert text == response.output_text
    else:
        response = client.create(model="gpt-5", input=history)
    calls = response.output[1:]
    history += [item.model_dump(exclude_none=True) for item in response.output]
    history += [
        {"type": "function_call_output", "call_id": one.call_id, "output": json.dumps(RECORD)}
        for one in calls
    ]
    return response.output_text, [json.loads(call.arguments) for call in calls]


def messages_turn(url, history, streams):
    client = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0).messages
    options = {
        "model": "m",
        "max_tokens": 99,
        "messages": history,
        "tools": [{"name": "send", "input_schema": SCHEMA}],
    }
    if streams:
        with client.stream(**options) as stream:
            message = stream.get_final_message()
    else:
        message = client.create(**options)
    thinking, text, *calls = message.content
    assert thinking.thinking == THINKING
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(RECORD)} for call in calls
    ]
    history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
    return text.text, [call.input for call in calls]


def google(url):
    return genai.Client(api_key="none", http_options={"base_url": url, "retry_options": {"attempts": 1}})


def gemini_turn(url, history, streams):
    history[-1] = {"role": "user", "parts": [{"text": history[-1]["content"]}]}
    with google(url) as client:
        generate = client.models.generate_content_stream if streams else client.models.generate_content
        reply = generate(model="m", contents=history)
        parts = [part for chunk in (reply if streams else [reply]) for part in chunk.parts]
    calls = [part.function_call for part in parts if part.function_call]
    results = [{"function_response": {"name": call.name, "response": RECORD}} for call in calls]
    history += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]
    return "".join(part.text or "" for part in parts), [call.args for call in calls]


def interactions_turn(url, history, streams):
    history[-1] = {"type": "user_input", "content": [{"type": "text", "text": history[-1]["content"]}]}
    with google(url) as client:
        reply = client.interactions.create(model="m", input=history, stream=streams)
        if streams:
            events = "".join(f"data: {event.model_dump_json(exclude_none=True)}\n\n" for event in reply)
            text, calls = APIS["Interactions"].gathered(events)
        else:
            text, calls = (
                reply.steps[1].content[0].text,
                [json.dumps(one.arguments) for one in reply.steps[2:]],
            )
    history += APIS["Interactions"].body(text, calls)["steps"]
    history.append({"type": "function_result", "call_id": "c0", "name": "send", "result": RECORD})
    return text, [json.loads(call) for call in calls]


every_sdk = pytest.mark.parametrize(
    "take_turn", [completions_turn, responses_turn, messages_turn, gemini_turn, interactions_turn]
)


@every_sdk
def test_the_provider_sees_no_value_and_the_client_no_placeholder(gateway, provider, take_turn):
    provider.answer, history = answer, []
    for turn, address in enumerate(ADDRESSES):
        history.append({"role": "user", "content": f"Write to {address}"})
        text, calls = take_turn(gateway.url, history, streams=turn != 2)
        assert (text, calls) == (f"Sent to {address} <", [{"to": address}, RECORD if turn else {}])
    assert len(provider.seen) == len(ADDRESSES)
    for seen in provider.seen:
        request = json.loads(seen.body)
        assert request.pop("seed", 4155550132) == 4155550132
        assert not re.search("jonas|gmx|738b|um4|4155550132", PLACEHOLDER.sub("", json.dumps(request)))


@every_sdk
def test_the_sdk_raises_the_gateways_own_error(gateway, provider, take_turn):
    provider.answer = lambda call: call.reply('{"cut": ')
    with pytest.raises(Exception, match="pii-gateway: the provider's reply is neither") as raised:
        take_turn(gateway.url, [{"role": "user", "content": "Hi"}], streams=False)
    assert 502 in (getattr(raised.value, name, None) for name in ("status_code", "code"))


@pytest.mark.parametrize("take_turn", [completions_turn, responses_turn, messages_turn, gemini_turn])
def test_the_sdk_raises_if_a_stream_breaks_off(gateway, provider, take_turn):
    def break_off(call):
        stream = api_of(call).stream("Some words", [], 3)
        call.begin("text/event-stream")
        call.write(stream[: len(stream) // 2])
        call.close_connection = True

    provider.answer = break_off
    with pytest.raises(Exception, match="pii-gateway: the provider broke off"):
        take_turn(gateway.url, [{"role": "user", "content": "Hi"}], streams=True)
