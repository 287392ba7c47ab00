import json
from pathlib import Path

import pytest

from pii_worker import Client, Detector, InputError, LimitError, Text
from pii_worker.formats import FORMATS
from pii_worker.masking.restoring import restore_document

CASES = Path(__file__).with_name("cases")
MAIL = "jonas@gmx.de"
# Flagged wherever it is read, so it shows what is read and what is kept.
MARK = "zq4mark7x"
POLICY = {"model": False, "deny": {"project": [MARK], "private_person": ["王小明", "José Núñez"]}}


@pytest.fixture(scope="module")
def detector():
    return Detector(policy=POLICY)


def redact(detector, body, **options):
    return detector.redact(
        Text(body if isinstance(body, str) else json.dumps(body), format="chat"), **options
    )


def said(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def item(**members):
    return {"input": [members]}


def part(**members):
    return {"contents": [{"role": "user", "parts": [members]}]}


def tool(**members):
    return {"input": [], "tools": [members]}


def schema(**members):
    return {"messages": [], "tools": [{"name": "t", "input_schema": {"properties": {"to": members}}}]}


READ = [
    {"system": MARK, "messages": []},
    {"system": [{"type": "text", "text": MARK}], "messages": []},
    {"instructions": MARK, "input": "hi"},
    {"input": MARK},
    {"prompt": {"id": "pmpt_1", "variables": {"id": MARK}}},
    {"messages": [], "prediction": {"type": "content", "content": MARK}},
    {"messages": [], "metadata": {"id": MARK}},
    {"messages": [], "user": f"{MARK}@gmx.de"},
    {"messages": [], "a_new_field": {"model": MARK}},
    {"messages": [], "model": {"note": MARK}},
    {"messages": [], "thinking": {"type": "enabled", "a_new_field": MARK}},
    {"messages": [{"role": "assistant", "refusal": MARK}]},
    {"messages": [{"role": "tool", "content": [{"id": MARK}]}]},
    {"messages": [{"role": "tool", "content": {"type": "customer", "id": MARK}}]},
    {"messages": [{"role": "assistant", "tool_calls": [{"custom": {"name": "t", "input": MARK}}]}]},
    {"messages": [{"role": "assistant", "function_call": {"name": "t", "arguments": f'{{"cut": "{MARK}'}}]},
    said({"type": "a_new_block", "data": MARK}),
    said({"type": "a_new_block", "status": f"ask {MARK}"}),
    said({"type": "thinking", "thinking": MARK}),
    said({"type": "tool_use", "input": {"type": "image", "data": MARK}}),
    said({"type": "tool_use", "input": {"signature": MARK}}),
    said({"type": "tool_result", "content": [{"type": "text", "text": MARK}]}),
    said({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": MARK}}),
    said({"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": MARK}]}}),
    said({"type": "document", "title": MARK, "source": {"type": "file", "file_id": "file_1"}}),
    said({"type": "file", "file": {"filename": MARK, "file_id": "file-1"}}),
    said({"type": "text", "text": "a", "citations": [{"type": "char_location", "cited_text": MARK}]}),
    said({"type": "text", "text": "[" * 99 + MARK}),
    said({"type": "search_result", "source": MARK}),
    item(type="function_call_output", call_id="call_1", output=MARK),
    item(type="local_shell_call", action={"type": "exec", "env": {"ID": MARK}}),
    item(type="computer_call", action={"type": "type", "text": MARK}),
    item(type="reasoning", summary=[{"type": "summary_text", "text": MARK}], encrypted_content="gAAA"),
    {"contents": [], "systemInstruction": {"parts": [{"text": MARK}]}},
    part(functionCall={"name": "t", "args": {"name": MARK}}, thoughtSignature="c2ln"),
    part(function_response={"name": "t", "response": {"id": MARK}}),
    part(executableCode={"language": "PYTHON", "code": MARK}),
    part(text=MARK, thoughtSignature="c2ln"),
    schema(description=MARK),
    schema(anyOf=[{"enum": [MARK]}]),
    schema(default={"type": MARK}),
    tool(type="custom", format={"type": "grammar", "syntax": "lark", "definition": f'start: "{MARK}"'}),
    tool(type="shell", environment={"skills": [{"type": "inline", "description": MARK}]}),
    item(type="function_result", result=[{"type": "customer", "id": MARK}]),
    item(type="function_result", result={"type": "image", "data": MARK}),
    item(type="thought", summary=[{"type": "text", "text": MARK}]),
    {"messages": [], "token": MARK},
    {"system": [{"type": "text", "text": f"x-anthropic-billing-header: cch=1; {MARK}"}], "messages": []},
    {"traces": [{"id": "t", "items": [{"type": "message", "content": MARK}]}]},
]

KEPT = [
    ({"messages": [], "model": MARK, "seed": 4155550132, "previous_response_id": MARK}, None),
    ({"messages": [], "metadata": {"user_id": f"user_{MARK}"}, "prompt_cache_key": MARK}, None),
    (
        {"contents": [], "generationConfig": {"seed": 4155550132, "responseSchema": {"required": [MARK]}}},
        None,
    ),
    ({"messages": [], "tool_choice": {"type": "function", "function": {"name": MARK}}}, None),
    ({"messages": [{"role": "tool", "name": MARK, "tool_call_id": MARK, "content": ""}]}, None),
    ({"input": [], "text": {"format": {"name": MARK, "schema": {"properties": {MARK: {}}}}}}, None),
    (said({"type": "tool_use", "id": MARK, "name": MARK, "input": {}}), None),
    (part(functionCall={"id": MARK, "name": MARK}, thoughtSignature=MARK), None),
    (schema(pattern=MARK, maximum=4155550132, enum=[4155550132]), None),
    (
        said({"type": "thinking", "thinking": MAIL, "signature": MARK}),
        "messages[0].content[0]: signed reasoning",
    ),
    (part(text=MAIL, thought=True, thoughtSignature=MARK), "contents[0].parts[0]: signed reasoning"),
    (item(type="reasoning", encrypted_content=MARK), "input[0].encrypted_content: encrypted content"),
    (said({"type": "image_url", "image_url": {"url": MARK}}), "messages[0].content[0].image_url: image"),
    (
        said({"type": "input_audio", "input_audio": {"data": MARK}}),
        "messages[0].content[0].input_audio: audio",
    ),
    (
        said({"type": "document", "source": {"type": "base64", "data": MARK}}),
        "messages[0].content[0].source: file",
    ),
    (
        item(type="computer_call_output", output={"type": "computer_screenshot", "image_url": MARK}),
        "input[0].output: image",
    ),
    (part(inlineData={"mimeType": "video/mp4", "data": MARK}), "contents[0].parts[0].inlineData: video"),
    ({"input": [], "tools": [{"type": "mcp", "headers": {"Key": MARK}}]}, "tools[0]: tool server access"),
    (item(type="audio", mime_type="audio/wav", data=MARK), "input[0]: audio"),
    (item(type="video", data=MARK), "input[0]: video"),
    (item(type="image", uri=f"https://example.org/{MARK}.png"), "input[0]: image"),
    (
        item(type="function_result", name=MARK, result=[{"type": "image", "data": MARK}]),
        "input[0].result[0]: image",
    ),
    (
        item(type="video_read_call_output", output={"frames": [{"image_url": f"data:,{MARK}"}]}),
        "input[0].output.frames[0]: image",
    ),
    (
        tool(environment={"skills": [{"type": "inline", "source": {"type": "base64", "data": MARK}}]}),
        "tools[0].environment.skills[0].source: file",
    ),
    ({"messages": [{"role": "user", "content": "hi", "images": [MARK]}]}, "messages[0].images: image"),
    ({"input": [[9906, 1917]]}, "input[0]: token ids"),
    (
        item(type="thought", signature=MARK, summary=[{"type": "text", "text": MAIL}]),
        "input[0]: signed reasoning",
    ),
    ({"messages": [], "resumption": {"type": "enabled", "token": MARK}}, None),
    ({"messages": [], "fallback_credit_token": {"token": MARK, "mode": "strict"}}, None),
    ({"input": [], "storage_routing": {"routing_key": MARK}, "previous_interaction_id": MARK}, None),
    ({"system": [{"text": f"x-anthropic-billing-header: cc_version={MARK}; cch=1;"}], "messages": []}, None),
    (
        tool(environment={"network_policy": {"domain_secrets": [{"name": "API_KEY", "value": MARK}]}}),
        "tools[0].environment.network_policy: tool server access",
    ),
    (
        tool(mcpServers=[{"streamableHttpTransport": {"headers": {"Authorization": MARK}}}]),
        "tools[0].mcpServers[0].streamableHttpTransport: tool server access",
    ),
    (tool(type="mcp_server", headers={"Authorization": MARK}), "tools[0]: tool server access"),
]


@pytest.mark.parametrize("body", READ)
def test_what_a_person_or_a_tool_wrote_is_read(detector, body):
    result = redact(detector, body)
    assert MARK not in result.text
    assert result.vault.restore(result.text, escape="json") == json.dumps(body)


@pytest.mark.parametrize(("body", "unread"), KEPT)
def test_what_the_api_needs_is_kept(detector, body, unread):
    result = redact(detector, body, vault={"<PHONE_1>": "4155550132"})
    assert (result.text, result.unread) == (json.dumps(body), (unread,) if unread else ())


def test_json_in_strings_stays_json_and_values_are_stored_decoded(detector):
    body = json.loads((CASES / "completions.json").read_text())
    result = redact(detector, body)
    masked = json.loads(result.text)
    call, old_call = (one["messages"][2]["tool_calls"][0] for one in (masked, body))
    arguments = call["function"]["arguments"]
    assert json.loads(arguments)["phone"] == "<PHONE_AS_NUMBER_1>"
    assert json.loads(masked["messages"][3]["content"])["name"].startswith("<PRIVATE_PERSON_")
    assert {"王小明", "José Núñez", 'pl"um4\\tree', "dale.w@gmx.de"} <= set(result.vault.values())
    assert json.loads(result.vault.restore(arguments, escape="json")) == json.loads(
        old_call["function"]["arguments"]
    )
    assert (masked["seed"], call["id"]) == (body["seed"], old_call["id"])
    assert masked["messages"][1]["content"][1] == body["messages"][1]["content"][1]


def test_a_file_of_json_in_a_tool_call_comes_back_as_it_was(detector):
    file = json.dumps({"password": 'pl"um4\\tree', "phone": 4155550132}, indent=2)
    call = {"type": "tool_use", "input": {"path": "a.json", "content": file}}
    result = redact(detector, said(call))
    [masked] = json.loads(result.text)["messages"][0]["content"]
    assert json.loads(masked["input"]["content"]) == {
        "password": "<COMMON_SECRET_1>",
        "phone": "<PHONE_AS_NUMBER_1>",
    }
    assert json.loads(result.vault.restore(json.dumps({"content": [masked]}), format="chat")) == {
        "content": [call]
    }


def test_a_masked_request_restores_as_a_file(detector):
    record = {"password": 'pl"um4\\tree', "phone": 4155550132}
    body = json.dumps(
        said({"type": "tool_use", "input": record}, {"type": "tool_result", "content": json.dumps(record)})
    )
    result = redact(detector, body)
    document = FORMATS["chat"].read(result.text)
    assert result.text != body == document.rebuilt(restore_document(document, result.vault)[0])


def test_a_coding_session_keeps_its_tools_reasoning_and_code(detector):
    body = json.loads((CASES / "messages.json").read_text())
    result = redact(detector, body, vault={"<PRIVATE_PERSON_1>": "Mark"})
    masked = json.loads(result.text)
    assert all(masked[key] == body[key] for key in ("model", "max_tokens", "metadata", "thinking", "tools"))
    assert masked["messages"][1] == body["messages"][1]
    environment, _, code = (block["content"] for block in masked["messages"][2]["content"])
    assert "POSTGRES_PASSWORD=<COMMON_SECRET_" in environment and "plum4tree9" not in environment
    assert code == body["messages"][2]["content"][2]["content"]
    assert [one.split(": ")[1] for one in result.unread] == ["image", "signed reasoning", "signed reasoning"]


def test_a_body_of_ids_is_not_changed(detector):
    body = (CASES / "responses.json").read_text()
    result = redact(detector, body)
    assert result.text == body
    assert result.unread == ("input[0].encrypted_content: encrypted content", "input[2].content[0]: file")


def test_a_speakers_name_is_masked_in_a_form_that_the_api_takes(detector):
    result = redact(detector, {"messages": [{"role": "user", "name": "priya_raman", "content": "Hi"}]})
    [placeholder] = result.vault
    assert json.loads(result.text)["messages"][0]["name"] == placeholder.strip("<>")
    assert redact(detector, result.text).text == result.text


def test_a_label_is_masked_in_a_form_that_the_api_takes(detector):
    result = redact(detector, {"input": "Hi", "labels": {"team": f"eu-{MARK}", MARK: "eu"}})
    assert json.loads(result.text)["labels"] == {"team": "eu-project_1", "project_1": "eu"}
    assert redact(detector, result.text).text == result.text


def test_a_table_in_a_message_is_read_by_its_header(detector):
    table = "item,password\nfax,plum4tree9\nprinter,fig7bush22\n"
    assert set(redact(detector, said({"type": "text", "text": table})).vault.values()) == {
        "plum4tree9",
        "fig7bush22",
    }


def test_a_new_turn_costs_only_that_turn(standin):
    def inferred(detector, messages, vault=None):
        before = detector._engine.model().inference.tokens_inferred
        result = redact(detector, {"messages": messages}, vault=vault)
        return detector._engine.model().inference.tokens_inferred - before, result.vault

    history = [{"role": "user", "content": f"Alice has {'word ' * count}"} for count in range(20, 40)]
    turn = {"role": "user", "content": "and Alice again"}
    detector = Detector(standin("guard"), threads=1)
    _, vault = inferred(detector, history)
    alone, _ = inferred(Detector(standin("guard"), threads=1), [turn])
    assert inferred(detector, [*history, turn], vault)[0] == alone > 0


def test_a_client_gives_the_same_result(detector):
    body = said({"type": "text", "text": MAIL}, {"type": "image", "source": {"type": "url", "url": "a"}})
    with Client(policy=POLICY, threads=1) as client:
        assert redact(client, body) == redact(detector, body)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ('{"messages": [', InputError, "not valid JSON"),
        (f'{{"messages": []}} {MAIL}', InputError, "not valid JSON after character 16"),
        ('[{"role": "user"}]', InputError, "must be a request body"),
        ('{"messages": ' + "[" * 99, LimitError, "nested"),
    ],
)
def test_what_is_no_request_is_refused(detector, body, error, message):
    with pytest.raises(error, match=message):
        redact(detector, body)
