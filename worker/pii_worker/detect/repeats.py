"""A value that was found once is found wherever it recurs, in its other forms too.

The forms of a value are its spelling in any letter case, each part of a person's name, and a secret in
Base64. Other encodings need no form, since values are sought in the view. A form that is an ordinary word,
or a name that the document's code defines, counts only where it is used as that value: see `word_use`.
"""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from pii_worker.detect.views import Viewed, search_all
from pii_worker.detect.word_use import is_defined_in_code, is_ordinary, is_used_as
from pii_worker.rules.fields import is_about_things
from pii_worker.text.characters import UNSPACED
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span
from pii_worker.text.view import make_view

REPEATED_KINDS = frozenset({"private_person", "common_secret"})

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_CHINESE_NAME = re.compile("[\u4e00-\u9fff]{3}")
_NAME_PART = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_PARTICLE = re.compile(
    "van|von|der|den|del|della|dos|das|bin|ibn|ben|abu|san|mrs|miss|sir|prof", re.IGNORECASE
)
_NEXT_WORD = re.compile(r" ([^\W\d_]{3,})")
_GIVEN_AND_INITIAL = re.compile(r"\b([A-Z][^\W\d_]+) [A-Z]\. \Z")
_NAMED_MAILBOX = re.compile(r"([a-z]{3,})[._]([a-z]{3,})\d{0,4}@", re.IGNORECASE)
_MOST_NAME_PARTS = 6
_LONGEST_GIVEN_NAME = 32
_LONG_SECRET = 10
_SHORTEST_IN_ANY_CASE = 4


def is_distinctive(value: str, kind: str) -> bool:
    """Whether another occurrence of `value` is likely the same thing: not `Li`, not `1234`, not `will`."""
    if _HAS_UNSPACED.search(value):
        return len(value) >= 2
    if value.isdigit():
        return len(value) >= 6 and len(set(value)) > 2
    if value.isalpha() and value.islower():
        return len(value) >= (5 if kind == "private_person" else 9)
    return len(value) >= (3 if kind == "private_person" else 6) and any(map(str.isalnum, value))


class _Form(NamedTuple):
    spelling: str
    kind: str
    score: float
    is_part: bool = False

    def counts_inside_words(self) -> bool:
        """`Ann` is not in `Annex`, but a password is in `mysql -p...`."""
        return (
            self.kind == "common_secret"
            and len(self.spelling) >= _LONG_SECRET
            and not self.spelling.isalpha()
        )

    def counts_at(self, text: str, start: int, end: int, among_things: bool, in_code: bool) -> bool:
        found = text[start:end]
        if is_ordinary(found) or (in_code and self.kind == "private_person"):
            return not among_things and is_used_as(self.kind, text, start, end)
        if self.is_part and among_things:
            return False
        if found == self.spelling or not found.islower():
            return len(found) >= _SHORTEST_IN_ANY_CASE or found in (self.spelling, self.spelling.title())
        # In lower case, "Summer Fields" is two words again.
        return len(found) >= _SHORTEST_IN_ANY_CASE and not all(map(is_ordinary, found.split()))


class KnownValues:
    """Values to look for. With `budget`, a number of characters, `forget_oldest` keeps them within it."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._size = 0
        self._forms: dict[str, list[_Form]] = {}
        self._unindexed: list[str] = []
        self._finders = _finders()

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, value: str, kind: str, score: float = 1.0) -> None:
        """Look for `value`, as it was written, from now on. Its recurrences get `kind` and `score`."""
        view = make_view(value)
        for spelling in {view.text, *(earlier.text for earlier in view.earlier)}:
            # One character, such as a Chinese surname, would match all over a text and hide nothing.
            if len(spelling.strip()) > 1:
                self._add(_Form(spelling, kind, score))
        for part in _name_parts(view.text) if kind == "private_person" else ():
            self._add(_Form(part, kind, score, is_part=True))
        if kind == "common_secret" and 8 <= len(view.text) <= 200:
            self._add(_Form(base64.b64encode(view.text.encode()).decode().rstrip("="), kind, score))

    def add_owner(self, email: str, score: float) -> None:
        """Look for the full name that `email` spells out, if it does. Its recurrences get `score`."""
        found = _NAMED_MAILBOX.match(email)
        # Neither `customer.service@` nor `acme.support@` is a person's.
        if found and not any(map(is_ordinary, found.groups())):
            self._add(_Form(" ".join(found.groups()).title(), "private_person", score))

    def _add(self, form: _Form) -> None:
        key = _folded(form.spelling)
        forms = self._forms.get(key)
        if forms is None:
            self._forms[key] = [form]
            self._unindexed.append(key)
            self._size += len(key)
        elif len(forms) < _MOST_NAME_PARTS and all(
            (known.spelling, known.kind, known.is_part) != (form.spelling, form.kind, form.is_part)
            for known in forms
        ):
            forms.append(form)

    def forget_oldest(self) -> bool:
        """If the values are over budget, drop the older half. Returns whether it did."""
        if self._budget is None or self._size <= self._budget:
            return False
        for key in list(self._forms):
            if self._size > self._budget // 2:
                self._size -= len(key)
                del self._forms[key]
        self._unindexed, self._finders = list(self._forms), _finders()
        return True

    def find(self, viewed: Viewed) -> Iterator[Span]:
        """Each recurrence in a document, in no order. They may overlap."""
        if not self._forms:
            return
        views = [(part, view) for part in viewed.parts for view in (part.view, *part.view.earlier)]
        texts = [_folded(view.text) for _, view in views]
        fresh, self._unindexed = self._unindexed, []
        for anywhere, finder in self._finders.items():
            finder.add(key for key in fresh if self._forms[key][0].counts_inside_words() == anywhere)
        for finder in self._finders.values():
            places = list(search_all(finder, texts))
            defined = {texts[at][a:b] for at, a, b in places if is_defined_in_code(views[at][1].text, a, b)}
            for index, start, end in places:
                (part, view), key = views[index], texts[index][start:end]
                among_things = part.segment.column is not None and is_about_things(part.segment.keys)
                for form in self._forms[key]:
                    if form.is_part and self._begins_another_name(view.text, start, end):
                        continue
                    first = _with_given_name(view.text, start) if form.kind == "private_person" else start
                    if first < start or form.counts_at(view.text, start, end, among_things, key in defined):
                        place = part.from_decoded(*view.to_original(first, end))
                        yield Span(*place, form.kind, form.score, "repeat")
                        break

    def _begins_another_name(self, text: str, start: int, end: int) -> bool:
        """The "Victoria" of "Victoria Station" does not stand alone. One false alarm would become many."""
        following = _NEXT_WORD.match(text, end)
        if following is None or not (text[start:end].istitle() and following[1].istitle()):
            return False
        return _folded(following[1]) not in self._forms


def _with_given_name(text: str, start: int) -> int:
    """Where the name begins, if the surname at `start` follows a given name and a middle initial."""
    found = _GIVEN_AND_INITIAL.search(text, max(0, start - _LONGEST_GIVEN_NAME), start)
    return found.start() if found and text[start].isupper() and not is_ordinary(found[1]) else start


def _name_parts(name: str) -> list[str]:
    if _CHINESE_NAME.fullmatch(name):
        return [name[1:]]
    words = _NAME_PART.findall(name)
    if not 2 <= len(words) <= _MOST_NAME_PARTS:
        return []
    shortest = 2 if _HAS_UNSPACED.search(name) else 3
    return [word for word in words if len(word) >= shortest and not _PARTICLE.fullmatch(word)]


def _folded(text: str) -> str:
    """In lower case and on one line, with every character at its old offset."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("\n", " ")


def _finders() -> dict[bool, Finder]:
    return {anywhere: Finder(whole_words=not anywhere) for anywhere in (False, True)}
