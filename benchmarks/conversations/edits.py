"""A coding agent is shown a file with values in it, and quotes the masked lines back as an edit."""

import json
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from pii_worker import Detector, Text

# Each has a core that no escape changes, by which a leak is seen.
_SECRETS = ("k9\\{}", 'pl"um4{}', "caf\u00e9-7{}", "a1/{}/z", "t4\\n{}\\", "7<&{}\U0001f600", "x9{}")
_CORES = ("Vault72q", "Fern81hw", "Moss35wk", "Tarn64bz")
_KEY_LINES = ("Zm9yIHRoZSB0ZXN0cyBvbmx5OiBub3QgYSByZWFsIGtleSwgYW5kIG5ldmVy/Hdh", "cyBvbmUgYXQgYWxs")
_KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *_KEY_LINES, "-----END PRIVATE KEY-----", ""])
_NAMES = ("password", "client_secret", "db_password", "smtp_password")

GUTTERS = {
    "raw": ("", ""),
    "cat -n": ("", "{:6}\t"),
    "arrow": ("", "{:6}→"),
    "grep -n": ("", "{}:"),
    "diff": ("--- /dev/null\n+++ b/settings\n@@ -0,0 +1,20 @@\n", "+"),
}
_LITERALS: tuple[Callable[[str], str], ...] = (
    json.dumps,
    lambda value: json.dumps(value, ensure_ascii=False),
    lambda value: json.dumps(value).replace("/", "\\/"),
    lambda value: json.dumps(value, ensure_ascii=False).replace("<", "\\u003c").replace("&", "\\u0026"),
)


class Case(NamedTuple):
    """The `lines` of a file that a tool has `shown` behind `gutter`, and the `cores` of its values."""

    lines: list[str]
    gutter: str
    cores: list[str]

    @property
    def shown(self) -> str:
        heading, prefix = GUTTERS[self.gutter]
        return heading + "\n".join(prefix.format(at) + line for at, line in enumerate(self.lines, 1))

    def as_read(self, masked: str) -> list[str]:
        """The lines of what was shown, once `masked`, without their gutter."""
        heading, prefix = GUTTERS[self.gutter]
        lines = masked.removeprefix(heading).split("\n")
        return [line.removeprefix(prefix.format(at)) for at, line in enumerate(lines, 1)]


def cases(count: int, seed: int = 0) -> Iterator[Case]:
    """`count` files, each behind every gutter. A third are shown from the middle."""
    rng = Random(seed)
    for _ in range(count):
        lines = _file(rng).split("\n")
        if len(lines) > 3 and rng.random() < 1 / 3:
            lines = lines[1:-1]
        cores = [core for core in (*_CORES, _KEY_LINES[0][:40]) if core in "".join(lines)]
        yield from (Case(lines, gutter, cores) for gutter in GUTTERS)


def _file(rng: Random) -> str:
    values = {name: rng.choice(_SECRETS).format(core) for name, core in zip(_NAMES, _CORES, strict=True)}
    values["private_key"] = _KEY
    literal = rng.choice(_LITERALS)
    members = [f'"{name}": {literal(value)}' for name, value in values.items()]
    members.insert(2, '"phone": 4155550132')
    elements = [f"    {literal(values[name])}" for name in _NAMES]
    files = (
        "{\n" + ",\n".join(f"  {member}" for member in members) + "\n}",
        "{" + ", ".join(members) + "}",
        '{\n  "passwords": [\n' + ",\n".join(elements) + "\n  ]\n}",
        '{\n  "mode": "dev",\n  "options": ' + literal("{" + ", ".join(members) + "}") + "\n}",
        "SETTINGS = {\n" + "".join(f"    {member},\n" for member in members) + "}",
        "\n".join(f"{name} = {value!r}" for name, value in values.items()),
        "app:\n" + "\n".join(f"  {name}: {literal(value)}" for name, value in values.items()),
        "\n".join(f"{name.upper()}={literal(value)}" for name, value in values.items()),
        "\n".join(f"{name.upper()}={values[name]}" for name in _NAMES),
    )
    return rng.choice(files)


def request(result: str) -> str:
    """A Messages request that ends with a tool's `result`."""
    block = {"type": "tool_result", "tool_use_id": "toolu_1", "content": result}
    return json.dumps({"messages": [{"role": "user", "content": [block]}]})


def result_in(body: str) -> str:
    """The reverse of `request`."""
    return str(json.loads(body)["messages"][0]["content"][0]["content"])


def table(detector: Detector, count: int) -> Iterator[str]:
    """For each gutter, what leaks, and how many edits fail: one for each masked line, and the whole file."""
    yield "| Shown | Values leaked | Edits that no longer apply |"
    yield "|---|--:|--:|"
    for gutter in GUTTERS:
        leaks, failures = [], []
        for case in (case for case in cases(count) if case.gutter == gutter):
            result = detector.redact(Text(request(case.shown), format="chat"))
            leaks += [core in result.text for core in case.cores]
            read = case.as_read(result_in(result.text))
            for old in [*(line for line in read if line not in case.lines), "\n".join(read)]:
                reply = json.dumps({"content": [{"type": "tool_use", "input": {"old_string": old}}]})
                [call] = json.loads(result.vault.restore(reply, format="chat"))["content"]
                failures.append(call["input"]["old_string"] not in "\n".join(case.lines))
        yield f"| {gutter} | {sum(leaks)} of {len(leaks)} | {sum(failures)} of {len(failures)} |"
