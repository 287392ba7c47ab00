"""JSON to values and back. msgspec is fast but refuses lone surrogates, so the standard library backs it."""

import json
from typing import Any, NoReturn, TypeVar

import msgspec

from pii_manifests import PiiError
from pii_manifests.validation import validated
from pii_worker.errors import InputError
from pii_worker.formats.json_limits import check_shape
from pii_worker.limits import MAX_VALUES
from pii_worker.rpc.framing import BOM

T = TypeVar("T")


class ParseError(PiiError):
    """A frame's body is not JSON."""


def decode(body: bytes, max_values: int | None = MAX_VALUES) -> Any:
    body = body.removeprefix(BOM)
    check_shape(body, max_values)
    try:
        return msgspec.json.decode(body)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        pass
    try:
        return json.loads(body.decode("utf-8", "surrogatepass"), parse_constant=_refuse)
    except (ValueError, RecursionError):
        pass
    raise ParseError("the message is not valid JSON in UTF-8")


def _refuse(_name: str) -> NoReturn:
    raise ValueError


def convert(value: object, expected: type[T], name: str) -> T:
    return validated(value, expected, lambda fault: InputError(f"invalid {name}: {fault}"))


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError:
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-8", "backslashreplace")
