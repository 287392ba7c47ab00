"""Checks for values that are written as words: numbers read aloud, and wallets' seed phrases."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby, pairwise

from pii_worker import vocabulary
from pii_worker.rules import clues
from pii_worker.text.spans import Range

_WORD = re.compile(r"[\u4e00-\ud7af〇]|[^\W\d_]+")
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
_CODE_BEFORE = re.compile(r"(?i:\b(?:pin|passcode|password|code|cvv|cvc|otp)\b|密码|验证码)[^.\n]{0,24}\Z")
_AREA_CODE = re.compile(r"(?i:area|zip|post|postal|country|error|status) code")
_IMPERSONAL = ("thing", "other", "version")
_KINDS_OF_TOPICS = {
    "phone": "phone",
    "dial": "phone",
    "card": "payment_card",
} | dict.fromkeys(_IMPERSONAL)

_SEED_CLUE = re.compile(
    r"(?i:seed_?(?:phrase|words)|mnemonic|wallet|metamask|trezor|bip-?39|(?:12|24|twelve)[ -]words?"
    r"|recovery(?::|[ _-]?(?:phrase|words|key))|(?:backup|secret)[ _-]?(?:phrase|words)"
    r"|pass ?phrase|助记词|сид-фраз)"
)
# Alone, this word is as often an item in a list of keywords, so it must come before the phrase.
_SEED = re.compile(r"(?i:\bseed\b(?![\"']?,))")
_NUMBERED = re.compile(r"\d[.):]?[ \t|]*\Z")
_SEED_WORD = re.compile(r"[A-Za-z][a-z]{2,7}")
_FEWEST_SEED_WORDS = 12
_MOST_SEED_WORDS = 33


def spoken_number(text: str, start: int, end: int, kind: str) -> Range | None:
    """Digits as a transcript spells them, if their clue or else their count makes them a `kind`."""
    digits = _digits_of_words(text[start:end])
    steps = {
        int(second) - int(first)
        for first, second in pairwise(digits.removeprefix("10").removesuffix("10").strip("0"))
    }
    if steps <= {0} or (len(digits) > 4 and steps in ({1}, {-1})):  # Somebody is counting.
        return None
    return (start, end) if _kind_of_number(text, start, len(digits)) == kind else None


def _kind_of_number(text: str, start: int, length: int) -> str | None:
    before = text[max(0, start - 40) : start]
    if 3 <= length <= 8 and _CODE_BEFORE.search(before) and not _AREA_CODE.search(before):
        return "common_secret"
    clue = clues.nearest(text, start)
    if clue.topic and length >= 6 and (clue.label or clue.topic not in _IMPERSONAL):
        return _KINDS_OF_TOPICS.get(clue.topic, "account")
    if length < 7:
        return None
    return "phone" if length in (7, 10, 11) else "payment_card" if length in (15, 16) else "account"


def _digits_of_words(spoken: str) -> str:
    digits: list[str] = []
    times, after_tens = 1, False
    for word in _WORD.findall(spoken.lower()):
        value = _values().get(word, "")
        if after_tens and len(value) == 1 and value != "0":
            digits[-1] = digits[-1][0] + value
        elif value:
            digits.append(value * times)
        times, after_tens = _REPEATS.get(word, 1), word.endswith("ty")
    return "".join(digits)


@cache
def _values() -> dict[str, str]:
    return {
        word: value
        for value, words in vocabulary.read_table("words_for_digits").items()
        for word in words.split()
    }


def seed_phrase(text: str, start: int, end: int) -> Range | None:
    """Twelve or more short words with no grammar between them, near a word such as "wallet"."""
    first, last = max(0, start - 200), min(end, start + 400) + 100
    if not _SEED_CLUE.search(text, first, last) and not _SEED.search(text, first, start + 20):
        return None
    grammar = vocabulary.words("not_seed_words")
    words = _WORD.finditer(text, start, end)
    runs = (list(run) for ends, run in groupby(words, lambda word: word[0].lower() in grammar) if not ends)
    listed = (_listed(text, run) for run in runs)
    phrases = [phrase for phrase in listed if _is_phrase([word[0].lower() for word in phrase])]
    return (phrases[0][0].start(), phrases[-1][-1].end()) if phrases else None


def is_seed_column(cells: Sequence[str], before: str) -> bool:
    """Whether a column's or an array's `cells` are a seed phrase, going by the text just `before` them."""
    if len(cells) > _MOST_SEED_WORDS or not all(map(_SEED_WORD.fullmatch, cells)):
        return False
    return _is_phrase(list(cells)) and bool(_SEED_CLUE.search(before) or _SEED.search(before))


def _listed(text: str, words: list[re.Match[str]]) -> list[re.Match[str]]:
    """The items of a list without the words around it. A seed phrase's length is a multiple of three."""
    items = [word for word in words if _NUMBERED.search(text, max(0, word.start() - 6), word.start())]
    if len(items) >= _FEWEST_SEED_WORDS:
        return items
    return words[1:] if words[0][0].lower() == "phrase" and len(words) % 3 == 1 else words


def _is_phrase(words: list[str]) -> bool:
    if len(words) < _FEWEST_SEED_WORDS:
        return False
    return len(set(words)) >= 0.75 * len(words) and sum(map(len, words)) >= 4.2 * len(words)
