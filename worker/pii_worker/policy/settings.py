"""What a user wants reported: the policy's keys, its files, and how two policies combine."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from pii_manifests.errors import why
from pii_manifests.validation import plain_str, validated
from pii_manifests.values import Score
from pii_worker.errors import LimitError, PolicyError
from pii_worker.limits import MAX_POLICY_BYTES, MIB, check_lists

Bias = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Value = Annotated[str, msgspec.Meta(min_length=1)]


class Policy(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What to report. A key that is None keeps the value of the policy beneath, or its default.

    Attributes:
        kinds: Report only these kinds.
        extra_kinds: Also report these, which are off by default: "organization" and "location".
        public_figures: "keep" leaves the whole name of a well-known person in running text; "mask" does not.
        min_score: The lowest score that is reported: one number, or one for each kind.
        allow: Values that are never reported, nor is anything inside them.
        allow_patterns: The same, for values that one of these RE2 patterns matches from end to end.
        deny: By kind, literals that are always reported.
        patterns: By kind, RE2 patterns whose matches are always reported.
        fields: By kind, column headers or keys whose values are always reported, whole. Letter case does not
            count, and `*` matches anything.
        rules: False turns the rules off.
        model: False turns the model off.
        screen: Whether a long text is screened first. Default: on for the built-in model, off for others.
        decode: How the model's scores become spans.
        biases: Numbers that trade the model's precision for recall.
    """

    kinds: Sequence[str] | None = None
    extra_kinds: Sequence[Literal["organization", "location"]] | None = None
    public_figures: Literal["keep", "mask"] | None = None
    min_score: Score | Mapping[str, Score] | None = None
    allow: Sequence[str] | None = None
    allow_patterns: Sequence[Value] | None = None
    deny: Mapping[str, Sequence[Value]] | None = None
    patterns: Mapping[str, Sequence[Value]] | None = None
    fields: Mapping[str, Sequence[Value]] | None = None
    rules: bool | None = None
    model: bool | None = None
    screen: bool | None = None
    decode: Literal["viterbi", "argmax"] | None = None
    biases: Mapping[str, Bias] | None = None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Policy":
        """Read a TOML or JSON file."""
        try:
            with Path(path).open("rb") as file:
                data = file.read(MAX_POLICY_BYTES + 1)
        except (OSError, ValueError) as error:
            raise PolicyError(f"cannot read the policy {path} ({why(error)}); check the path") from None
        if len(data) > MAX_POLICY_BYTES:
            raise PolicyError(f"the policy {path} is over {MAX_POLICY_BYTES // MIB} MiB; shorten its lists")
        try:
            return parse_policy(data, f"the policy {path}")
        except LimitError as error:
            raise PolicyError(f"the policy {path} is too large: {error}") from None


PolicyLike = Policy | Mapping[str, Any] | str | os.PathLike[str]


def parse_policy(data: bytes, name: str) -> Policy:
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        # No TOML document begins with a brace.
        document = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except UnicodeError:
        fault = "is not UTF-8; save it again as UTF-8"
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON at line {error.lineno}, column {error.colno}"
    except tomllib.TOMLDecodeError as error:
        fault = f"is not valid TOML at {str(error).rpartition('(at ')[2].removesuffix(')')}"
    except (ValueError, RecursionError):
        fault = "holds a number too long, or tables nested too deeply"
    else:
        return _converted(document, name)
    raise PolicyError(f"{name} {fault}")


def as_policy(policy: PolicyLike | None) -> Policy:
    """A copy whose types are checked, which a struct's constructor does not do."""
    if policy is None:
        return Policy()
    if isinstance(policy, str | os.PathLike):
        return Policy.load(policy)
    return _converted(msgspec.structs.asdict(policy) if isinstance(policy, Policy) else policy, "the policy")


def _converted(document: object, name: str) -> Policy:
    policy = validated(document, Policy, lambda fault: PolicyError(f"{name} is not valid: {fault}"))
    lists = (policy.allow or (), *(policy.deny or {}).values(), *(policy.fields or {}).values())
    check_lists([value for values in lists for value in values])
    return policy


def overlay(base: Policy, top: Policy) -> Policy:
    """`top`'s keys replace `base`'s, except that `deny`, `patterns` and `fields` add to them."""
    keys = {name: value for name, value in msgspec.structs.asdict(top).items() if value is not None}
    for name in keys.keys() & {"deny", "patterns", "fields"}:
        below, above = getattr(base, name) or {}, keys[name]
        keys[name] = {kind: [*below.get(kind, ()), *above.get(kind, ())] for kind in (*below, *above)}
    return msgspec.structs.replace(base, **keys)


def to_json(policy: Policy) -> bytes:
    """In ASCII, since a literal may hold a lone surrogate."""
    return json.dumps(msgspec.to_builtins(policy, enc_hook=plain_str)).encode()
