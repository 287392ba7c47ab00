"""A document as the detectors see it, and the way from what they find back to where a mask may go.

There are three coordinates. A segment is *written* in the document, *decoded* by its format's layers, and
then *viewed*, which undoes what only hides a value. `Part` converts between the first and the last.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, count, filterfalse
from operator import attrgetter
from typing import NamedTuple

from pii_worker.detect.merge import Candidate, Rank, merge, whole_characters
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import decoded, is_number
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import MAY_BE_DECODED, View, make_view

_start, _end = attrgetter("start"), attrgetter("end")


class Part(NamedTuple):
    """A segment or a passage. `view` is of `decoded.text`, which is of the segment as written."""

    segment: Segment
    decoded: View
    view: View

    @classmethod
    def of(cls, text: str) -> "Part":
        """A `text` that was put together to be read, and stands in no document."""
        return cls(Segment(0, len(text)), View(text), View(text))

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
    """A `document` with the views of its parts, each made once.

    Nearly every cell of a table is *plain*: it is its own view. None is made for it unless it must be read.
    """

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
    def contents(self) -> Sequence[Segment]:
        """All of the document's content, once and in order: its passages, and the segments outside them."""
        contents: list[Segment] = []
        segments, done = self.document.segments, 0
        for passage in self.document.passages:
            first = bisect_left(segments, passage.start, key=_start)
            contents += (*segments[done:first], passage)
            done = max(first, bisect_right(self._ends, passage.end))
        return [*contents, *segments[done:]]

    @cached_property
    def parts(self) -> list[Part]:
        """The `contents`, with their views."""
        return list(map(self.part, self.contents))

    def texts(self, segments: Sequence[Segment]) -> list[str]:
        """The text of each one's view."""
        text, odd = self.document.text, self._odd
        return [
            self.part(one).view.text if one.start in odd else text[one.start : one.end] for one in segments
        ]

    def earlier_views(self, segments: Sequence[Segment]) -> Iterator[tuple[int, View]]:
        """The views of `segments` that were decoded less far, each with its segment's index."""
        for index in (
            compress(count(), map(self._odd.__contains__, map(_start, segments))) if self._odd else ()
        ):
            yield from ((index, view) for view in self.part(segments[index]).view.earlier)

    @cached_property
    def _odd(self) -> set[int]:
        """The starts of the passages, and of the segments that may not be plain."""
        text, segments = self.document.text, self.document.segments
        written = [text[one.start : one.end] for one in segments]
        whole, odd = "\0".join(written), set(map(_start, self.document.passages))
        if MAY_BE_DECODED.search(whole):
            odd.update(map(_start, compress(segments, map(MAY_BE_DECODED.search, written))))
            whole = "\0".join(filterfalse(MAY_BE_DECODED.search, written))
        all_layers = list(map(attrgetter("layers"), segments))
        by_identity = dict(zip(map(id, all_layers), all_layers, strict=True))  # Quicker than to hash each.
        for syntax in set(chain.from_iterable(by_identity.values())):
            if any(syntax.escapes(whole)):
                odd.update(
                    one.start for one, its in zip(segments, written, strict=True) if any(syntax.escapes(its))
                )
        return odd

    @cached_property
    def _content_starts(self) -> list[int]:
        return list(map(_start, self.contents))

    @cached_property
    def _ends(self) -> list[int]:
        return list(map(_end, self.document.segments))

    def content_at(self, offset: int) -> int | None:
        """The index of the one of `contents` that holds `offset`."""
        index = bisect_right(self._content_starts, offset) - 1
        return index if index >= 0 and offset < self.contents[index].end else None

    def value(self, start: int, end: int) -> str:
        """The document's `[start:end]` as the view gives it."""
        index = self.content_at(start)
        if index is None:
            return ""
        segment = self.contents[index]
        end = min(end, segment.end)
        if segment.start not in self._odd:
            return self.document.text[start:end]
        part = self.part(segment)
        start, end = part.to_view(start, end)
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
        for part, view, start, end in self.occurrences(finder):
            if view is part.view:
                yield part.to_document(start, end)

    def occurrences(
        self, finder: Finder, fold: Callable[[str], str] = str, without: Iterable[Range] = ()
    ) -> Iterator[tuple[Part, View, int, int]]:
        """The places of `finder`'s values in every view of each part, its earlier ones too.

        Args:
            fold: Changes a text before it is searched, and moves no character.
            without: The parts that have exactly one of these ranges are not searched.
        """
        earlier = list(self.earlier_views(self.contents))
        texts = [*self.texts(self.contents), *(view.text for _, view in earlier)]
        for start, end in without:
            index = self.content_at(start)
            if index is not None and self.contents[index][:2] == (start, end):
                texts[index] = ""
        for at, start, end in search_all(finder, texts, fold):
            index, view = earlier[at - len(self.contents)] if at >= len(self.contents) else (at, None)
            part = self.part(self.contents[index])
            yield part, view or part.view, start, end

    def by_segment(self, candidates: Iterable[Candidate]) -> Iterator[tuple[Segment, Candidate]]:
        """`candidates`, cut down to the segments. A name takes only what lies within it or its quotes."""
        segments, ends = self.document.segments, self._ends
        for candidate in candidates:
            span, rank = candidate
            index = bisect_right(ends, span.start)
            if index < len(ends) and segments[index].start <= span.start < span.end <= ends[index]:
                yield segments[index], candidate
                continue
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
        inside: dict[tuple[object, ...], tuple[Segment, list[Candidate]]] = {}
        for segment, candidate in self.by_segment(self._around_gutters(candidates)):
            if candidate.span.source != "repeat" or not self._is_decimals(segment, candidate.span.start):
                inside.setdefault(segment[:2], (segment, []))[1].append(candidate)
        pieces: list[Candidate] = []
        for segment, its in inside.values():
            is_plain = segment.start not in self._odd and not is_number(segment.layers)
            pieces += its if is_plain else self._pieces(segment, merge(its))
        text = self.document.text
        return merge(pieces) if text.isascii() else merge(whole_characters(text, merge(pieces)))

    def _around_gutters(self, candidates: Iterable[Candidate]) -> Iterable[Candidate]:
        """Only a whole passage shows where its gutter is, so spans are cut before they go to segments."""
        guttered = [part for part in map(self.part, self.document.passages) if part.view.has_gutter]
        passages = [part.segment for part in guttered]
        if not passages:
            return candidates
        holders = ((_holding(passages, one.span.start), one) for one in candidates)
        return (
            piece
            for passage, one in holders
            for piece in (self._pieces(passage, [one]) if passage else [one])
        )

    def _is_decimals(self, segment: Segment, start: int) -> bool:
        return is_number(segment.layers) and self.document.text[segment.start : start] not in ("", "-")

    def _pieces(self, segment: Segment, candidates: list[Candidate]) -> Iterator[Candidate]:
        if is_number(segment.layers):
            yield from (Candidate(span.moved(segment.start, segment.end), rank) for span, rank in candidates)
            return
        # Plain prose between tables needs no view of its own, since its passage has one.
        passage = None if segment.layers else _holding(self.document.passages, segment.start)
        is_prose = passage is not None and not passage.layers and segment.column is None
        part = self.part(passage if passage and is_prose and segment.end <= passage.end else segment)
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


def search_all(
    finder: Finder, texts: Sequence[str], fold: Callable[[str], str] = str
) -> Iterator[tuple[int, int, int]]:
    """`finder`'s places in many `texts`, in one search: a text's index, start and end."""
    starts = list(accumulate([len(text) + 1 for text in texts], initial=0))
    for start, end in finder.places(fold("\0".join(texts))):
        index = bisect_right(starts, start) - 1
        if end < starts[index + 1]:
            yield index, start - starts[index], end - starts[index]


def _holding(segments: Sequence[Segment], offset: int) -> Segment | None:
    index = bisect_right(segments, offset, key=_start) - 1
    return segments[index] if index >= 0 and offset < segments[index].end else None
