"""Replies in the shape of each chat API, and what a client makes of them.

A reply is a `text` and `calls`, the arguments of each tool call as JSON text. Streams cut these every `size`
characters, and interleave them where the API allows it.
"""

import json
import re
from itertools import zip_longest

THINKING = "They mean <EMAIL_1>."
SIGNATURE = "c2lnbmVk"


def cut(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def interleaved(texts, size):
    """(which text, piece) in turn."""
    rounds = zip_longest(*(cut(text, size) for text in texts))
    return [(index, piece) for pieces in rounds for index, piece in enumerate(pieces) if piece]


def server_sent(events):
    kinds = ((event.get("type") or event.get("event_type"), event) for event in events)
    named = ((f"event: {kind}\n" if kind else "", event) for kind, event in kinds)
    return "".join(f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n" for name, event in named)


def lines(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def events_of(stream):
    if stream.startswith("{"):
        return [json.loads(line) for line in re.split(r"[\r\n]+", stream) if line]
    blocks = re.split(r"\n\n+", re.sub(r"\r\n?", "\n", stream))
    data = ("\n".join(re.findall(r"^data: ?(.*)", block, re.MULTILINE)) for block in blocks)
    return [json.loads(one) for one in data if one not in ("", "[DONE]")]


class Completions:
    envelope = (("id", "chatcmpl-1"), ("created", 1), ("model", "gpt-4o"))

    def call(self, index, arguments):
        return {
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": "send", "arguments": arguments},
        }

    def body(self, text, calls):
        message = {
            "role": "assistant",
            "content": text,
            "tool_calls": [self.call(*one) for one in enumerate(calls)],
        }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return dict(self.envelope, object="chat.completion", choices=[choice])

    def stream(self, text, calls, size):
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"tool_calls": [{"index": index, **self.call(index, "")}]} for index in range(len(calls))]
        for index, piece in interleaved([text, *calls], size):
            call = {"index": index - 1, "function": {"arguments": piece}}
            deltas.append({"tool_calls": [call]} if index else {"content": piece})
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
        chunks = [dict(self.envelope, object="chat.completion.chunk", choices=[one]) for one in choices]
        return server_sent(chunks) + "data: [DONE]\n\n"

    def gathered(self, stream):
        text, calls = "", {}
        for event in events_of(stream):
            delta = event["choices"][0]["delta"]
            text += delta.get("content", "")
            for call in delta.get("tool_calls", ()):
                calls[call["index"]] = calls.get(call["index"], "") + call["function"]["arguments"]
        return text, list(calls.values())


class Responses:
    def items(self, text, calls):
        part = {"type": "output_text", "text": text, "annotations": []}
        message = {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        call = {"type": "function_call", "name": "send"}
        return [message] + [
            {**call, "id": f"fc_{index}", "call_id": f"call_{index}", "arguments": arguments}
            for index, arguments in enumerate(calls)
        ]

    def body(self, text, calls):
        return {"id": "resp_1", "object": "response", "model": "gpt-5", "output": self.items(text, calls)}

    def stream(self, text, calls, size):
        def event(kind, index, **members):
            part = {} if index or "item" in members else {"content_index": 0}
            place = {"item_id": items[index]["id"], "output_index": index, **part}
            return {"type": f"response.{kind}", **place, **members}

        items, empty = self.items(text, calls), self.items("", [""] * len(calls))
        part = empty[0]["content"].pop()
        events = [{"type": "response.created", "response": {**self.body("", []), "output": []}}]
        events += [event("output_item.added", index, item=item) for index, item in enumerate(empty)]
        events.append(event("content_part.added", 0, part=part))
        for index, piece in interleaved([text, *calls], size):
            events.append(
                event("function_call_arguments.delta" if index else "output_text.delta", index, delta=piece)
            )
        events.append(event("output_text.done", 0, text=text))
        events += [
            event("function_call_arguments.done", at, arguments=one) for at, one in enumerate(calls, 1)
        ]
        events += [event("output_item.done", index, item=item) for index, item in enumerate(items)]
        events.append({"type": "response.completed", "response": self.body(text, calls)})
        return server_sent({**one, "sequence_number": number} for number, one in enumerate(events))

    def gathered(self, stream):
        events, texts = events_of(stream), {}
        for event in events:
            if event["type"] == "response.output_item.added":
                texts[event["output_index"]] = ""
            elif "delta" in event:
                texts[event["output_index"]] += event["delta"]
            elif event["type"].endswith(("text.done", "arguments.done")):
                assert event.get("text", event.get("arguments")) == texts[event["output_index"]]
        text, *calls = texts.values()
        assert events[-1]["response"] == self.body(text, calls)
        return text, calls


class ResponsesFrames(Responses):
    """The events without `data:`, as a WebSocket's frames have them."""

    def stream(self, text, calls, size):
        return lines(events_of(super().stream(text, calls, size)))


class Messages:
    def body(self, text, calls):
        blocks = [
            {"type": "thinking", "thinking": THINKING, "signature": SIGNATURE},
            {"type": "text", "text": text},
        ]
        for index, arguments in enumerate(calls):
            blocks.append(
                {"type": "tool_use", "id": f"toolu_{index}", "name": "send", "input": json.loads(arguments)}
            )
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": blocks,
            "usage": usage,
        }

    def stream(self, text, calls, size):
        message = self.body("", ["{}"] * len(calls))
        blocks, message["content"] = message["content"], []
        blocks[0] |= {"thinking": "", "signature": ""}
        events = [{"type": "message_start", "message": message}]
        for index, (block, whole) in enumerate(zip(blocks, [THINKING, text, *calls], strict=True)):
            kind, key = [("thinking", "thinking"), ("text", "text"), ("input_json", "partial_json")][
                min(index, 2)
            ]
            deltas = [{"type": f"{kind}_delta", key: piece} for piece in cut(whole, size)]
            deltas += [] if index else [{"type": "signature_delta", "signature": SIGNATURE}]
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events += [{"type": "ping"}, {"type": "content_block_stop", "index": index}]
        events.append(
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}
        )
        return server_sent([*events, {"type": "message_stop"}])

    def gathered(self, stream):
        texts, is_open = [], False
        for event in events_of(stream):
            if event["type"] == "content_block_delta":
                assert is_open and event["index"] == len(texts) - 1
                texts[-1] += "".join(
                    event["delta"].get(key, "") for key in ("thinking", "text", "partial_json")
                )
            elif "index" in event:
                is_open = event["type"] == "content_block_start"
                texts += [""] * is_open
        assert texts[0] == THINKING
        return texts[1], texts[2:]


class Gemini:
    def chunk(self, parts, **members):
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, **members}],
            "modelVersion": "m",
        }

    def calls(self, calls):
        return [
            {"functionCall": {"name": "send", "args": json.loads(one)}, "thoughtSignature": SIGNATURE}
            for one in calls
        ]

    def body(self, text, calls):
        return self.chunk([{"text": text}, *self.calls(calls)], finishReason="STOP")

    def chunks(self, text, calls, size):
        pieces = [self.chunk([{"text": piece}]) for piece in cut(text, size)]
        return [*pieces, self.chunk(self.calls(calls), finishReason="STOP")]

    def stream(self, text, calls, size):
        return server_sent(self.chunks(text, calls, size))

    def gathered(self, stream):
        chunks = json.loads(stream) if stream.startswith("[") else events_of(stream)
        parts = [part for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]
        calls = [json.dumps(part["functionCall"]["args"]) for part in parts if "functionCall" in part]
        return "".join(part.get("text", "") for part in parts), calls


class GeminiArray(Gemini):
    """What `streamGenerateContent` sends without `alt=sse`."""

    def stream(self, text, calls, size):
        return "[" + "\n,\n".join(json.dumps(one, indent=2) for one in self.chunks(text, calls, size)) + "\n]"


class Interactions:
    def body(self, text, calls):
        steps = [
            {"type": "thought", "signature": SIGNATURE, "summary": [{"type": "text", "text": THINKING}]},
            {"type": "model_output", "content": [{"type": "text", "text": text}]},
        ]
        steps += [
            {"type": "function_call", "id": f"c{index}", "name": "send", "arguments": json.loads(one)}
            for index, one in enumerate(calls)
        ]
        return {"id": "i1", "status": "completed", "steps": steps}

    def stream(self, text, calls, size):
        def event(kind, index, **members):
            return {"event_type": f"step.{kind}", "index": index, **members}

        steps = [
            {"type": "thought"},
            {"type": "model_output"},
            *self.body("", ["{}"] * len(calls))["steps"][2:],
        ]
        events = [event("start", index, step=step) for index, step in enumerate(steps)]
        summary = {"type": "thought_summary", "content": {"type": "text", "text": THINKING}}
        events.append(event("delta", 0, delta=summary))
        for index, piece in interleaved([text, *calls], size):
            delta = (
                {"type": "arguments_delta", "arguments": piece} if index else {"type": "text", "text": piece}
            )
            events.append(event("delta", index + 1, delta=delta))
        events += [event("stop", index) for index in range(len(steps))]
        done = {"event_type": "interaction.completed", "interaction": {"id": "i1", "status": "completed"}}
        return server_sent([*events, done])

    def gathered(self, stream):
        texts, stopped = [], set()
        for event in events_of(stream):
            if event["event_type"] == "step.start":
                texts.append("")
            elif event["event_type"] == "step.stop":
                stopped.add(event["index"])
            elif delta := event.get("delta"):
                assert event["index"] not in stopped
                texts[event["index"]] += delta.get("content", delta).get("text", delta.get("arguments"))
        assert texts[0] == THINKING
        return texts[1], texts[2:]


class Ollama:
    def body(self, text, calls, done=True):
        tool_calls = [{"function": {"name": "send", "arguments": json.loads(one)}} for one in calls]
        message = {"role": "assistant", "content": text, "tool_calls": tool_calls}
        return {"model": "m", "message": message, "done": done}

    def stream(self, text, calls, size):
        return lines([*(self.body(piece, [], False) for piece in cut(text, size)), self.body("", calls)])

    def gathered(self, stream):
        messages = [event["message"] for event in events_of(stream)]
        calls = [json.dumps(one["function"]["arguments"]) for one in messages[-1]["tool_calls"]]
        return "".join(message["content"] for message in messages), calls


APIS = {
    api.__name__: api()
    for api in (Completions, Responses, ResponsesFrames, Messages, Gemini, GeminiArray, Interactions, Ollama)
}
