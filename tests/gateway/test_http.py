"""What the gateway passes on, what it refuses, and what it does when either end fails."""

import gzip
import http.client
import json
import re
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat_apis import APIS, events_of
from tests.gateway.rig import Provider, Running, chat

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAIL = "jonas@gmx.de"
MASKED = re.compile("<EMAIL_[0-9a-f]{16}>")
EVENT = 'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\n'


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages?beta=true", chat(MAIL)),
        ("/v1/messages/count_tokens", chat(MAIL)),
        ("/v1/messages/batches", {"requests": [{"custom_id": "a", "params": chat(MAIL)}]}),
        ("/v1/responses/compact", {"input": [{"role": "user", "content": MAIL}]}),
        ("/v1/memories/trace_summarize", {"traces": [{"id": "a", "items": [{"content": MAIL}]}]}),
        ("/v1/embeddings", {"input": [MAIL], "dimensions": 256}),
        ("/v1beta/models/m:embedContent?key=a%2Fb", {"content": {"parts": [{"text": MAIL}]}}),
        ("/api/generate", {"prompt": MAIL}),
    ],
)
def test_each_route_with_text_is_masked(gateway, provider, path, body):
    assert gateway.call(path, body).status == 200
    [seen] = provider.seen
    assert (seen.path, MASKED.subn(MAIL, seen.body)) == (path, (json.dumps(body), 1))


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("HEAD", "/", None),
        ("GET", "/v1/models?limit=1000", None),
        ("DELETE", "/v1/responses/resp_1", None),
        ("POST", "/api/show", b'{ "model": "m" }'),
    ],
)
def test_a_route_without_text_passes(gateway, provider, method, path, body):
    provider.answer = lambda call: call.reply('{"data": []}', headers={"ETag": '"7"'})
    response = gateway.call(path, body, method=method)
    assert (response.status, response.headers["ETag"]) == (200, '"7"')
    assert response.text == ("" if method == "HEAD" else '{"data": []}')
    assert [(one.method, one.path, one.body.encode()) for one in provider.seen] == [
        (method, path, body or b"")
    ]


def test_headers_pass_and_no_cookie_is_kept(gateway, provider):
    provider.answer = lambda call: call.reply("{}", headers={"x-codex-turn-state": "s", "Set-Cookie": "a=b"})
    sent = {"Authorization": "Bearer k", "x-api-key": "k", "anthropic-beta": "a,b", "x-codex-turn-state": "s"}
    for _ in range(2):
        assert gateway.call("/v1/messages", chat("Hi"), sent).headers["x-codex-turn-state"] == "s"
    headers = provider.seen[1].headers
    assert {name: headers[name] for name in sent} == sent
    assert (headers["Host"], headers["Cookie"]) == (provider.url.removeprefix("http://"), None)


def test_an_error_body_is_not_changed(gateway, provider):
    provider.answer = lambda call: call.reply(call.body, status=429, headers={"Retry-After": "3"})
    response = gateway.call("/v1/messages", chat(MAIL))
    assert (response.status, response.headers["Retry-After"], response.text) == (
        429,
        "3",
        provider.seen[0].body,
    )


@pytest.mark.parametrize(("name", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_compressed_bodies_are_read_both_ways(gateway, provider, name, compress):
    encoding, body = {"Content-Encoding": name}, json.dumps(chat(MAIL))
    provider.answer = lambda call: call.reply(compress(call.body.encode()), headers=encoding)
    assert gateway.call("/v1/responses", compress(body.encode()), encoding).text == body
    assert MASKED.search(provider.seen[0].body) and "Content-Encoding" not in provider.seen[0].headers


@pytest.mark.parametrize(
    ("api", "content_type"),
    [("Ollama", "application/x-ndjson"), ("GeminiArray", "application/json"), ("Responses", None)],
)
def test_a_stream_of_another_type_is_restored(gateway, provider, api, content_type):
    stream = APIS[api].stream
    provider.answer = lambda call: call.reply(
        stream(MASKED.search(call.body)[0], [], 5), content_type=content_type
    )
    assert APIS[api].gathered(gateway.call("/", chat(MAIL)).text) == (MAIL, [])


@pytest.mark.parametrize(
    ("body", "headers", "status", "message"),
    [
        ({"query": MAIL}, {}, 400, "must be a request body"),
        ({MAIL: True}, {}, 400, "must be a request body"),
        (MAIL.encode(), {}, 400, "not valid JSON"),
        (json.dumps(chat(MAIL)).encode("utf-16"), {}, 400, "UTF-8"),
        (json.dumps(chat(MAIL)).encode(), {"Content-Encoding": "gzip"}, 400, "Encoding"),
        (b"--a\r\n", {"Content-Type": "multipart/form-data; boundary=a"}, 415, "upload"),
        (b'{"messages": ' + b"[" * 2000, {}, 413, "nested"),
        (gzip.compress(b" " * (65 << 20), 1), {"Content-Encoding": "gzip"}, 413, "64 MiB"),
        ({"input": [[9906, 1917]]}, {}, 400, "token ids"),
        (None, {"Upgrade": "websocket", "Connection": "Upgrade"}, 426, "WebSocket"),
        (chat("Hi"), {"Origin": "https://page.example"}, 403, "this machine"),
        (chat("Hi"), {"Origin": "http://localhost.page.example"}, 403, "this machine"),
        (chat("Hi"), {"Origin": "null"}, 403, "this machine"),
        (chat("Hi"), {"Host": "page.example:8080"}, 403, "this machine"),
        (None, {"Sec-Fetch-Site": "cross-site"}, 403, "this machine"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused_is_not_sent(gateway, provider, body, headers, status, message):
    response = gateway.call("/v1/responses", body, headers)
    assert (response.status, provider.seen) == (status, [])
    assert message in json.loads(response.text)["error"]["message"] and MAIL not in response.text


def test_no_other_server_is_reached(gateway, provider):
    with Provider() as other:
        provider.answer = lambda call: call.reply("{}", status=307, headers={"Location": other.url})
        response = gateway.call("/v1/messages", chat(MAIL))
        assert (response.status, response.headers["Location"]) == (502, None)
        assert gateway.call(f"{other.url}/v1/models").status == 403
        gateway.call(other.url.removeprefix("http:"))
        assert not other.seen


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_client_that_leaves_cancels_its_request(provider, gateway, has_begun):
    asked, hung_up = threading.Event(), threading.Event()

    def answer(call):
        if has_begun:
            call.begin("text/event-stream")
            call.write(EVENT)
        asked.set()
        call.wait_for_hang_up()
        hung_up.set()

    provider.answer = answer
    path = f"/v1/{'chat' if has_begun else 'completions'}/messages"
    connection = gateway.open(path, chat("Hi"))
    assert asked.wait(60)
    if has_begun:
        assert connection.getresponse().read(len(EVENT)) == EVENT.encode()
    connection.close()
    assert hung_up.wait(60)
    assert gateway.logged(f"POST {path} ").split()[2] == "cancelled"


def test_a_provider_that_stalls_gives_an_error_in_the_apis_shape(gateway, provider):
    def answer(call):
        if "stream" in call.body:
            call.begin("application/x-ndjson" if "api" in call.path else "text/event-stream")
        call.wait_for_hang_up()

    provider.answer = answer
    paths = ["/v1/messages", "/v1beta/models/m:generateContent", "/v1beta/interactions", "/api/chat"]
    bodies = [chat("Hi"), chat("Hi"), chat("stream"), chat("stream")]
    with ThreadPoolExecutor(4) as pool:
        messages, gemini, interactions, ollama = pool.map(gateway.call, paths, bodies)
    assert (messages.status, json.loads(messages.text)["error"]["type"]) == (504, "timeout_error")
    assert json.loads(gemini.text)["error"]["status"] == "DEADLINE_EXCEEDED"
    assert events_of(interactions.text)[0]["event_type"] == "error"
    assert "did not answer in time" in json.loads(ollama.text)["error"]


def test_an_array_that_breaks_off_ends_with_the_error(gateway, provider):
    def answer(call):
        call.begin("application/json")
        call.write('[{"candidates": []}\n')
        call.close_connection = True

    provider.answer = answer
    first, last = json.loads(gateway.call("/v1/models/m:streamGenerateContent", chat("Hi")).text)
    assert (first, last["error"]["status"]) == ({"candidates": []}, "UNAVAILABLE")


def test_a_download_that_breaks_off_does_not_look_whole(gateway, provider):
    def answer(call):
        call.begin("application/octet-stream")
        call.write("half")
        call.close_connection = True

    provider.answer = answer
    with pytest.raises(http.client.IncompleteRead):
        gateway.call("/v1/files/f/content")


def test_streams_do_not_wait_for_each_other(gateway, provider):
    all_have_an_event = threading.Barrier(40, timeout=60)

    def answer(call):
        call.begin("text/event-stream")
        call.write(EVENT)
        all_have_an_event.wait()
        call.write("")

    def stream(_):
        response = gateway.open("/v1/chat/completions", chat("Hi")).getresponse()
        first = response.read(len(EVENT))
        all_have_an_event.wait()
        return first + response.read()

    provider.answer = answer
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(stream, range(20))) == {EVENT.encode()}


def test_a_provider_that_is_down_is_named_and_the_log_has_no_value(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Running(f"http://127.0.0.1:{closed.getsockname()[1]}", tmp_path) as gateway:
            response = gateway.call(f"/v1/{MAIL}/messages?to={MAIL}", chat(f"{MAIL} or {MAIL}"))
            gateway.call("/", headers={"Content-Length": MAIL})
    assert (response.status, json.loads(response.text)["type"]) == (502, "error")
    [line] = gateway.log
    assert re.fullmatch(r"POST /v1/\*/messages 502 \(the provider cannot be reached.*\) \S+s email=2\n", line)
    assert re.fullmatch(r"listening on http://127\.0\.0\.1:\d+\n", gateway.first_line)
    assert f"ANTHROPIC_BASE_URL={gateway.url}\n" in gateway.rest_of_stdout
