"""A document as the detectors see it, and the way from what they find back to where a mask may go.

There are three coordinates. A segment is *written* in the document, *decoded* by its format's layers, and
then *viewed*, which undoes what only hides a value. `Part` converts between the first and the last.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from pii_worker.detect.merge import Candidate, Rank, merge, whole_characters
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import decoded, is_number
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import View, make_view


class Part(NamedTuple):
    """A segment or a passage. `view` is of `decoded.text`, which is of the segment as written."""

    segment: Segment
    decoded: View
    view: View

    def from_decoded(self, start: int, end: int) -> Range:
        """The document's range for `decoded.text[start:end]`."""
        start, end = self.decoded.to_original(start, end)
        return self.segment.start + start, self.segment.start + end

    def to_document(self, start: int, end: int) -> Range:
        """The document's range for `view.text[start:end]`."""
        return self.from_decoded(*self.view.to_original(start, end))

    def to_decoded(self, start: int, end: int) -> Range:
        """The reverse of `from_decoded`. A range that cuts an escape grows over it."""
        return self.decoded.from_original(start - self.segment.start, end - self.segment.start)

    def to_view(self, start: int, end: int) -> Range:
        """The reverse of `to_document`."""
        return self.view.from_original(*self.to_decoded(start, end))


class Viewed:
    """A `document` with the views of its parts, each made once."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._parts: dict[tuple[int, int, int], Part] = {}

    def part(self, segment: Segment) -> Part:
        """`segment` with its views."""
        key = segment.start, segment.end, len(segment.layers)
        if key not in self._parts:
            inner = decoded(self.document.text[segment.start : segment.end], segment.layers)
            self._parts[key] = Part(segment, inner, make_view(inner.text))
        return self._parts[key]

    def in_passage(self, segment: Segment) -> bool:
        """Whether `segment` is read as part of a passage."""
        passage = _holding(self.document.passages, segment.start)
        return passage is not None and segment.end <= passage.end

    @cached_property
    def parts(self) -> list[Part]:
        """All of the document's content, once and in order: its passages, and the segments outside them."""
        outside = [segment for segment in self.document.segments if not self.in_passage(segment)]
        return [self.part(one) for one in sorted([*self.document.passages, *outside], key=_start)]

    @cached_property
    def _part_segments(self) -> list[Segment]:
        return [part.segment for part in self.parts]

    def value(self, start: int, end: int) -> str:
        """The document's `[start:end]` as the view gives it."""
        segment = _holding(self._part_segments, start)
        if segment is None:
            return ""
        part = self.part(segment)
        start, end = part.to_view(start, min(end, segment.end))
        return part.view.text[start:end]

    def is_field(self, span: Span) -> bool:
        """Whether `span` is most of a cell, or of the value under a key, and so no running text."""
        segment = _holding(self.document.segments, span.start)
        is_labelled = segment is not None and (segment.column is not None or bool(segment.keys))
        return (
            segment is not None and is_labelled and 2 * (span.end - span.start) > segment.end - segment.start
        )

    def search(self, finder: Finder) -> Iterator[Range]:
        """The document's ranges where a part's view holds one of `finder`'s values."""
        for index, start, end in search_all(finder, [part.view.text for part in self.parts]):
            yield self.parts[index].to_document(start, end)

    def by_segment(self, candidates: Iterable[Candidate]) -> Iterator[tuple[Segment, Candidate]]:
        """`candidates`, cut down to the segments. A name takes only what lies within it or its quotes."""
        segments = self.document.segments
        for span, rank in candidates:
            index = bisect_right(segments, span.start, key=lambda segment: segment.end)
            while index < len(segments) and segments[index].start < span.end:
                segment = segments[index]
                index += 1
                if segment.role == "value" or (
                    segment.start <= span.start + 1 and span.end - 1 <= segment.end
                ):
                    inside = span.moved(max(span.start, segment.start), min(span.end, segment.end))
                    yield segment, Candidate(inside, rank)

    def placed(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """`candidates` as sorted, disjoint spans that cut no character, escape, tag or syntax."""
        inside: dict[Segment, list[Candidate]] = {}
        for segment, candidate in self.by_segment(self._around_gutters(candidates)):
            if candidate.span.source != "repeat" or not self._is_decimals(segment, candidate.span.start):
                inside.setdefault(segment, []).append(candidate)
        pieces = [piece for segment, its in inside.items() for piece in self._pieces(segment, merge(its))]
        return merge(whole_characters(self.document.text, merge(pieces)))

    def _around_gutters(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """Only a whole passage shows where its gutter is, so spans are cut before they go to segments."""
        guttered = [part for part in map(self.part, self.document.passages) if part.view.has_gutter]
        passages = [part.segment for part in guttered]
        for candidate in candidates:
            passage = _holding(passages, candidate.span.start) if passages else None
            yield from self._pieces(passage, [candidate]) if passage else [candidate]

    def _is_decimals(self, segment: Segment, start: int) -> bool:
        return is_number(segment.layers) and self.document.text[segment.start : start] not in ("", "-")

    def _pieces(self, segment: Segment, candidates: list[Candidate]) -> Iterator[Candidate]:
        if is_number(segment.layers):
            yield from (Candidate(span.moved(segment.start, segment.end), rank) for span, rank in candidates)
            return
        part = self.part(segment)
        if not part.decoded.passes and not part.view.passes:
            yield from candidates
            return
        in_view = []
        for span, rank in candidates:
            start, end = part.to_view(span.start, span.end)
            if start < end:
                in_view.append(Candidate(span.moved(start, end), rank))
            elif (
                rank == Rank.POLICY or part.view.has_gutter
            ):  # In what the view drops: a tag, or grep's path.
                yield Candidate(span.moved(*part.from_decoded(*part.to_decoded(span.start, span.end))), rank)
        for span, rank in whole_characters(part.view.text, in_view):
            for piece in part.view.to_pieces(span.start, span.end):
                yield Candidate(span.moved(*part.from_decoded(*piece)), rank)


def search_all(finder: Finder, texts: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """`finder`'s places in many `texts`, in one search: a text's index, start and end."""
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
    for start, end in finder.places("\0".join(texts)):
        index = bisect_right(starts, start) - 1
        if end < starts[index + 1]:
            yield index, start - starts[index], end - starts[index]


def _start(segment: Segment) -> int:
    return segment.start


def _holding(segments: Sequence[Segment], offset: int) -> Segment | None:
    index = bisect_right(segments, offset, key=_start) - 1
    return segments[index] if index >= 0 and offset < segments[index].end else None
