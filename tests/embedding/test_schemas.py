import json

import pytest
from jsonschema import Draft202012Validator

from benchmarks.robustness import inputs
from hosts import Host
from scripts import schemas


def validator(name):
    schema = json.loads((schemas.FOLDER / f"{name}.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schemas_are_current():
    written = {path.name: path.read_text(encoding="utf-8") for path in schemas.FOLDER.glob("*.json")}
    assert written == schemas.schemas(), "run python scripts/schemas.py"


def test_a_real_session_fits_the_schema(model, tmp_path):
    messages = validator("messages")
    requests = [json.loads(seed) for seed in inputs.seeds("jsonrpc", tmp_path)]
    with Host("--manifest", model) as host:
        for request in requests:
            messages.validate(request)
            if not any(method in str(request) for method in ("shutdown", "$/cancelRequest")):
                host.send(request)
        host.start("no such method")
        replies, _, _ = host.finish()
    for reply in replies:
        messages.validate(reply)
    assert {"result", "error", "method"} <= {key for one in replies if isinstance(one, dict) for key in one}


@pytest.mark.parametrize(
    "members",
    [
        {"method": "detect"},
        {"method": "detect", "params": {"texts": "one"}},
        {"method": "detect", "params": {"texts": [], "offsets": "bytes"}},
        {"method": "stats", "params": {"verbose": True}},
        {"result": {"results": [{"spans": [{"start": 0, "end": 1, "label": "email"}]}]}},
    ],
)
def test_a_wrong_message_does_not(members):
    assert not validator("messages").is_valid({"jsonrpc": "2.0", "id": 1, **members})


@pytest.mark.parametrize(
    ("name", "target", "index"),
    [
        ("descriptor", "descriptor", 0),
        ("installed-manifest", "manifest", 1),
        ("runtime-manifest", "manifest", 2),
        ("policy", "policy", 0),
    ],
)
def test_files_fit_their_schemas(name, target, index, tmp_path):
    document = json.loads(inputs.seeds(target, tmp_path)[index])
    validator(name).validate(document)
    assert not validator(name).is_valid({**document, "surplus": 1})
