"""Checks for login names and commit authors. The match is the value."""

import re

from pii_worker import vocabulary
from pii_worker.rules import shapes
from pii_worker.text.spans import Range

_BOT = re.compile(
    r"(?i)(?:\b|_)(?:bot|robot|ci|svc|service|actions?|automation|daemon)(?:\b|_)"
    r"|[a-z]{4}bot\b|^systemd-|^not committed"
)
_IN_A_SENTENCE = re.compile(r"(?: is|ogged in as) \Z")


def is_nobody(name: str) -> bool:
    """Whether the account called `name` is a system's, a bot's or a stand-in."""
    is_listed = name.lower() in vocabulary.words("nobodys_accounts")
    return is_listed or _BOT.search(name) is not None or shapes.is_stand_in(name[: shapes.JUDGED])


def login(text: str, start: int, end: int) -> Range | None:
    """Somebody's login. In a sentence, an ordinary word is more likely the sentence going on."""
    name = text[start:end]
    goes_on = vocabulary.is_ordinary(name) and _IN_A_SENTENCE.search(text, max(0, start - 16), start)
    return None if goes_on or is_nobody(name) else (start, end)


def author(text: str, start: int, end: int) -> Range | None:
    """A name where git prints one."""
    return None if _BOT.search(text[start:end]) else (start, end)
