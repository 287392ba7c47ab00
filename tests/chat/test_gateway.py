"""The example gateway, between the providers' own clients and a mock of their APIs on loopback."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import openai
import pytest

from chat_apis import APIS, THINKING, cut

GATEWAY = Path(__file__).parents[2] / "examples" / "gateway.py"
ROUTES = {"/v1/chat/completions": "Completions", "/v1/responses": "Responses", "/v1/messages": "Messages"}
PLACEHOLDER = re.compile(r"<[A-Z_]+_[0-9a-f]{16}>")
SCHEMA = {"type": "object", "properties": {"to": {"type": "string"}}}
ADDRESSES = [f"jonas.weber{turn}@gmx.de" for turn in range(5)]
RECORD = {"owner": "王小明", "password": 'pl"um4\\tree', "phone": 4155550132}


class Provider(BaseHTTPRequestHandler):
    """Answers with the latest address that it was shown, and two calls that quote the first tool result."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.seen.append(body)
        shown = PLACEHOLDER.findall(body)
        address = [one for one in shown if "EMAIL" in one][-1]
        fields = {"owner": "<PRIVATE_PERSON", "password": "<COMMON_SECRET", "phone": "<PHONE_AS_NUMBER"}
        record = {name: one for name, kind in fields.items() for one in shown if one.startswith(kind)}
        api, reply = (
            APIS[ROUTES[self.path]],
            (f"Sent to {address} <", [json.dumps({"to": address}), json.dumps(record)]),
        )
        is_stream = json.loads(body).get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        for chunk in cut(
            (api.stream(*reply, 6) if is_stream else json.dumps(api.body(*reply))).encode(), 301
        ):
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def gateway(provider, tmp_path_factory):
    policy = tmp_path_factory.mktemp("gateway") / "policy.json"
    policy.write_text(json.dumps({"model": False, "deny": {"private_person": ["王小明"]}}))
    command = [
        sys.executable,
        GATEWAY,
        f"http://127.0.0.1:{provider.server_port}",
        "--port=0",
        f"--policy={policy}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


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


@pytest.mark.parametrize("take_turn", [completions_turn, responses_turn, messages_turn])
def test_the_provider_sees_no_value_and_the_client_no_placeholder(gateway, provider, take_turn):
    provider.seen.clear()
    history = []
    for turn, address in enumerate(ADDRESSES):
        history.append({"role": "user", "content": f"Write to {address}"})
        text, calls = take_turn(gateway, history, streams=turn != 2)
        assert (text, calls) == (f"Sent to {address} <", [{"to": address}, RECORD if turn else {}])
    assert len(provider.seen) == len(ADDRESSES)
    for body in provider.seen:
        request = json.loads(body)
        assert request.pop("seed", 4155550132) == 4155550132
        assert not re.search("jonas|gmx|738b|um4|4155550132", json.dumps(request))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            {
                "messages": [
                    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
                ]
            },
            "image",
        ),
        ({"query": ADDRESSES[0]}, "must be a request body"),
    ],
)
def test_what_cannot_be_checked_is_not_sent(gateway, provider, body, message):
    provider.seen.clear()
    client = openai.OpenAI(base_url=f"{gateway}/v1", api_key="none", max_retries=0)
    with pytest.raises(openai.BadRequestError, match=message):
        client.post("/chat/completions", body=body, cast_to=object)
    assert not provider.seen


def test_the_gateway_is_short():
    assert len(GATEWAY.read_text("utf-8").splitlines()) < 80
