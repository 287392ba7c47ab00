"""Write docs/schemas from the structs that the code itself reads and writes."""

import json
from pathlib import Path
from typing import Any

import msgspec

from pii_manifests.descriptor import Descriptor
from pii_manifests.manifest import InstalledManifest, RuntimeManifest
from pii_worker.masking import Restored
from pii_worker.policy.settings import Policy
from pii_worker.rpc import messages

FOLDER = Path(__file__).absolute().parents[1] / "docs" / "schemas"

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_FILES = {
    "descriptor": Descriptor,
    "installed-manifest": InstalledManifest,
    "runtime-manifest": RuntimeManifest,
    "policy": Policy,
}
_RESULTS = {
    "info": messages.InfoResult,
    "detect": messages.DetectResult,
    "redact": messages.RedactResult,
    "restore": Restored,
    "stats": messages.StatsResult,
}


def schemas() -> dict[str, str]:
    """File name to contents."""
    documents = {name: msgspec.json.schema(struct) for name, struct in _FILES.items()}
    documents["messages"] = _messages()
    return {
        f"{name}.json": json.dumps({"$schema": _DIALECT, **document}, indent=2) + "\n"
        for name, document in documents.items()
    }


def _messages() -> dict[str, Any]:
    structs = [*messages.PARAMS.values(), *_RESULTS.values(), messages.ProgressParams, messages.Error]
    references, definitions = msgspec.json.schema_components(structs)
    reference = dict(zip(structs, references, strict=True))
    # The default in the struct is for Python's callers; on the wire a span always has every key.
    definitions["Span"]["required"] = list(definitions["Span"]["properties"])
    request_id = {"type": ["string", "number", "null"]}
    requests = [
        _call(method, params, reference[params], id=request_id) for method, params in messages.PARAMS.items()
    ]
    results = [*(reference[result] for result in _RESULTS.values()), {"type": "null"}]
    definitions |= {
        "Request": {"anyOf": requests},
        "Reply": {
            "oneOf": [
                _envelope(["id", "result"], id=request_id, result={"anyOf": results}),
                _envelope(["id", "error"], id=request_id, error=reference[messages.Error]),
            ]
        },
        "Notification": _call("$/progress", messages.ProgressParams, reference[messages.ProgressParams]),
    }
    single = [{"$ref": f"#/$defs/{name}"} for name in ("Request", "Reply", "Notification")]
    batches = [{"type": "array", "minItems": 1, "items": member} for member in single[:2]]
    return {"title": "The body of a JSON-RPC frame", "anyOf": [*single, *batches], "$defs": definitions}


def _call(
    method: str, struct: type[msgspec.Struct], params: dict[str, Any], **members: Any
) -> dict[str, Any]:
    if any(field.required for field in msgspec.structs.fields(struct)):
        return _envelope(["method", "params"], method={"const": method}, params=params, **members)
    params = {"anyOf": [params, {"enum": [None, [], [None]]}]}
    return _envelope(["method"], method={"const": method}, params=params, **members)


def _envelope(required: list[str], **members: Any) -> dict[str, Any]:
    properties = {"jsonrpc": {"const": "2.0"}, **members}
    return {"type": "object", "properties": properties, "required": ["jsonrpc", *required]}


if __name__ == "__main__":
    for file_name, contents in schemas().items():
        (FOLDER / file_name).write_bytes(contents.encode())
