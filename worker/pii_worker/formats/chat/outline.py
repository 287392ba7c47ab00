"""Which fields of a request are read, which are kept, and which cannot be read.

The APIs are walked as one, since they differ in their field names (`fields.toml`) and hardly in their
ideas. The walk knows three kinds of place:

- **The API's own objects**: the body, its messages, their blocks, the tools. Only here can a field be kept.
- **Schemas**, whose structure is kept and whose descriptions and examples are read.
- **Data**: everything else, such as a tool's arguments or a field that we do not know. All of it is read, so
  a tool's `id`, `name` or `data` is never taken for the API's.
"""

import re
import tomllib
from importlib import resources
from typing import Literal, NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.chat.reply import is_signed_thought
from pii_worker.formats.chat.values import Value
from pii_worker.formats.json_limits import too_deep
from pii_worker.formats.structures.json_tree import parse
from pii_worker.text.spans import Range, Ranges

Form = Literal["string", "number", "json", "speaker", "label"]

_WORD = re.compile(r"[^\s@]*")
_PROVIDERS_RESULT = re.compile(r"\w+_tool_result|web_fetch_result|(?:computer|video_read)_call_output")
_RANDOM_ID = re.compile(
    r"(?=[\w-]*?(?:[A-Za-z0-9]{6}\d[A-Za-z]|\d[A-Za-z][A-Za-z0-9]{6}|[0-9a-f]{12}))[\w-]+", re.ASCII
)
_TOOL_TYPE = re.compile(
    r"function|custom|tool|tool_reference|mcp_approval_request|\w+_(?:use|call|call_output|result)"
)
# Claude Code's first system block, which its provider reads as a header.
_ATTRIBUTION = re.compile(r"x-anthropic-billing-header:(?: (?:cc_[a-z_]+|cch)=[\w.-]{0,40};?)+", re.ASCII)


def _plain(name: str | int) -> str:
    return name.replace("_", "").lower() if isinstance(name, str) else ""


_TABLE = tomllib.loads(resources.files(__package__).joinpath("fields.toml").read_text("utf-8"))
_MEDIA = {_plain(name): medium for medium, names in _TABLE.pop("media").items() for name in names.split()}
_FIELDS = {group: frozenset(map(_plain, names.split())) for group, names in _TABLE.items()}


class Field(NamedTuple):
    """A value to read, as it is written. `name` is the hint that its key gives, if any."""

    source: str
    form: Form
    name: str


class Unread(NamedTuple):
    """A `value` that cannot be read, and `what` it is."""

    value: Value
    what: str

    def __str__(self) -> str:
        # Every key on the way is one that the walk knows or a setting's, so the path quotes no content.
        keys = reversed([step.key for step in self.value.lineage()])
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        return f"{path.lstrip('.')}: {self.what}"


class Outline(NamedTuple):
    """A body's `fields` in order, each with its start. Without `is_request`, it is some other JSON.

    `by_model` is where the model's own turns and calls stand.
    """

    fields: list[tuple[int, Field]]
    unread: list[Unread]
    is_request: bool
    by_model: Ranges


def outline(text: str) -> Outline:
    """What the JSON body `text` holds."""
    body, walk = _parse_body(text), _Walk()
    walk.api_object(body, "")
    is_request = any(_plain(member.key) in _FIELDS["conversation"] for member in body.children)
    return Outline(walk.fields, list(dict.fromkeys(walk.unread)), is_request, Ranges(walk.by_model))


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
        self.fields: list[tuple[int, Field]] = []
        self.unread: list[Unread] = []
        self.by_model: list[Range] = []

    def api_object(self, value: Value, under: str, *, in_settings: bool = False) -> None:
        """Walk an object of the API, or a list of them, that stands under the key `under`."""
        if under in ("input", "prompt") and _is_token_ids(value):
            self._skip(value, "token ids")
        elif value.kind == "array":
            for element in value.children:
                self.api_object(element, under, in_settings=in_settings)
        elif value.kind != "object" or (under in _FIELDS["blocks_or_data"] and not _is_block(value, under)):
            self._data(value, "")
        elif not value.node.children:
            return
        elif _is_signed_reasoning(value):
            self._skip(value, "signed reasoning")
        else:
            if value["role"].string in ("assistant", "model") or value["type"].string.endswith("_call"):
                self.by_model.append((value.node.start, value.node.end))
            medium = _medium(value, under)
            for member in value.children:
                if medium and _plain(member.key) in _FIELDS["payloads"] and _is_payload(member):
                    self._skip(value, medium)
                elif not (in_settings and member.kind == "number"):
                    self._member(value, under, member, in_settings)

    def _member(self, owner: Value, under: str, member: Value, in_settings: bool) -> None:
        name = _plain(member.key)
        if member.kind == "literal" or _is_kept(owner, under, member):
            return
        if name in _FIELDS["encrypted"] and member.kind == "string":
            self._skip(member, "encrypted content")
        elif _is_server_access(owner, under, name):
            self._skip(owner, "tool server access")
        elif name == "images" and member.children and all(map(_is_payload, member.children)):
            self._skip(member, "image")
        elif name == "name" and owner["role"] and member.kind == "string":
            self._add(member, "speaker", "username" if owner["role"].string == "user" else "name")
        elif name == "labels" and member.kind == "object":
            self._labels(member)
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

    def _labels(self, labels: Value) -> None:
        for label in labels.children:
            if label.node.key:
                self._add(Value(label.text, label.node.key), "label", "")
            if label.kind == "string":
                self._add(label, "label", str(label.key))
            else:
                self._data(label, str(label.key))

    def _data(self, value: Value, name: str) -> None:
        """Read all of `value`, as the value of a field called `name`."""
        if value.kind == "number" or value.kind == "string":
            self._add(value, value.kind, name)
        elif value.node.children:
            self._add(value, "json", name)

    def _add(self, value: Value, form: Form, name: str) -> None:
        if source := value.source:
            self.fields.append((value.node.start, Field(source, form, name)))

    def _skip(self, value: Value, what: str) -> None:
        self.unread.append(Unread(value, what))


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
    if (under, name) == ("system", "text"):
        return _ATTRIBUTION.fullmatch(member.source) is not None
    return name in _FIELDS["verbatim"] or f"{under}.{name}" in _FIELDS["verbatim"]


def _is_server_access(owner: Value, under: str, name: str) -> bool:
    is_server = under in _FIELDS["servers"] or owner["type"].string in ("mcp", "mcp_server")
    return name == "domainsecrets" or (is_server and name in _FIELDS["server_access"])


def _is_payload(value: Value) -> bool:
    return value.kind == "string" and " " not in value.source


def _is_token_ids(value: Value) -> bool:
    return value.kind == "array" and {child.kind for child in value.node.children} == {"number"}


def _is_block(value: Value, under: str) -> bool:
    """Whether the object `value`, under a key of `blocks_or_data`, is the API's and not a tool's data."""
    kind, parent = value["type"].string, value.parent
    if parent is None:
        return False
    if parent.kind == "array":
        return kind == "text" or _plain(kind) in _MEDIA if under == "result" else bool(kind)
    # Only the provider's own tools have a single object for a result.
    return bool(kind or value["frames"]) and _PROVIDERS_RESULT.fullmatch(parent["type"].string) is not None


def _holds_api_objects(name: str, under: str) -> bool:
    if name == "input":  # The conversation in a Responses body, but a tool's arguments anywhere else.
        return under == ""
    return name in _FIELDS["structure"] or name in _FIELDS["blocks_or_data"] or name in _MEDIA


def _is_signed_reasoning(block: Value) -> bool:
    kind = block["type"].string
    if kind in ("redacted_thinking", "reasoning.encrypted"):
        return True
    if kind in ("thinking", "thought", "compaction", "reasoning.text"):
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
