"""A request body as a `Document`.

The four APIs are walked as one, since they differ in their field names (`fields.toml`) and hardly in their
ideas. The walk knows three kinds of place:

- **The API's own objects**: the body, its messages, their blocks, the tools. Only here can a field be kept.
- **Schemas**, whose structure is kept and whose descriptions and examples are read.
- **Data**: everything else, such as a tool's arguments or a field that we do not know. All of it is read, so
  a tool's `id`, `name` or `data` is never taken for the API's.

Each string, and each object of data, is a passage of its own. Detection caches by passage, so a conversation
that is sent again costs only what is new in it.
"""

import re
import tomllib
from importlib import resources

from pii_manifests import KINDS
from pii_worker.errors import InputError
from pii_worker.formats import json as json_format
from pii_worker.formats import text as text_format
from pii_worker.formats.chat.reply import is_signed_thought
from pii_worker.formats.chat.values import Value
from pii_worker.formats.document import Document, Segment, nested, shifted
from pii_worker.formats.json_limits import too_deep
from pii_worker.formats.structures import records
from pii_worker.formats.structures.json_tree import parse
from pii_worker.formats.syntax import JSON_NUMBER, JSON_STRING, Syntax, decoded, escape_json

_NUMBER = JSON_NUMBER._replace(restores_number=True)
_WRITING = records.Writing(JSON_STRING, _NUMBER)
# OpenAI refuses a message whose `name` holds an angle bracket.
_SPEAKER = Syntax(JSON_STRING.escapes, lambda placeholder: escape_json(placeholder.strip("<>")))
_MASKED_SPEAKER = re.compile(rf"(?:{'|'.join(KINDS).upper()}|REDACTED)(?:_\d{{1,9}}|_[0-9a-f]{{16}})?")
_WORD = re.compile(r"[^\s@]*")
_PROVIDERS_RESULT = re.compile(r"\w+_tool_result|web_fetch_result|computer_call_output")
_RANDOM_ID = re.compile(
    r"(?=[\w-]*?(?:[A-Za-z0-9]{6}\d[A-Za-z]|\d[A-Za-z][A-Za-z0-9]{6}|[0-9a-f]{12}))[\w-]+", re.ASCII
)
_TOOL_TYPE = re.compile(
    r"function|custom|tool|tool_reference|mcp_approval_request|\w+_(?:use|call|call_output)"
)
_OPENS_JSON = re.compile(r"\s*+[\[{]")
_DEEPEST_STRING_IN_STRING = 4


def _plain(name: str | int) -> str:
    return name.replace("_", "").lower() if isinstance(name, str) else ""


_TABLE = tomllib.loads(resources.files(__package__).joinpath("fields.toml").read_text("utf-8"))
_MEDIA = {_plain(name): medium for medium, names in _TABLE.pop("media").items() for name in names.split()}
_FIELDS = {group: frozenset(map(_plain, names.split())) for group, names in _TABLE.items()}


def read(text: str) -> Document:
    """The segments of the request body `text`, and the parts of it that cannot be read."""
    body = _parse_body(text)
    if not any(_plain(member.key) in _FIELDS["conversation"] for member in body.children):
        raise InputError(
            'a text with `format` "chat" must be a request body, with `messages`, `input` or `contents`; '
            'for other JSON, use "json"'
        )
    walk = _Walk()
    walk.api_object(body, "")
    return Document(text, walk.segments, walk.passages, unread=tuple(walk.unread))


def _parse_body(text: str) -> Value:
    parsed = parse(text, int(text.startswith("\ufeff")), len(text))
    if parsed.is_too_deep:
        raise too_deep()
    if parsed.root and parsed.is_complete and not text[parsed.stopped :].strip():
        return Value(text, parsed.root)
    raise InputError(
        f'a text with `format` "chat" is not valid JSON after character {parsed.sound_until}; '
        "pass one whole request body"
    )


class _Walk:
    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.passages: list[Segment] = []
        self.unread: dict[str, None] = {}

    def api_object(self, value: Value, under: str, *, in_settings: bool = False) -> None:
        """Walk an object of the API, or a list of them, that stands under the key `under`."""
        if value.kind == "array":
            for element in value.children:
                self.api_object(element, under, in_settings=in_settings)
        elif value.kind != "object" or (under in _FIELDS["blocks_or_data"] and not _is_block(value)):
            self._data(value, "")
        elif _is_signed_reasoning(value):
            self._skip(value, "signed reasoning")
        else:
            medium = _medium(value, under)
            for member in value.children:
                is_payload = _plain(member.key) in _FIELDS["payloads"] and member.kind == "string"
                if medium and is_payload and " " not in member.source:
                    self._skip(value, medium)
                elif not (in_settings and member.kind == "number"):
                    self._member(value, under, member, in_settings)

    def _member(self, owner: Value, under: str, member: Value, in_settings: bool) -> None:
        name = _plain(member.key)
        if member.kind == "literal" or _is_kept(owner, under, member):
            return
        if name in _FIELDS["encrypted"] and member.kind == "string":
            self._skip(member, "encrypted content")
        elif name in _FIELDS["server_access"] and (under == "mcpservers" or owner["type"].string == "mcp"):
            self._skip(owner, "tool server access")
        elif name == "name" and owner["role"] and member.kind == "string":
            self._speaker(member, owner["role"].string)
        elif name in _FIELDS["schemas"] or (name, under) == ("response", "functiondeclarations"):
            self._schema(member, "")
        elif member.node.children and (in_settings or name in _FIELDS["setting_groups"]):
            self.api_object(member, name, in_settings=True)
        elif name == "metadata":
            self._metadata(member)
        elif _holds_api_objects(name, under):
            self.api_object(member, name)
        else:
            self._data(member, "" if name in _FIELDS["prose"] else str(member.key))

    def _metadata(self, value: Value) -> None:
        """The app's own labels. Only Anthropic gives one of them a meaning."""
        if not (len(value.children) == 1 and _RANDOM_ID.fullmatch(value["user_id"].string)):
            self._data(value, "")

    def _schema(self, value: Value, field: str) -> None:
        """Walk the schema, or list of schemas, for the property `field`."""
        if value.kind in ("string", "number"):
            self._data(value, "")
        for child in value.children:
            name = _plain(child.key)
            if value.kind == "array" or name in _FIELDS["schema_parts"]:
                self._schema(child, field)
            elif name in _FIELDS["schema_maps"] and child.kind == "object":
                for member in child.children:
                    self._schema(member, str(member.key))
            elif name in ("enum", "const"):
                # Without the field's name: under `account`, "savings" is a choice and no account.
                for choice in child.children or [child]:
                    if choice.kind != "number":
                        self._data(choice, "")
            elif name not in _FIELDS["schema_structure"]:
                self._data(child, field if name in ("default", "example", "examples") else "")

    def _speaker(self, value: Value, role: str) -> None:
        if value.source and not _MASKED_SPEAKER.fullmatch(value.source):
            keys = ("username" if role == "user" else "name",)
            self.segments.append(Segment(value.node.start, value.node.end, (_SPEAKER,), keys))

    def _data(self, value: Value, name: str) -> None:
        """Read all of `value`, as the value of a field called `name`."""
        start, end, keys = value.node.start, value.node.end, (name,) if name else ()
        if value.kind == "number":
            self.segments.append(Segment(start, end, (_NUMBER,), keys))
        elif value.kind == "string":
            outer = Segment(start, end, (JSON_STRING,), keys)
            view = decoded(value.source, outer.layers)
            inner = _json_document(view.text, _DEEPEST_STRING_IN_STRING) or _other_document(view.text)
            self.segments += nested(inner.segments, outer, view)
            self.passages += nested(inner.passages, outer, view)
        elif value.node.children:
            inner = _json_document(value.source, _DEEPEST_STRING_IN_STRING) or _other_document(value.source)
            inner = inner.under(name) if name else inner
            self.segments += shifted(inner.segments, start)
            self.passages += shifted(inner.passages, start)

    def _skip(self, value: Value, what: str) -> None:
        # Every key on the way is one that the walk knows or a setting's, so the path quotes no content.
        keys = reversed([step.key for step in value.lineage()])
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        self.unread[f"{path.lstrip('.')}: {what}"] = None


def _is_kept(owner: Value, under: str, member: Value) -> bool:
    """Whether the API needs this `member` of `owner` as it is."""
    name = _plain(member.key)
    values = member.children if member.kind == "array" else [member]
    if any(value.kind in ("object", "array") for value in values):
        return False
    if name == "name":
        is_tool = owner["role"].string in ("function", "tool") or _TOOL_TYPE.fullmatch(owner["type"].string)
        return bool(is_tool) or under in _FIELDS["named"]
    if name in _FIELDS["words"] or name in _FIELDS["app_ids"]:
        shape = _WORD if name in _FIELDS["words"] else _RANDOM_ID
        return all(shape.fullmatch(value.source) for value in values)
    return name in _FIELDS["verbatim"]


def _is_block(value: Value) -> bool:
    """Whether the object `value` under `content` or `output` is the API's, and not a tool's own data."""
    if not value["type"].string or value.parent is None:
        return False
    # Only the provider's own tools have a single object for a result.
    return (
        value.parent.kind == "array" or _PROVIDERS_RESULT.fullmatch(value.parent["type"].string) is not None
    )


def _holds_api_objects(name: str, under: str) -> bool:
    if name == "input":  # The conversation in a Responses body, but a tool's arguments anywhere else.
        return under == ""
    return name in _FIELDS["structure"] or name in _FIELDS["blocks_or_data"] or name in _MEDIA


def _is_signed_reasoning(block: Value) -> bool:
    kind = block["type"].string
    if kind in ("redacted_thinking", "reasoning.encrypted"):
        return True
    if kind in ("thinking", "compaction", "reasoning.text"):
        return bool(block["signature"].string)
    return is_signed_thought(block)


def _medium(value: Value, under: str) -> str | None:
    """What kind of medium `value` carries or points to, if any."""
    kind = value["type"].string
    if under == "source" and value.parent is not None:
        return (
            None if kind in ("text", "content") else _MEDIA.get(_plain(value.parent["type"].string), "file")
        )
    medium = _MEDIA.get(_plain(kind)) or _MEDIA.get(under)
    family = (value["mimeType"].string or value["mime_type"].string).partition("/")[0]
    return family if medium and family in ("image", "audio", "video") else medium


def _json_document(text: str, depth: int) -> Document | None:
    """The document for `text` if it is one object or array. JSON in strings is opened `depth` deep."""
    parsed = parse(text, 0, len(text)) if _OPENS_JSON.match(text) else None
    if parsed is None or not parsed.is_complete or text[parsed.stopped :].strip():
        return None
    structure = records.structure(text, parsed, _WRITING)
    segments: list[Segment] = []
    for segment in structure.segments:
        inner = None
        if depth and segment.role == "value" and _OPENS_JSON.match(text, segment.start, segment.end):
            view = decoded(text[segment.start : segment.end], segment.layers)
            inner = _json_document(view.text, depth - 1)
        segments += [segment] if inner is None else nested(inner.segments, segment, view)
    return text_format.compose(text, [structure._replace(segments=segments)])


def _other_document(text: str) -> Document:
    """JSON Lines, JSON that was cut short, or prose."""
    return json_format.read(text, _WRITING) if json_format.begins(text) else text_format.read(text)
