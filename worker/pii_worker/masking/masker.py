"""The one masker, behind the worker, Python, files and Spark.

`Masker.mask` turns detections into edits, in three steps:

1. **Locate.** Add the recurrences of every value known so far, from the vault or from any document. Leave out
   what the policy allows, and the placeholders that the text already shows.
2. **Replace.** Give each value its placeholder, written as its segment needs.
3. **Read again.** A model reads a sentence differently once part of it is a placeholder. So the short parts
   that changed are detected again, a few times at most, and redacting the result then changes nothing.

A masker remembers its values and placeholders, so the windows of a long file are just further calls.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

from pii_manifests import KINDS
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.pipeline import Detection, Ranges
from pii_worker.detect.repeats import KnownValues, is_distinctive
from pii_worker.detect.views import Viewed
from pii_worker.formats.document import Document
from pii_worker.formats.syntax import encoded, replaced, stored
from pii_worker.masking import fitting, placeholders, rereading
from pii_worker.masking.edits import Edit, Edited
from pii_worker.masking.naming import Names
from pii_worker.masking.placeholders import REVERSIBLE, Shown, Style, check_options
from pii_worker.masking.unique_keys import UniqueKeys
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import make_view

Detect = Callable[[Sequence[Document]], Sequence[Detection]]

_FORESEEN_CHARACTERS = 1 << 20
# The rules find these wherever they stand, so they need not be remembered for earlier rows.
_SELF_EVIDENT = frozenset({"email", "ip_address"})


class Masker:
    """Masks the documents of one request, or of one run over files.

    Args:
        style: How placeholders look.
        key: The secret for the style "hash".
        kinds: The detector's kinds. Their placeholders are left alone where a text shows them.
        allows: Says whether the policy allows a value, which is then not masked even if the vault holds it.
        memory: Keep no vault, and remember only about this many characters of the latest values.
    """

    def __init__(
        self,
        style: Style,
        key: str | bytes | None = None,
        *,
        kinds: Collection[str] = (),
        allows: Callable[[str], bool] | None = None,
        memory: int | None = None,
    ) -> None:
        check_options(style, key)
        self._style, self._allows = style, allows
        self._names = Names(style, key, keeps_entries=memory is None)
        # `<JOHN_DOE>` is no placeholder, and must not escape masking by looking like one.
        self._kinds = {*KINDS, *kinds, "redacted"}
        self._known = KnownValues(memory)
        self._foreseen = KnownValues(_FORESEEN_CHARACTERS)
        self._keys = UniqueKeys()

    @property
    def entries(self) -> dict[str, str]:
        """Placeholder to value, for all that was adopted or masked."""
        return self._names.entries

    def adopt(self, vault: Mapping[str, str]) -> None:
        """Take on the entries of `vault`."""
        for placeholder, value in vault.items():
            if placeholder not in self.entries and (parsed := placeholders.parse(placeholder)):
                self._names.adopt(placeholder, *parsed, value)
                kind = placeholders.plain_kind(parsed[0])
                self._kinds.add(kind)
                self._learn(self._known, value, kind, always=True)

    def start_turn(self) -> None:
        """From here on, the input may rightly quote the placeholders issued so far."""
        self._names.issued.clear()

    def foresee(self, detection: Detection) -> bool:
        """Learn the values of a later window, to mask them in earlier ones.

        False if some had to be dropped.
        """
        for value, kind in fitting.whole_values(detection.document, self._outside_placeholders(detection)):
            if kind not in _SELF_EVIDENT:
                self._learn(self._foreseen, value, kind, always=False)
        return not self._foreseen.forget_oldest()

    def mask(
        self, detections: Sequence[Detection], detect: Detect | None = None, window: Range | None = None
    ) -> list[list[Edit]]:
        """The edits for each of `detections`, sorted and disjoint.

        Args:
            detections: A value that is found in one is masked in all.
            detect: Reads the changed parts again. Without it, that step is left out.
            window: Edit only the spans that reach into this range, and nothing before it.
        """
        self._known.forget_oldest()
        documents = [detection.document for detection in detections]
        windows = [window or (0, len(document.text)) for document in documents]
        located = [
            fitting.united(spans, self._numbers_in_use(document))
            for document, spans in zip(documents, self._locate(detections), strict=True)
        ]
        edits = [
            self._replace(document, fitting.within(spans, its_window))
            for document, spans, its_window in zip(documents, located, windows, strict=True)
        ]
        if detect is not None:
            self._read_again(detections, edits, windows, detect)
        if self._style in REVERSIBLE:
            return edits
        return [
            self._keys.numbered(document, its, start)
            for document, its, (start, _) in zip(documents, edits, windows, strict=True)
        ]

    def _locate(self, detections: Sequence[Detection]) -> list[list[Span]]:
        self._kinds.update(span.label for detection in detections for span in detection.spans)
        found = [self._outside_placeholders(detection) for detection in detections]
        for detection, spans in zip(detections, found, strict=True):
            for value, kind in fitting.whole_values(detection.document, spans):
                self._learn(self._known, value, kind, always=self._style in REVERSIBLE)
        return [
            fitting.united(spans, self._recurrences(detection, spans))
            for detection, spans in zip(detections, found, strict=True)
        ]

    def _outside_placeholders(self, detection: Detection) -> list[Span]:
        spans = fitting.outside(
            detection.document, detection.spans, self._our_placeholders(detection.document)
        )
        if self._style == "mask":
            return [
                span for span in spans if not fitting.is_starred(fitting.value_of(detection.document, span))
            ]
        return spans

    def _our_placeholders(self, document: Document) -> list[Range]:
        shown = list(placeholders.shown_in(document.text))
        for place in shown:
            self._names.reserve(place.placeholder)
        return [(place.start, place.end) for place in shown if self._is_ours(place)]

    def _is_ours(self, place: Shown) -> bool:
        # A kind may itself end in a number, as in `<LEVEL_2>`.
        return (
            placeholders.plain_kind(place.kind) in self._kinds
            or place.placeholder[1:-1].lower() in self._kinds
        )

    def _numbers_in_use(self, document: Document) -> list[Span]:
        """A stream can show a number only after we have used it. Masked in turn, it restores as it stood."""
        shown = placeholders.shown_in(document.text) if self._names.issued else ()
        return [Span(one.start, one.end, one.kind) for one in shown if one.placeholder in self._names.issued]

    def _learn(self, known: KnownValues, value: str, kind: str, *, always: bool) -> None:
        viewed = make_view(value).text
        # A vault also holds the pieces of a value that markup cut, such as ".net".
        if kind in _SELF_EVIDENT and (len(viewed) < 6 or (kind == "email" and "@" not in viewed.strip("@"))):
            return
        if (always or is_distinctive(viewed, kind)) and not (self._allows and self._allows(viewed)):
            known.add(value, kind)

    def _recurrences(self, detection: Detection, spans: Sequence[Span]) -> list[Span]:
        if not self._known and not self._foreseen:
            return []
        document = detection.document
        searched = [detection.viewed]
        if fitting.touches_word(document.text, spans):
            # A value glued to a span becomes a whole word once the span is replaced.
            stars = [(span.start, span.end, "*" * (span.end - span.start)) for span in spans]
            searched.append(Viewed(document._replace(text=replaced(document.text, stars))))
        found = Ranges((span.start, span.end) for span in spans)
        recurring = [
            Candidate(span, Rank.INFERRED)
            for viewed in searched
            for known in (self._known, self._foreseen)
            for span in known.find(viewed)
            if not found.covers(span) and not detection.allowed.covers(span)
        ]
        if not recurring:
            return []
        placed = [span for span, _ in detection.viewed.placed(recurring)]
        return fitting.outside(document, placed, self._our_placeholders(document))

    def _replace(self, document: Document, spans: Sequence[Span]) -> list[Edit]:
        edits = []
        for span in spans:
            layers = fitting.layers_at(document, span)
            kind = placeholders.as_number(span.label) if layers and layers[-1].restores_number else span.label
            placeholder = self._names.placeholder(kind, stored(document.text[span.start : span.end], layers))
            edits.append(
                Edit(span.start, span.end, span.label, span.score, span.source, encoded(placeholder, layers))
            )
        return edits

    def _read_again(
        self,
        detections: Sequence[Detection],
        edits: list[list[Edit]],
        windows: Sequence[Range],
        detect: Detect,
    ) -> None:
        """Add to `edits` what is found in the masked documents."""
        latest = edits
        for _ in range(rereading.MOST_ROUNDS):
            changed = [rereading.changed_parts(*each) for each in zip(detections, edits, latest, strict=True)]
            if not any(changed):
                return
            masked = [
                Edited(detection.document, its) for detection, its in zip(detections, edits, strict=True)
            ]
            again = detect(
                [rereading.only(edited, parts) for edited, parts in zip(masked, changed, strict=True)]
            )
            whole = [
                Detection(
                    Viewed(edited.document),
                    fitting.outside(edited.document, second.spans, edited.placeholders),
                    first.allowed.moved(edited.moved),
                )
                for edited, first, second in zip(masked, detections, again, strict=True)
            ]
            if not any(detection.spans for detection in whole):
                return
            latest = []
            for edited, spans, (start, end), its in zip(
                masked, self._locate(whole), windows, edits, strict=True
            ):
                spans = fitting.within(
                    fitting.outside(edited.document, spans, edited.placeholders), (start, edited.moved(end))
                )
                latest.append([edited.in_original(edit) for edit in self._replace(edited.document, spans)])
                its[:] = sorted(its + latest[-1])
