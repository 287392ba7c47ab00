"""What an event of a reply holds.

A streamed reply is several texts at once: an answer, a refusal, the arguments of each tool call. Each is a
*channel*, and an event brings a `Piece` of some. A channel's name is a path such as `0/content`, so that an
event which ends a choice or an output item can close all channels below it. Every other string of an event is
whole.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from pii_worker.formats.chat.values import Value

_ENDINGS = {
    "message_delta",
    "message_stop",
    "error",
    "response.completed",
    "response.failed",
    "response.incomplete",
    "interaction.completed",
}
_PART_INDEXES = ("content_index", "summary_index", "command_index")
# The signature comes after the text that it signs, so in a stream these count as signed from the start.
_SIGNED_TYPES = {
    "thinking",
    "thinking_delta",
    "redacted_thinking",
    "compaction",
    "compaction_delta",
    "thought",
    "thought_summary",
}
# An event of these kinds is part of a stream even when it comes as bare JSON, as in a WebSocket's frame.
_STREAMED_KINDS = ("response.", "content_block_", "message_", "step.", "interaction.")
_UNTOUCHED_KEYS = {"reasoning_details", "encrypted_content", "signature", "thoughtSignature", "logprobs"}
_TOOL_KEYS = {"tool_calls", "function_call", "functionCall", "toolCall", "executableCode"}
# What an event must repeat for a client to know where its piece belongs.
_ADDRESS = (
    "type",
    "event_type",
    "index",
    "item_id",
    "output_index",
    *_PART_INDEXES,
    "sequence_number",
    "thought",
    "jsonPath",
)
_ALSO_UNDER: dict[str | int, tuple[str, ...]] = {
    "": ("id", "object", "created", "model", "responseId", "modelVersion", "created_at", "done"),
    "content": ("role",),
    "message": ("role",),
}


class Piece(NamedTuple):
    """A `value` to restore.

    Attributes:
        channel: The text that it continues, or None if it is whole.
        is_json: It is a tool's arguments as JSON: in a string, or as an object.
        is_tool: It is part of a tool call.
    """

    value: Value
    channel: str | None = None
    is_json: bool = False
    is_tool: bool = False


class Contents(NamedTuple):
    """An event's `pieces`, the channels that it `opens`, and the beginnings of the names that it `closes`."""

    pieces: list[Piece]
    opens: list[str]
    closes: list[str]


def contents(event: Value, *, streamed: bool) -> Contents:
    """What is to be restored in `event`. Unless it is `streamed` or says so itself, it is a whole reply."""
    found = Contents([], [], [])
    if streamed or kind_of(event).startswith(_STREAMED_KINDS) or _is_ollamas(event) or _is_chunk(event):
        _add_streamed(event, found)
    continued = {piece.value for piece in found.pieces}
    found.pieces.extend(piece for piece in _whole(event, is_tool=False) if piece.value not in continued)
    return found


def kind_of(event: Value) -> str:
    """The name that `event` gives itself, if any."""
    return event["type"].string or event["event_type"].string


def argument_name(text: Value) -> str:
    """The name of the tool's argument that the string `text` is, or is a piece of."""
    path = text.parent["jsonPath"].string if text.parent else ""
    return path.rpartition(".")[2] or str(text.key)


def event_around(piece: Value) -> tuple[str, str]:
    """The JSON before and after the string of an event that brings only more of `piece`'s channel."""
    before = after = '"'
    for value in piece.lineage():
        owner = value.parent
        if owner is None:
            break
        if owner.kind == "array":
            before, after = f"[{before}", f"{after}]"
            continue
        repeated = (owner[key] for key in (*_ALSO_UNDER.get(owner.key, ()), *_ADDRESS))
        members = [
            f'"{member.key}":{json.dumps(member.string) if member.kind == "string" else member.source},'
            for member in repeated
            if member and member.key != value.key and member.kind not in ("object", "array")
        ]
        if owner["logprobs"].kind == "array":
            members.append('"logprobs":[],')
        before, after = f"{{{''.join(members)}{json.dumps(value.key)}:{before}", f"{after}}}"
    return before, after


def _add_streamed(event: Value, found: Contents) -> None:
    kind = kind_of(event)
    if kind in _ENDINGS or event["error"]:
        found.closes.append("")
    elif kind.startswith("response."):
        _responses(event, kind, found)
    elif kind.startswith("content_block_"):
        _messages(event, kind, found)
    elif kind.startswith("step."):
        _interactions(event, kind, found)
    elif _is_ollamas(event):
        _ollama(event, found)
    else:
        _completions(event, found)
        _gemini(event, found)


def _completions(event: Value, found: Contents) -> None:
    for choice in event["choices"].children:
        name, delta = f"{_index(choice)}/", choice["delta"]
        if delta["role"]:
            found.opens.append(f"{name}content")
        # Not only `content` and `refusal`: compatible servers add texts such as `reasoning_content`.
        for text in (*delta.children, delta["audio"]["transcript"], choice["text"]):
            if text.key != "role":
                _add(found, Piece(text, f"{name}{text.key}"))
        _add(found, Piece(delta["function_call"]["arguments"], f"{name}call", is_json=True, is_tool=True))
        for call in delta["tool_calls"].children:
            channel = f"{name}call {_index(call)}"
            _add(found, Piece(call["function"]["arguments"], channel, is_json=True, is_tool=True))
            _add(found, Piece(call["custom"]["input"], channel, is_tool=True))
        if choice["finish_reason"].string:
            found.closes.append(name)


def _responses(event: Value, kind: str, found: Contents) -> None:
    name = f"{event['output_index'].source or event['item_id'].source}/"
    name += "".join(f"{key} {event[key].source}/" for key in _PART_INDEXES if event[key])
    if kind == "response.content_part.added":
        found.opens.append(name)
    elif kind.endswith(".done"):
        found.closes.append(name)
    elif kind.endswith(".delta") and kind != "response.audio.delta":
        _add(found, Piece(event["delta"], name, kind.endswith("_arguments.delta"), _is_tool(event)))
        for output in ("stdout", "stderr"):
            _add(found, Piece(event["delta"][output], name + output, is_tool=True))


def _messages(event: Value, kind: str, found: Contents) -> None:
    name = f"{event['index'].source}/"
    if event["content_block"]["type"].string == "text":
        found.opens.append(name)
    elif kind == "content_block_stop":
        found.closes.append(name)
    _add(found, Piece(event["delta"]["text"], name))
    _add(found, Piece(event["delta"]["partial_json"], name, is_json=True, is_tool=True))


def _gemini(event: Value, found: Contents) -> None:
    for candidate in event["candidates"].children:
        name = f"{candidate['index'].source or 0}/"
        # Nothing marks a text's first chunk, so any may be the first.
        found.opens.append(f"{name}text")
        for part in candidate["content"]["parts"].children:
            if not _is_signed(part):
                _add(found, Piece(part["text"], name + ("thought" if _is_thought(part) else "text")))
            for argument in part["functionCall"]["partialArgs"].children:
                channel = f"{name}argument {argument['jsonPath'].source}/"
                _add(found, Piece(argument["stringValue"], channel, is_tool=True))
                if argument["willContinue"].source != "true":
                    found.closes.append(channel)
        if candidate["finishReason"]:
            found.closes.append(name)


def _interactions(event: Value, kind: str, found: Contents) -> None:
    name, delta = f"{event['index'].source}/", event["delta"]
    if event["step"]["type"].string == "model_output":
        found.opens.append(name)
    elif kind == "step.stop":
        found.closes.append(name)
    elif delta["type"].string == "text":
        _add(found, Piece(delta["text"], name))
    elif delta["type"].string == "arguments_delta":
        _add(found, Piece(delta["arguments"], name, is_json=True, is_tool=True))


def _is_ollamas(event: Value) -> bool:
    return event["done"].source in ("true", "false")


def _ollama(event: Value, found: Contents) -> None:
    found.opens.append("text")
    for text in (event["message"]["content"], event["response"]):
        _add(found, Piece(text, "text"))
    for thinking in (event["message"]["thinking"], event["thinking"]):
        _add(found, Piece(thinking, "thinking"))
    if event["done"].source == "true":
        found.closes.append("")


def _whole(value: Value, *, is_tool: bool) -> Iterator[Piece]:
    if value.key in _UNTOUCHED_KEYS:
        return
    is_tool = is_tool or value.key in _TOOL_KEYS or _is_tool(value)
    if is_tool and (value.key == "arguments" or (value.key in ("input", "args") and value.kind == "object")):
        yield Piece(value, is_json=True, is_tool=True)
    elif value.kind == "string":
        yield Piece(value, is_tool=is_tool)
    elif not _is_signed(value):
        for child in value.children:
            yield from _whole(child, is_tool=is_tool)


def _add(found: Contents, piece: Piece) -> None:
    if piece.value.kind == "string":
        found.pieces.append(piece)


def _index(element: Value) -> str:
    return element["index"].source or str(element.key)


def _is_tool(value: Value) -> bool:
    kind = kind_of(value) if value.kind == "object" else ""
    return kind.endswith("tool_use") or "_call" in kind or kind in ("mcp_approval_request", "program")


def _is_chunk(event: Value) -> bool:
    return event["object"].string == "chat.completion.chunk"


def is_signed_thought(part: Value) -> bool:
    """Whether `part` is Gemini's signed reasoning. An answer or a call may carry a signature too."""
    return _is_thought(part) and bool(part["thoughtSignature"] or part["thought_signature"])


def _is_thought(part: Value) -> bool:
    return part["thought"].source == "true"


def _is_signed(value: Value) -> bool:
    if value.kind != "object":
        return False
    return value["type"].string in _SIGNED_TYPES or is_signed_thought(value)
