"""What the words before a number say that it is."""

import re
from functools import cache
from typing import NamedTuple

from pii_worker import vocabulary
from pii_worker.rules.placeholders import REDACTION

_WINDOW = 64
_MAX_WORDS_BETWEEN = 5
# Words of camelCase and snake_case names, numbers, single CJK characters, and breaks between sentences.
_TOKEN = re.compile(
    r"[A-ZÀ-ÞА-ЯЁ]?[a-zß-ÿа-яё]+|[A-ZÀ-ÞА-ЯЁ]+(?![a-z])|\d+|[\u3040-\ud7af]|[\n;。；]|[.!?] (?=[A-Z])"
)
_BREAKS = frozenset({"\n", ";", "。", "；", ". ", "! ", "? "})
_LIST_JOINTS = (",", "、", "，", "/", " or", " and", "或", "和")
_LIST_ITEM = re.compile(r"[+(]?\d[\d ().-]{6,24}[\"']?(?:,|、|，|/| or | and |或|和) ?[\"']?$")


class Clue(NamedTuple):
    """What the words before a value say of it. Topics are those of `clues.toml`."""

    topic: str | None = None
    """The topic of the nearest clue in the sentence."""
    label: str | None = None
    """The same, if only filler words come between it and the value."""


_NO_CLUE = Clue()


def nearest(text: str, start: int) -> Clue:
    """The last clue before `text[start]`."""
    window = text[max(0, start - _WINDOW) : start]
    if "<" in window:
        window = REDACTION.sub(" ", window)
    # A label may end the line above its value.
    if "\n" in window and (label := window.rstrip(" \t\r\n\"'[-")).endswith((":", "：")):
        window = label
    # The items of a list share its label.
    while window.rstrip(" \"'").endswith(_LIST_JOINTS) and (item := _LIST_ITEM.search(window)):
        window = window[: item.start()]
    phrases, fillers = _vocabulary()
    words = [word.lower() for word in _TOKEN.findall(window, window.rfind("\n") + 1)]
    between = 0.0
    for last in range(len(words), 0, -1):
        word = words[last - 1]
        for phrase, topic in phrases.get(word, ()):
            if words[max(0, last - len(phrase)) : last] == phrase:
                return Clue(topic, None if between else topic)
        if word not in fillers:
            between += 0.5 if word > "\u3040" else 1
            if between > _MAX_WORDS_BETWEEN or word in _BREAKS:
                break
    return _NO_CLUE


@cache
def pattern(topics: tuple[str, ...]) -> str:
    """An RE2 pattern that matches wherever a clue of one of `topics` stands, and in a few other places."""
    entries = [entry for entries in _vocabulary()[0].values() for entry in entries]
    phrases = ("[^A-Za-z0-9]*".join(words) for words, topic in entries if topic in topics)
    return f"(?i:{'|'.join(phrases)})[^a-z]"


@cache
def _vocabulary() -> tuple[dict[str, list[tuple[list[str], str]]], frozenset[str]]:
    """Phrases and their topics by last word, longest first; and the filler words."""
    data = vocabulary.read_table("clues")
    phrases: dict[str, list[tuple[list[str], str]]] = {}
    for topic, listed in data["topics"].items():
        for phrase in vocabulary.phrases(listed):
            words = _TOKEN.findall(phrase)
            phrases.setdefault(words[-1], []).append((words, topic))
    for entries in phrases.values():
        entries.sort(key=lambda entry: -len(entry[0]))
    return phrases, frozenset(_TOKEN.findall(data["fillers"])) - _BREAKS
