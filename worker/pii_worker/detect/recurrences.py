"""The stage that finds known values where they recur. How far a value spreads depends on how it was found.

- What a rule or a column proved, and a name of several words, spread freely, in any letter case.
- Each part of such a name spreads too, but not into code.
- A one-word guess of the model spreads only if the model's mean score over all of that word's places is high
  enough, and never into identifiers, paths or another letter case. One false alarm would become hundreds.
  The exception is a name that a reply put there: see `restored`.
- An ordinary word counts only where it is used as that kind of value: see `word_use`.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pii_worker.detect import word_use
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import Form, KnownValues, folded
from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.detect.views import Part
from pii_worker.rules.fields import is_about_things
from pii_worker.rules.placeholders import REDACTION
from pii_worker.text.literals import is_inside_word
from pii_worker.text.spans import Range, Ranges, Span
from pii_worker.vocabulary import is_ordinary, names

# One sure guess carries two other places, and one doubtful guess carries one.
_LEAST_MEAN_SCORE = 0.32
_SHORTEST_IN_ANY_CASE = 4
_LONGEST_QUANTITY = 6
_IN_PATH = re.compile(r"(?<=[/\\_@$])|(?<=[\w\s/][.-])(?<![a-z]{2}\.(?=[A-Z]))(?<!\s-(?=[A-Z]))")
_PATH_GOES_ON = re.compile(r"[/\\_@(\[]|[.-][a-z\d]")
_IN_CODE = re.compile(r"(?<=\w\.)[A-Z]\w*[.(]|(?<=import )|(?<=class )\w+:|\w+(?:[(\[]|(?: = |\.)[\w.]+\()")
_NEXT_WORD = re.compile(r" ([^\W\d_]{3,})")


class _Place(NamedTuple):
    """Where a known form stands: in the `text` of one of `part`'s views, and in the document."""

    part: Part
    text: str
    start: int
    end: int
    in_document: Range


def learn(detection: Detection, known: KnownValues, kinds: Collection[str] | None = None) -> None:
    """Add to `known` the values in `detection`, or those of `kinds`."""
    found = (one for one in detection.candidates if one.rank != Rank.REPEAT)
    candidates = [one for one in found if kinds is None or one.span.label in kinds]
    if not candidates:
        return
    masked = Ranges(match.span() for match in REDACTION.finditer(detection.document.text))
    # A rule's edges are exact, so its value is sought too where a model's span made it longer.
    exact = (one for one in candidates if one.rank != Rank.INFERRED)
    for span, _ in dict.fromkeys([*merge(candidates), *exact]):
        if not masked.overlaps(span.start, span.end):
            known.add(detection.viewed.value(span.start, span.end), span)


def recur(
    detections: Sequence[Detection], known: KnownValues, kinds: Collection[str] | None = None
) -> list[Detection]:
    """`detections`, each with the other places of what `known` holds once it has learnt from them all."""
    for detection in detections:
        learn(detection, known, kinds)
    if not known:
        return list(detections)
    # All are searched before any guess is judged, since its places in every document count.
    all_places = [list(_places(detection, known)) for detection in detections]
    return [
        detection.with_more(_new(detection, places))
        for detection, places in zip(detections, all_places, strict=True)
    ]


def settle(values: Iterable[str], known: KnownValues) -> None:
    """End the vote on the guesses among `values` that hold so far, so that no later text can outvote them."""
    for value in values:
        for form in known.forms(folded(value)):
            if form.is_guess and not _is_outvoted(form):
                form.votes = math.inf


def is_in_path(text: str, start: int, end: int) -> bool:
    """Whether a mark joins `text[start:end]` to a path or an identifier."""
    return bool(_IN_PATH.match(text, start) or _PATH_GOES_ON.match(text, end))


def _is_outvoted(form: Form) -> bool:
    return form.is_guess and 0 < form.votes < _LEAST_MEAN_SCORE * form.places


def _places(detection: Detection, known: KnownValues) -> Iterator[tuple[Form, _Place]]:
    # A cell that a rule or its column has proved whole holds nothing more.
    proved = ((span.start, span.end) for span, rank in detection.candidates if rank >= Rank.RULE)
    # A value that is glued to a span becomes a whole word once the span is replaced.
    edges = {edge for span, _ in detection.candidates for edge in (span.start, span.end)}
    counted: set[Range] = set()
    for part, view, start, end in detection.viewed.occurrences(known.finder(), folded, proved):
        text = view.text
        first, last = part.from_decoded(*view.to_original(start, end))
        is_cut = (_cuts_word(text, start) and first not in edges) or (
            _cuts_word(text, end) and last not in edges
        )
        place = _Place(part, view.text, start, end, (first, last))
        for form in known.forms(folded(text[start:end])):
            if (not is_cut or form.counts_inside_words) and _counts_at(form, place, detection, known):
                if form.is_guess and place.in_document not in counted:
                    counted.add(place.in_document)
                    form.places += 1
                yield form, place


def _cuts_word(text: str, index: int) -> bool:
    return index > 0 and is_inside_word(folded(text[index - 1 : index + 1]), 1)


def _new(detection: Detection, places: Sequence[tuple[Form, _Place]]) -> Iterator[Candidate]:
    covered = Ranges((span.start, span.end) for span, _ in merge(detection.candidates))
    for form, place in places:
        if not _is_outvoted(form) and not covered.covers(*place.in_document):
            yield Candidate(Span(*place.in_document, form.kind, form.score, "repeat"), Rank.REPEAT)


def _counts_at(form: Form, place: _Place, detection: Detection, known: KnownValues) -> bool:
    part, text, start, end, in_document = place
    found = text[start:end]
    if (form.is_guess or form.is_part) and detection.spared.covers(*in_document):
        return False
    among_things = part.segment.column is not None and is_about_things(part.segment.keys)
    if among_things and (form.is_part or (found.isdigit() and len(found) <= _LONGEST_QUANTITY)):
        return False
    # "Hugo" may be the Hugo Almeida of the last line, but `hugo server` is not.
    is_strict = form.is_guess or (form.kind == "private_person" and names.is_software(found))
    if is_strict and (found != form.spelling or is_in_path(text, start, end)):
        return False
    if form.is_part and (_IN_CODE.match(text, start) or _begins_another_name(text, start, end, known)):
        return False
    if is_ordinary(found):
        return not among_things and word_use.is_used_as(form.kind, text, start, end)
    if found == form.spelling or not found.islower():
        return len(found) >= _SHORTEST_IN_ANY_CASE or found in (form.spelling, form.spelling.title())
    # In lower case, "Summer Fields" is two words again.
    return len(found) >= _SHORTEST_IN_ANY_CASE and not all(map(is_ordinary, folded(found).split()))


def _begins_another_name(text: str, start: int, end: int, known: KnownValues) -> bool:
    """The "Victoria" of "Victoria Station" does not stand alone."""
    following = _NEXT_WORD.match(text, end)
    if following is None or not (text[start:end].istitle() and following[1].istitle()):
        return False
    return not known.forms(folded(following[1]))
