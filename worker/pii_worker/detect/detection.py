"""What passes from one stage of detection to the next."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.views import Part, Viewed
from pii_worker.formats.document import Document, Segment
from pii_worker.text.spans import Ranges, Span

Column = dict[str, list[Segment]]
"""The cells that hold each distinct value of a column."""


class Guesses(NamedTuple):
    """The model's `spans` in the `text` that it read, which is a lead-in followed by a view of `part`.

    Attributes:
        lead_in: How many characters stand before the view.
        is_viewed: False if the model read the part's decoded text as it stands.
        has_guard_contract: The model's makers snap its addresses and split its URLs.
    """

    text: str
    spans: Sequence[Span]
    part: Part
    lead_in: int = 0
    is_viewed: bool = True
    has_guard_contract: bool = False

    def in_document(self, spans: Iterable[Span]) -> Iterator[Candidate]:
        """Those of `spans` of `text` that lie past the lead-in, at their places in the document."""
        move = self.part.to_document if self.is_viewed else self.part.from_decoded
        for span in spans:
            if span.end > self.lead_in:
                place = move(max(span.start - self.lead_in, 0), span.end - self.lead_in)
                yield Candidate(span.moved(*place), Rank.INFERRED)


class Detection(NamedTuple):
    """What has been found in a document so far.

    Attributes:
        candidates: In the document's offsets. Once merged, they are sorted, disjoint and within its segments.
        guesses: The model's spans, until `suppress` has made candidates of those that it keeps.
        undecided: The columns that may yet prove to be of one kind.
        allowed: What the policy allows. The name in an allowed address is allowed with it.
        spared: The names of public figures that were left alone.
    """

    viewed: Viewed
    candidates: Sequence[Candidate]
    guesses: Sequence[Guesses] = ()
    undecided: Sequence[Column] = ()
    allowed: Ranges = Ranges()
    spared: Ranges = Ranges()
    tokens: int = 0
    sensitivity: float | None = None

    @property
    def document(self) -> Document:
        return self.viewed.document

    @property
    def spans(self) -> list[Span]:
        return [span for span, _ in self.candidates]

    def with_more(self, candidates: Iterable[Candidate]) -> "Detection":
        """This detection with those of `candidates` that the policy does not allow."""
        more = [one for one in candidates if not self.allowed.covers(one.span.start, one.span.end)]
        return self._replace(candidates=[*self.candidates, *more]) if more else self

    def merged(self) -> "Detection":
        """The last stage: overlapping spans are united, and cut to where a mask may go."""
        return self._replace(candidates=self.viewed.placed(self.candidates))
