"""Taking the parts that cannot be read out of a request, so that what is left is still valid for its API."""

import json
from collections.abc import Iterable, Iterator

from pii_worker.errors import InputError
from pii_worker.formats.chat.outline import Unread
from pii_worker.formats.chat.values import Value
from pii_worker.formats.syntax import Replacement

# The provider wrote these from text that was masked, or the app addressed them to the provider.
_FOR_THE_PROVIDER = ("signed reasoning", "encrypted content", "tool server access")
_LISTS_OF_BLOCKS = ("content", "parts", "output", "result", "input", "system")
_LISTS_WITHOUT_TEXT = ("frames", "images", "skills")


def media_in(unread: Iterable[Unread]) -> list[Unread]:
    """Those of the `unread` parts that may hold what the user would have had masked."""
    return [part for part in unread if part.what not in _FOR_THE_PROVIDER]


def dropped(media: Iterable[Unread]) -> list[Replacement]:
    """The sorted replacements that take `media` out. Where the API has room for text, a line says so.

    One that is empty adds to a string. The others replace whole values, with any fields inside them.
    """
    replacements: list[Replacement] = []
    removed: dict[Value, None] = {}
    for part in media:
        note = f"[{part.what} removed: it could not be checked for personal data]"
        value = part.value
        element = next((one for one in value.lineage() if isinstance(one.key, int)), None)
        if value.key == "images" and value.parent is not None:
            replacements += _without_images(value.parent, note)
        elif value.key == "source" and value.parent is not None and value.parent.key == "content":
            # A document that the provider fetched has to stay a document.
            replacements.append(_as(value, {"type": "text", "media_type": "text/plain", "data": note}))
        elif element is not None and _takes_no_text(element):
            removed[element] = None
        elif block := _block_around(value):
            replacements.append(_as(block, _text_like(block, note)))
        else:
            raise InputError(
                f"a part can be neither checked nor dropped ({part}); --media pass would send it"
            )
    outermost: list[Replacement] = []
    for one in sorted({*replacements, *_without(removed)}, key=lambda one: (one[0], -one[1])):
        if not outermost or outermost[-1][1] <= one[0]:
            outermost.append(one)
    return outermost


def _takes_no_text(element: Value) -> bool:
    keys = [str(one.key).replace("_", "").lower() for one in element.lineage()]
    return keys[1] in _LISTS_WITHOUT_TEXT or keys[1:3] == ["parts", "functionresponse"]


def _block_around(value: Value) -> Value | None:
    """The block that is the medium `value`, or that only wraps it."""
    for block in (value, value.parent):
        if block is None or block.parent is None or block.kind != "object" or _is_result(block):
            return None
        if block.key == "input" or (block.parent.kind == "array" and block.parent.key in _LISTS_OF_BLOCKS):
            return block
    return None


def _is_result(block: Value) -> bool:
    """A call must keep its result."""
    return block["type"].string.endswith(("_output", "_result"))


def _text_like(block: Value, note: str) -> dict[str, object]:
    kind = block["type"].string
    if not kind:
        return {"text": note}
    if kind == "image_generation_call":
        return {"type": "message", "role": "assistant", "content": note}
    # Chat Completions has `input_audio`, but plain `text`.
    is_responses = kind.startswith("input_") and all(one.key != "messages" for one in block.lineage())
    text: dict[str, object] = {"type": "input_text" if is_responses else "text", "text": note}
    if (cache := block["cache_control"]).kind == "object":
        text["cache_control"] = {key: cache[key].string for key in ("type", "ttl") if cache[key]}
    return text


def _without_images(message: Value, note: str) -> Iterator[Replacement]:
    """Ollama has its pictures beside the text."""
    yield from (_as(member, []) for member in message.children if member.key == "images")
    for text in (message["content"], message["prompt"]):
        if text.kind == "string":
            yield text.node.end, text.node.end, f"\\n{note}"


def _without(elements: dict[Value, None]) -> Iterator[Replacement]:
    """Each of `elements` goes with one comma: the one before it, or the next while none has been kept."""
    for array in {element.parent for element in elements if element.parent is not None}:
        kept_one, children = False, array.children
        for at, element in enumerate(children):
            if element not in elements:
                kept_one = True
            elif kept_one:
                before = children[at - 1]
                yield before.node.end + (before.kind == "string"), element.node.end, ""
            else:
                is_last = at + 1 == len(children)
                yield element.node.begin, element.node.end if is_last else children[at + 1].node.begin, ""


def _as(value: Value, new: object) -> Replacement:
    return value.node.start, value.node.end, json.dumps(new)
