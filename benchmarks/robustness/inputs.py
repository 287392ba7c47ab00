"""Valid inputs for each fuzz target, and a way to damage them that leaves them JSON."""

import copy
import json
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.robustness import chat, documents, mail, text_formats, view_target
from pii_worker.rpc.framing import BOM, frame

_TEXTS = [
    "Alice Zed wrote from alice@example.org: password=~hunter2, call +44 20 7946 0958",
    "王芳 😀 e\u0301 \ud83d １３８００１３８０００ a\u200bb@example.org <EMAIL_1> ~",
    'Field: "/input/0/arguments/key"\nValue: Alice 4111 1111 1111 1111 ~',
    '{"user": "Alice\\nZed", "card": 4111111111111111, "more": [{"ip": "203.0.113.9\\u0020~"}]}',
]
_POLICY = {
    "kinds": ["email", "private_person", "ticket"],
    "min_score": {"private_person": 0.5},
    "allow": ["Zed", "~"],
    "allow_patterns": [".*@example\\.com"],
    "deny": {"project": ["~", "Bluebird"]},
    "patterns": {"ticket": ["T-[0-9]{4}|~", "(?i)\\b\\pL+e"]},
    "rules": True,
    "model": True,
    "decode": "argmax",
    "biases": {"background_stay": -1.5},
}
_POLICY_TOML = """\
kinds = ["email", "private_person"]  # ~
min_score = 0.5
allow = ['Zed', \"\"\"~\"\"\"]
deny.project = ["~"]
biases = { background_stay = 1e-1 }
[patterns]
ticket = ['T-\\d{4}']
"""
_VAULT = {"<EMAIL_1>": "~@example.org", "<PRIVATE_PERSON_0123456789abcdef>": "Zed"}
_CALLS: list[tuple[str, Any]] = [
    ("info", None),
    ("stats", [None]),
    ("detect", {"texts": _TEXTS[:2], "offsets": "utf16", "progress": "p"}),
    ("detect", {"texts": [{"text": _TEXTS[0], "context": "~"}], "policy": _POLICY}),
    ("redact", {"texts": [_TEXTS[1], {"text": _TEXTS[3], "format": "json"}], "vault": _VAULT}),
    ("redact", {"texts": _TEXTS[:1], "style": "hash", "key": "~", "offsets": "codepoint"}),
    (
        "restore",
        {"text": "<EMAIL_1> \\u003cEMAIL_2> <EM", "vault": _VAULT, "partial": True, "escape": "json"},
    ),
    ("$/cancelRequest", {"id": 2}),
    ("shutdown", {}),
]
_ODD_VALUES: list[Any] = [
    *(None, True, False, 0, 1, -1, 0.5, 2**32, 2**64, 10**400, 1e308, float("nan"), [], {}, [[]], {"~": "~"}),
    *(
        "",
        "~",
        "~ ~",
        "\n",
        "\0",
        "\ud800",
        "\udc00~",
        "../~",
        "/~",
        "C:\\~",
        "a/../../b.onnx",
        "(~",
        "\\C",
        "x*",
    ),
    *("json", "mask", "label", "redacted", "viterbi", "utf8", "<EMAIL_99999999999999999999>", *_TEXTS),
]


def build_model(folder: Path, form: str = "installed") -> Path:
    """The tests' stand-in model, which leaves the time to the parsers."""
    return Path(import_module("tests.standins").build(folder, "guard", form=form))


_OWN_SEEDS: dict[str, Callable[[], list[bytes]]] = {
    "formats": lambda: [seed.encode() for seed in text_formats.SEEDS],
    "view": lambda: view_target.SEEDS,
    "chat_request": chat.request_seeds,
    "chat_reply": chat.reply_seeds,
    "mail": lambda: list(mail.SEEDS),
    **{format: partial(documents.seeds, format) for format in documents.TARGETS},
}


def seeds(target: str, scratch: Path) -> list[bytes]:
    requests = [
        {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        for number, (method, params) in enumerate(_CALLS)
    ]
    if target == "frames":
        bodies = _encoded(requests[:2] + requests[6:7])
        streams = [b"".join(frame(body, how) for body in bodies) for how in ("length", "headers", "lines")]
        streams.append(b"Content-Type: ~\ncontent-length: 2\n\n{}")
        return [b"\0" + lead + stream for stream in streams for lead in (b"", BOM)]
    if target == "jsonrpc":
        return _encoded([*requests, [requests[0], requests[2], {"jsonrpc": "2.0", "method": "stats"}]])
    if target == "astrlink":
        return _encoded([{"version": 1, "id": 7, "texts": [{"id": 0, "text": text}]} for text in _TEXTS])
    if target in _OWN_SEEDS:
        return _OWN_SEEDS[target]()
    if target == "policy":
        return [
            *_encoded([_POLICY, {"min_score": 1}]),
            _POLICY_TOML.encode(),
            "rules = false".encode("utf-16"),
        ]
    folder = build_model(scratch / target, "descriptor" if target == "descriptor" else "installed")
    document = json.loads((folder / "astrlink-model.json").read_bytes())
    return _encoded([document] if target == "descriptor" else _manifests(document))


def _manifests(installed: dict[str, Any]) -> list[dict[str, Any]]:
    tuning = {
        "level": "fused",
        "model_path": installed["files"][0]["path"],
        "files": installed["files"][:1],
        "runtime_version": "1.23.2",
        "cpu_features": ["avx2"],
    }
    execution = {"provider": "coreml", "static_sequence_length": installed["window"], "pad_token_id": 0}
    runtime = {"model_dir": "~", "min_score": {"email": 0.5}, "min_runtime": "1.23", "tuning": tuning}
    return [installed, {**installed, "execution": execution}, {**installed, **runtime}]


def _encoded(documents: list[Any]) -> list[bytes]:
    return [json.dumps(document).encode() for document in documents]


def damaged(data: bytes, random: Random) -> bytes | None:
    """`data` with one value replaced, dropped, renamed or repeated; None if it is no JSON container.

    Changing bytes mostly breaks the syntax, and so seldom reaches the checks behind it.
    """
    try:
        document = json.loads(data)
        places = list(_places(document))
    except (ValueError, RecursionError):
        return None
    if not places:
        return None
    holder, key = random.choice(places)
    other_holder, other_key = random.choice(places)
    value = copy.deepcopy(other_holder[other_key]) if random.random() < 0.3 else random.choice(_ODD_VALUES)
    move = random.randrange(6)
    if move == 0:
        del holder[key]
    elif move == 1 and isinstance(holder, dict):
        holder[value if isinstance(value, str) else str(other_key)] = holder.pop(key)
    elif move == 1:
        holder.append(holder[key])
    elif move == 2 and isinstance(holder[key], str) and isinstance(value, str):
        cut = random.randint(0, len(holder[key]))
        holder[key] = holder[key][:cut] + value + holder[key][cut:]
    else:
        holder[key] = value
    return json.dumps(document).encode()


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
