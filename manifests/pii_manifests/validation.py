"""Say why a value was refused without quoting it, as msgspec's own messages may."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")

_PLACE = re.compile(r" - at `(?:key` in `)?\$([a-z0-9_.\[\]]*)`\Z")
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`\Z", re.DOTALL)
_PLAIN_NAME = re.compile(r"[A-Za-z$][A-Za-z _./-]{0,30}[0-9]{0,2}")


def named(name: object) -> str:
    """`name` in backticks if it reads as a mistyped name. Anything else may be misplaced user text."""
    return f"`{name}`" if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else "(name withheld)"


def validated(value: object, expected: type[T], refusal: Callable[[str], Exception]) -> T:
    """`value` as the type `expected`, or else the `refusal` of a safe account of the fault is raised."""
    try:
        return msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        fault = _explain(error, expected)
    except UnicodeError:
        fault = "a key or a name holds a lone surrogate"
    # Outside the handler, so that the quoting error is not chained to it.
    raise refusal(fault)


def plain_str(value: str) -> str:
    """`value` as a plain `str`, for msgspec's `enc_hook`: it cannot write a subclass such as NumPy's."""
    return str.__str__(value)


def _explain(error: msgspec.ValidationError, expected: object) -> str:
    """The place and the fault, for an `error` from decoding into the type `expected`."""
    fault, path = str(error), ""
    if place := _PLACE.search(fault):
        fault, path = fault[: place.start()], place[1].removeprefix(".")
    field = re.sub(r"\[.*?\]", "", path).rpartition(".")[2]
    if unknown := _UNKNOWN.match(fault):
        known = _names(expected, field, inspect.StructType)
        fault = f"unknown key {named(unknown[1])}; the keys are {known}"
    elif fault.startswith("Invalid enum value"):
        fault = f"expected one of {_names(expected, field, inspect.LiteralType)}"
    elif fault.startswith("Expected "):
        fault = "e" + fault[1:]
    elif fault.startswith("Object missing required field"):
        fault = fault.removeprefix("Object ")
    else:
        fault = "invalid value"
    return f"`{path}`: {fault}" if path else fault


def _names(expected: object, field: str, wanted: type[inspect.StructType | inspect.LiteralType]) -> str:
    names: list[object] = []
    for name, info in _walk(inspect.type_info(expected), ""):
        if name == field and isinstance(info, wanted):
            names += info.values if isinstance(info, inspect.LiteralType) else [f.name for f in info.fields]
    return ", ".join(dict.fromkeys(map(str, names)))


def _walk(info: inspect.Type, field: str) -> Iterator[tuple[str, inspect.Type]]:
    yield field, info
    if isinstance(info, inspect.StructType):
        for member in info.fields:
            yield from _walk(member.type, member.name)
    elif isinstance(info, inspect.UnionType):
        for option in info.types:
            yield from _walk(option, field)
    elif isinstance(info, inspect.CollectionType):
        yield from _walk(info.item_type, field)
    elif isinstance(info, inspect.DictType):
        yield from _walk(info.key_type, field)
