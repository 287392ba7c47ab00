"""What `--check` prints: lines of text, JSON or SARIF. Each is written as findings come, without values."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from pii_manifests.version import __version__
from pii_worker.files.reports.findings import UNREAD, Finding

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

Writer = Callable[[Iterable[Finding], Sequence[str], Sequence[str]], Iterator[str]]
"""Takes the findings, then the errors and the warnings, which are complete once the findings are used up."""


def _text(findings: Iterable[Finding], _errors: Sequence[str], _warnings: Sequence[str]) -> Iterator[str]:
    for one in findings:
        yield f"{one.path}:{one.line}:{one.column} {one.kind}" + (f" ({one.part})\n" if one.part else "\n")


def _json(findings: Iterable[Finding], errors: Sequence[str], warnings: Sequence[str]) -> Iterator[str]:
    fields = ("path", "line", "column", "end_line", "end_column", "kind")
    yield '{\n"version": 1,\n"findings": '
    yield from _array(
        {name: getattr(one, name) for name in fields} | ({"part": one.part} if one.part else {})
        for one in findings
    )
    yield f',\n"errors": {json.dumps(errors)},\n"warnings": {json.dumps(warnings)}\n}}\n'


def _sarif(findings: Iterable[Finding], errors: Sequence[str], warnings: Sequence[str]) -> Iterator[str]:
    kinds: set[str] = set()

    def results() -> Iterator[object]:
        for finding in findings:
            kinds.add(finding.kind)
            yield _result(finding)

    yield f'{{\n"$schema": "{_SARIF_SCHEMA}",\n"version": "2.1.0",\n"runs": [{{\n"results": '
    yield from _array(results())
    rules = [
        {"id": kind, "shortDescription": {"text": _described(kind).capitalize()}} for kind in sorted(kinds)
    ]
    notifications = [
        {"level": level, "message": {"text": message}}
        for level, messages in (("error", errors), ("warning", warnings))
        for message in messages
    ]
    rest = {
        "columnKind": "unicodeCodePoints",
        "tool": {"driver": {"name": "pii-redact", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notifications}],
    }
    yield from (f',\n"{name}": {json.dumps(value)}' for name, value in rest.items())
    yield "\n}]\n}\n"


def _result(finding: Finding) -> dict[str, object]:
    path = Path(finding.path)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {
        "startLine": finding.line,
        "startColumn": finding.column,
        "endLine": finding.end_line,
        "endColumn": finding.end_column,
    }
    message = f"Found {_described(finding.kind)}"
    if finding.part:
        # The lines of a part are not the file's, and GitHub shows no result that has no line.
        region = {"startLine": 1}
        message += f" in {finding.part}, line {finding.line}"
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": {"text": message + "."},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


def _described(kind: str) -> str:
    return "a part that could not be read" if kind == UNREAD else f"a value of the kind {kind}"


def _array(items: Iterable[object]) -> Iterator[str]:
    separator = "[\n"
    for item in items:
        yield f"{separator}  {json.dumps(item)}"
        separator = ",\n"
    yield "[]" if separator == "[\n" else "\n]"


WRITERS: dict[str, Writer] = {"text": _text, "json": _json, "sarif": _sarif}
