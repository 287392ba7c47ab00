"""Real sessions of a coding agent as Messages requests, with a made-up user planted in them.

The sessions name almost nobody, so a mask on anything that was not planted counts as false.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from pii_trainer.datasets import read_rows
from pii_trainer.recipe.sets import HELD_OUT

_PEOPLE = (
    ("Ines", "Carvalhal", "icarvalhal"),
    ("Tobias", "Reed", "treed"),
    ("Wen", "Jiang", "wenj"),
    ("Olumide", "Faleye", "olu"),
    ("Signe", "Dahl", "signe"),
    ("Rahul", "Venkat", "rvenkat"),
)
_PLANTED = (
    "{login}@atlas:~/src/app$ git status --short\n M app/main.py",
    "$ git log -1\ncommit 7be1c09d\nAuthor: {given} {family} <{login}@example.org>\n\n    Handle empty input",
    "7be1c09 {given} {family} Handle empty input\n02d4f7a {given} {family} Add a test",
    'Traceback (most recent call last):\n  File "/Users/{login}/src/app/main.py", line 4, in <module>',
    "$ ls -l\n-rw-r--r--  1 {login}  staff  1180 Jan  9 10:02 main.py",
    "$ ps aux | head -2\nUSER       PID %CPU COMMAND\n{login}   4410  0.3 python main.py",
    "     1→# TODO({login}): ask {given} why this is cached\n     2→cache = {{}}",
    "{given} {family} reviewed this yesterday, and @{login} wants it merged today.",
)
_EVERY = 5

Message = dict[str, Any]


class Session(NamedTuple):
    """A conversation's `messages`, and the `personal` words that were planted in it."""

    messages: list[Message]
    personal: Sequence[str]


def sessions(data: Path) -> Iterator[Session]:
    """SWE-agent's sessions in the folder `data`, which no model was trained on."""
    rows = [row for _, row in read_rows(data / "unlabelled" / "en_coding_agents.jsonl.gz")]
    # An id gives the session, the turn and the part of it.
    held_out = sorted((row for row in rows if row["id"].startswith(HELD_OUT)), key=_numbers)
    for number, (_, its) in enumerate(groupby(held_out, key=lambda row: _numbers(row)[0])):
        given, family, login = _PEOPLE[number % len(_PEOPLE)]
        planted = iter(Random(number).sample(_PLANTED, len(_PLANTED)))
        texts = []
        for index, row in enumerate(its):
            if index % _EVERY == 0 and (template := next(planted, None)):
                texts.append(template.format(given=given, family=family, login=login))
            texts.append(row["text"])
        roles = ("user", "assistant")
        messages = [{"role": roles[index % 2], "content": text} for index, text in enumerate(texts)]
        yield Session(messages, (given, family, login))


def _numbers(row: dict[str, Any]) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", row["id"])]


def request(messages: Sequence[Message]) -> str:
    """The body that sends `messages`."""
    return json.dumps({"model": "any", "max_tokens": 1024, "messages": messages}, ensure_ascii=False)


def count_words(words: Sequence[str], messages: Sequence[Message]) -> int:
    """How often `words` stand in `messages`."""
    pattern = re.compile(rf"\b(?:{'|'.join(words)})\b")
    return sum(len(pattern.findall(message["content"])) for message in messages)
