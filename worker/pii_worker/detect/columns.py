"""Judging the columns of a document as wholes, and choosing which cells the model must read.

A column is a set of segments that a format grouped: a table's column, or one key in a list of records.

1. **By name.** If the policy's `fields` lists its header, or the header announces a kind and the values fit,
   every value is reported whole, and nothing more is read.
2. **By sample.** The model reads a few cells of a long column, each after its header. If nearly all are one
   kind, so is the rest. If none holds anything, numbers and codes like the sampled ones are left to the
   rules, and short texts are skimmed in bundles; a cell that looks suspect there is then read alone.
3. **By vote.** Once everything is read, a column in which most values are one kind is that kind throughout.

A header costs the model more than the cell under it, so steps 1 and 2 are what keeps a table as fast as
prose.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.detect.reading import Findings, Reader, Request
from pii_worker.detect.views import Part, Viewed
from pii_worker.formats import field_names
from pii_worker.formats.document import Segment
from pii_worker.monitor import Monitor
from pii_worker.rules import fields, spelt
from pii_worker.text.spans import Span

_SAMPLE = 8
_JUDGED_BY_NAME = 50
_LONGEST_CELL = 100
_LONGEST_SKIMMED = 40
_BUNDLE_CELLS = 16
_CLUE_REACH = 200
_FEWEST_VOTES = 3
_WHOLE_CELL = 0.7

_CODE = re.compile(r"[\W\d_]+(?:[A-Za-z]{1,3}[\W\d_]*)?|[!-~]*\d[!-~]*")
_FULL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_]*(?:[ ,.'-]+[^\W\d_]+){1,3}|[^\W\x00-\x7f]{2,5}")
_SHAPE = re.compile(r"[^\W_]+")
_NO_PERSON = re.compile(r"[_;:=(){}<>/\\\d]|^[a-z][A-Za-z.-]*$|^[A-Za-z]+-[A-Za-z-]+$")

Column = dict[str, list[Part]]
"""The cells that hold each distinct value."""


class Columns:
    """The columns of one document.

    Attributes:
        found: The values that were reported without being read.
        to_read: The segments that must still be read, each with its request.
    """

    def __init__(self, viewed: Viewed, reader: Reader, monitor: Monitor) -> None:
        self.found: list[Candidate] = []
        self.to_read: list[tuple[Part, Request]] = []
        self._viewed, self._reader, self._policy, self._monitor = viewed, reader, reader.policy, monitor
        self._undecided: list[Column] = []
        columns: dict[Hashable, Column] = {}
        for segment in viewed.document.segments:
            if segment.column is not None and segment.role == "value":
                part = viewed.part(segment)
                name = segment.column, fields.fields_for(segment.keys), self._forced_kind(segment)
                columns.setdefault(name, {}).setdefault(part.view.text.strip(), []).append(part)
            elif segment.role != "value":
                self._plan_name(viewed.part(segment))
            elif segment.keys or not viewed.in_passage(segment):
                part = viewed.part(segment)
                self._plan({part.view.text.strip(): [part]})
        for column in columns.values():
            self._plan(column)

    def vote(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """The other values of each column in which most are one kind, going by `candidates`."""
        if not self._undecided:
            return
        kind_at: dict[int, Span] = {}
        for segment, (span, _) in self._viewed.by_segment(merge(candidates)):
            if span.end - span.start >= _WHOLE_CELL * (segment.end - segment.start):
                kind_at[segment.start] = span
        for column in self._undecided:
            votes = [_first(kind_at, parts) for parts in column.values()]
            if winner := _winner(votes, more_than=0.5):
                yield from _whole(column, winner, Rank.INFERRED)

    def _forced_kind(self, segment: Segment) -> str | None:
        return self._policy.field_kind(segment.keys) if self._policy.has_fields else None

    def _plan_name(self, part: Part) -> None:
        """A header or a key may be data after all."""
        may_be_person = could_name_a_person(part.view.text)
        if not self._viewed.in_passage(part.segment) or (may_be_person and " " in part.view.text):
            self.to_read.append((part, Request(part.decoded.text, None, may_be_person)))

    def _plan(self, column: Column) -> None:
        self._monitor.check()
        segment = next(iter(column.values()))[0].segment
        if kind := self._forced_kind(segment):
            self.found += _whole(column, Span(0, 0, kind), Rank.POLICY)
            return
        if not self._policy.uses_rules:
            self._read(column, by_model=True)
            return
        if self._is_seed_phrase(column, segment):
            self.found += _whole(column, Span(0, 0, "common_secret", fields.SCORE), Rank.RULE)
            return
        column = self._judge_by_name(column, segment.keys)
        cells = {value: parts for value, parts in column.items() if _is_short_value(value)}
        self._read({value: parts for value, parts in column.items() if value not in cells}, by_model=True)
        if fields.is_about_things(segment.keys):
            codes = {value: cells.pop(value) for value in list(cells) if _CODE.fullmatch(value)}
            self._read(codes, by_model=False)
        elif len(cells) >= _FEWEST_VOTES:
            self._undecided.append(cells)
        is_doubtful = field_names.topic(fields.context_for(segment.keys) or "") == "maybe"
        in_passage = self._viewed.in_passage(segment)
        if len(cells) > _SAMPLE and self._policy.uses_model and (is_doubtful or not in_passage):
            self._judge_by_sample(cells)
            return
        self._read(cells, by_model=True)
        if is_doubtful and in_passage and segment.column:
            # Among tags and brackets the model overlooks names that it sees after a plain "name:".
            names = [part for value, parts in cells.items() if _FULL_NAME.fullmatch(value) for part in parts]
            self.to_read += [(part, _request(part, by_model=True)) for part in names]

    def _is_seed_phrase(self, column: Column, first: Segment) -> bool:
        """A wallet's recovery words are harmless one by one, so no rule would flag a single cell."""
        before = self._viewed.document.text[max(0, first.start - _CLUE_REACH) : first.start]
        return spelt.is_seed_column([value for value, parts in column.items() for _ in parts], before)

    def _judge_by_name(self, column: Column, keys: tuple[str, ...]) -> Column:
        """Returns what is left to read."""
        for field in fields.fields_for(keys):
            like = Span(0, 0, field.kind, fields.SCORE)
            if not self._policy.is_wanted(like):
                continue
            values = [value for value in column if not fields.is_blank(value)]
            tried = values[:_JUDGED_BY_NAME]
            if 3 * sum(map(field.may_hold, tried)) < len(tried):
                values = list(filter(field.may_hold, values))
            self.found += _whole({value: column[value] for value in values}, like, Rank.RULE)
            reported = set(values)
            column = {value: parts for value, parts in column.items() if value not in reported}
        return column

    def _judge_by_sample(self, cells: Column) -> None:
        values = list(cells)
        spread = [values[index * len(values) // _SAMPLE] for index in range(_SAMPLE)]
        by_shape = {_shape(value): value for value in reversed([*spread, *values])}
        sample = list(dict.fromkeys([*spread, *list(by_shape.values())[: 2 * _SAMPLE]]))
        findings = self._reader.read(
            [_request(cells[value][0], by_model=True) for value in sample], self._monitor
        )
        spans = [self._wanted(found) for found in findings]
        votes = [_covering(its, cells[value][0]) for value, its in zip(spread, spans, strict=False)]
        if winner := _winner(votes, more_than=0.7):
            self.found += _whole(cells, winner, Rank.INFERRED)
            self._read(cells, by_model=False)  # A rule knows the kind of an unusual value better.
            return
        suspect = set(values) if any(span.source == "model" for its in spans for span in its) else set()
        if not suspect and not self._viewed.in_passage(cells[values[0]][0].segment):
            sampled = set(map(_shape, sample))
            unseen = [value for value in values if not (_CODE.fullmatch(value) and _shape(value) in sampled)]
            suspect = {value for value in unseen if len(value) > _LONGEST_SKIMMED}
            suspect |= self._skim([value for value in unseen if value not in suspect], cells[values[0]][0])
        for value, parts in cells.items():
            self._read({value: parts}, by_model=value in suspect)

    def _skim(self, values: Sequence[str], like: Part) -> set[str]:
        """Those of `values` in which the model sees anything at all when it reads them as a list."""
        bundles = [values[start : start + _BUNDLE_CELLS] for start in range(0, len(values), _BUNDLE_CELLS)]
        context = fields.context_for(like.segment.keys)
        findings = self._reader.read(
            [Request("\n".join(bundle), context) for bundle in bundles], self._monitor
        )
        suspect = set()
        for bundle, found in zip(bundles, findings, strict=True):
            for value, end in zip(bundle, accumulate(len(value) + 1 for value in bundle), strict=True):
                if any(span.start < end and end - len(value) <= span.end for span, _ in found.candidates):
                    suspect.add(value)
        return suspect

    def _wanted(self, findings: Findings) -> list[Span]:
        return [
            span for span, _ in merge(one for one in findings.candidates if self._policy.is_wanted(one.span))
        ]

    def _read(self, column: Column, *, by_model: bool) -> None:
        for value, parts in column.items():
            for part in parts:
                if not self._viewed.in_passage(part.segment):
                    self.to_read.append(
                        (part, _request(part, by_model=by_model and any(map(str.isalnum, value))))
                    )
                elif part.segment.column and part.segment.keys and _needs_its_key(value):
                    self.to_read.append((part, _request(part, by_model=False)))


def could_name_a_person(name: str) -> bool:
    """Whether a header or a key is worth the model's opinion. `user_id` and "Last name" are not."""
    return len(name) > 1 and not _NO_PERSON.search(name) and field_names.topic(name) is None


def _is_short_value(value: str) -> bool:
    return len(value) <= _LONGEST_CELL and not fields.is_blank(value)


def _needs_its_key(value: str) -> bool:
    """Rules take a number for an ID only after a clue, and in a passage the key may be far away."""
    return 6 <= len(value) <= _LONGEST_SKIMMED and any(map(str.isdigit, value))


def _request(part: Part, *, by_model: bool) -> Request:
    return Request(part.decoded.text, fields.context_for(part.segment.keys), by_model)


def _shape(value: str) -> str:
    """The same for `AB-1234` and `XY-9876`."""

    def run(match: re.Match[str]) -> str:
        return "a" if match[0].isalpha() else f"{match[0].isdigit():d}{min(len(match[0]) // 3, 6)}"

    return _SHAPE.sub(run, value)


def _first(kind_at: dict[int, Span], parts: Sequence[Part]) -> Span | None:
    return next((kind_at[part.segment.start] for part in parts if part.segment.start in kind_at), None)


def _covering(spans: Sequence[Span], part: Part) -> Span | None:
    return next(
        (span for span in spans if span.end - span.start >= _WHOLE_CELL * len(part.decoded.text)), None
    )


def _winner(votes: Sequence[Span | None], *, more_than: float) -> Span | None:
    """A span of the kind that over `more_than` of the votes are for, with their lowest score."""
    for kind, count in Counter(span.label for span in votes if span).most_common(1):
        if count > more_than * len(votes):
            return Span(
                0, 0, kind, min(span.score for span in votes if span and span.label == kind), "repeat"
            )
    return None


def _whole(column: Column, like: Span, rank: Rank) -> Iterator[Candidate]:
    for value, parts in column.items():
        for part in parts if value else ():
            start = part.view.text.index(value)
            yield Candidate(like.moved(*part.to_document(start, start + len(value))), rank)
