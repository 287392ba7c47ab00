"""The one index of known values, whether its scope is a text, a request, a vault or a folder.

It holds each value's forms, and how each was found. The forms are the value itself, each part of a person's
name, and a secret in Base64. Other encodings need no form, since values are sought in the view.
"""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pii_worker.text.characters import UNSPACED
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span
from pii_worker.text.view import make_view
from pii_worker.vocabulary import words

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_CHINESE_NAME = re.compile("[\u4e00-\u9fff]{3}")
_NAME_PART = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
# Three characters of a script without spaces are a family name and a given one.
_ONE_WORD = re.compile(rf"[^\W\d{UNSPACED}]+(?:['’.-][^\W\d]+)*|[{UNSPACED}]{{2}}")
_MOST_NAME_PARTS = 6
_MOST_SPELLINGS = 6
_LONG_SECRET = 10


@dataclass(slots=True)
class Form:
    """One way in which a known value may recur.

    Attributes:
        is_part: It is only a part of a name.
        is_proved: Something better than the model's guess at one word stands behind it.
        votes: The sum of the scores of those guesses.
        places: How many places they were compared with.
    """

    spelling: str
    kind: str
    score: float
    is_part: bool = False
    is_proved: bool = False
    votes: float = 0.0
    places: int = 0

    @property
    def is_guess(self) -> bool:
        """A vault does not say how its values were found, and most names are the model's."""
        return not self.is_proved and (self.votes > 0 or self.kind == "private_person")

    @property
    def counts_inside_words(self) -> bool:
        """`Ann` is not in `Annex`, but a password is in `mysql -p...`."""
        is_long = len(self.spelling) >= _LONG_SECRET
        return self.kind == "common_secret" and is_long and not self.spelling.isalpha()


class KnownValues:
    """Values to look for. Not thread-safe.

    Args:
        budget: How many characters of values `forget_oldest` keeps them within.
        allows: Says whether the policy allows a value, which is then not learnt.
    """

    def __init__(self, budget: int | None = None, allows: Callable[[str], bool] | None = None) -> None:
        self._budget, self._allows = budget, allows
        self._size = 0
        self._forms: dict[str, list[Form]] = {}
        self._unindexed: list[str] = []
        self._finder = Finder(whole_words=False)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, value: str, found: Span) -> None:
        """Look for `value`, as a view gives it, from now on. `found` says as what it was found, and how."""
        is_guess = found.source == "model" and _ONE_WORD.fullmatch(value) is not None
        for form in self._learn(value, found.label, found.score):
            form.is_proved |= not is_guess
            form.votes += found.score * is_guess

    def adopt(self, written: str, kind: str) -> None:
        """Look for a vault's value of `kind`, which is as it was `written`."""
        view = make_view(written)
        for value in {view.text, *(earlier.text for earlier in view.earlier)}:
            # A vault also holds the pieces of a value that markup cut, such as ".net".
            is_piece = (kind == "email" and "@" not in value.strip("@")) or (
                kind == "ip_address" and len(value) < 6
            )
            for form in () if is_piece else self._learn(value, kind, 1.0):
                form.is_proved |= not _ONE_WORD.fullmatch(value)

    def forms(self, key: str) -> Sequence[Form]:
        """The forms that `folded` turns into `key`."""
        return self._forms.get(key, ())

    def finder(self) -> Finder:
        """Finds every form in a `folded` text, also inside a word."""
        self._finder.add(self._unindexed)
        self._unindexed = []
        return self._finder

    def forget_oldest(self) -> bool:
        """If the values are over budget, drop the half that was seen longest ago. Returns whether it did."""
        if self._budget is None or self._size <= self._budget:
            return False
        for key in list(self._forms):
            if self._size > self._budget // 2:
                self._size -= len(key)
                del self._forms[key]
        self._unindexed, self._finder = list(self._forms), Finder(whole_words=False)
        return True

    def _learn(self, value: str, kind: str, score: float) -> list[Form]:
        """Add the forms of `value`. Returns those that stand for all of it."""
        # One character, such as a Chinese surname, would match all over a text and hide nothing.
        if (
            len(value.strip()) < 2
            or not any(map(str.isalnum, value))
            or (self._allows and self._allows(value))
        ):
            return []
        for part in _name_parts(value) if kind == "private_person" else ():
            self._form(part, kind, score, is_part=True).is_proved = True
        if kind == "common_secret" and 8 <= len(value) <= 200:
            self._form(base64.b64encode(value.encode()).decode().rstrip("="), kind, score).is_proved = True
        return [self._form(value, kind, score)]

    def _form(self, spelling: str, kind: str, score: float, *, is_part: bool = False) -> Form:
        key = folded(spelling)
        forms = self._forms.pop(key, None)  # Put back below, as the latest.
        if forms is None:
            forms = []
            self._unindexed.append(key)
            self._size += len(key)
        self._forms[key] = forms
        for form in forms:
            if form.spelling == spelling and form.kind == kind and form.is_part == is_part:
                form.score = max(form.score, score)
                return form
        if len(forms) < _MOST_SPELLINGS:
            forms.append(Form(spelling, kind, score, is_part))
        return forms[-1]


def folded(text: str) -> str:
    """In lower case, with spaces for line breaks and underscores, and each character at its old offset."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("\n", " ").replace("_", " ")


def _name_parts(name: str) -> list[str]:
    if _CHINESE_NAME.fullmatch(name):
        return [name[1:]]
    parts = _NAME_PART.findall(name)
    if not 2 <= len(parts) <= _MOST_NAME_PARTS:
        return []
    shortest = 2 if _HAS_UNSPACED.search(name) else 3
    return [part for part in parts if len(part) >= shortest and part.lower() not in words("not_name_parts")]
