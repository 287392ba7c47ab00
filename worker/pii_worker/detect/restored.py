"""Masking a name again where restoring a reply has put it into a path or an identifier.

A one-word guess stays out of those. But once a model has written `notes/<PRIVATE_PERSON_1>.md`, the name
comes back so in the conversation's history, and in what the tools print.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from pii_worker.detect.detection import Detection
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.recurrences import is_in_path
from pii_worker.detect.views import search_all
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span
from pii_worker.vocabulary import is_ordinary

_KINDS = ("private_person", "account")
_PREFIXES = tuple(f"<{kind.upper()}_" for kind in _KINDS)
_WORD = re.compile(r"[^\W\d]+(?:['’.-][^\W\d]+)*")
_REACH = 40
_WORD_START, _WORD_END = re.compile(r"(?<!\w)\w*\Z|\Z"), re.compile(r"\w*")


def names_in(vault: Mapping[str, str], detections: Iterable[Detection] = ()) -> dict[str, str]:
    """The names and logins of one word in `vault` and `detections`, each with its kind."""
    held = [
        (value, one[1:].rpartition("_")[0].lower())
        for one, value in vault.items()
        if one.startswith(_PREFIXES)
    ]
    for detection in detections:
        spans = (span for span in detection.spans if span.label in _KINDS)
        held += ((detection.viewed.value(span.start, span.end), span.label) for span in spans)
    # A login such as `admin` is in many paths by its own right.
    return {
        value: kind
        for value, kind in held
        if len(value) > 1 and _WORD.fullmatch(value) and (kind == "private_person" or not is_ordinary(value))
    }


def is_glued(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is a part of a path or an identifier."""
    return is_in_path(text, start, end) or text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()


class RestoredNames:
    """Goes through one request, in order.

    Args:
        certain: The names that a reply was seen to put there, each with its kind.
        suspects: Further names. One becomes certain where the model's own turn has it in a word that nothing
            showed before, since the model cannot have copied that.
    """

    def __init__(self, certain: Mapping[str, str], suspects: Mapping[str, str]) -> None:
        self.certain = set(certain)
        self._kinds = {**suspects, **certain}
        self._finder = Finder(self._kinds, whole_words=False)
        self._shown: set[str] = set()

    def added_to(self, detection: Detection, is_by_model: Callable[[int], bool]) -> Detection:
        """`detection` with such names. `is_by_model` says whether the model wrote what is at an offset."""
        return detection.with_more(self._candidates(detection, is_by_model)) if self._kinds else detection

    def _candidates(self, detection: Detection, is_by_model: Callable[[int], bool]) -> Iterator[Candidate]:
        parts = detection.viewed.parts
        for index, start, end in sorted(search_all(self._finder, [part.view.text for part in parts])):
            text = parts[index].view.text
            if not is_glued(text, start, end):
                continue
            name, place = text[start:end], parts[index].to_document(start, end)
            word = _WORD_START.findall(text, max(0, start - _REACH), start)[0] + name
            word += _WORD_END.findall(text, end, end + _REACH)[0]
            # `Ann` is in `AnnTest` and `testAnn`, but hardly in `Annex`.
            is_apart = not (
                text[end : end + 1].islower() or (name.islower() and text[start - 1 : start].isalpha())
            )
            is_new = is_by_model(place[0]) and word not in self._shown
            if is_new and is_apart:
                self.certain.add(name)
            if name in self.certain and (is_apart or is_new):
                yield Candidate(Span(*place, self._kinds[name], 1.0, "repeat"), Rank.REPEAT)
            else:
                self._shown.add(word)
