"""From spans to edits: the one masker, behind the worker, Python, files and Spark.

It leaves alone the placeholders that a text already shows, and gives each value its own, written as its
segment needs. It remembers them, so the windows of a long file are just further calls.
"""

from collections.abc import Collection, Mapping, Sequence

from pii_manifests import KINDS
from pii_worker.formats.document import Document
from pii_worker.formats.syntax import encoded, stored
from pii_worker.masking import fitting, placeholders
from pii_worker.masking.edits import Edit, Edited
from pii_worker.masking.naming import Names
from pii_worker.masking.placeholders import REVERSIBLE, Shown, Style, check_options
from pii_worker.masking.unique_keys import UniqueKeys
from pii_worker.text.spans import Range, Span


class Masker:
    """Masks the documents of one request, or of one run over files.

    Args:
        style: How placeholders look.
        key: The secret for the style "hash".
        kinds: The detector's kinds. Their placeholders are left alone where a text shows them.
        keeps_entries: False if no vault is wanted.
    """

    def __init__(
        self,
        style: Style,
        key: str | bytes | None = None,
        *,
        kinds: Collection[str] = (),
        keeps_entries: bool = True,
    ) -> None:
        check_options(style, key)
        self._style = style
        self._names = Names(style, key, keeps_entries=keeps_entries)
        # `<JOHN_DOE>` is no placeholder, and must not escape masking by looking like one.
        self._kinds = {*KINDS, *kinds, "redacted"}
        self._keys = UniqueKeys()

    @property
    def entries(self) -> dict[str, str]:
        """Placeholder to value, for all that was adopted or masked."""
        return self._names.entries

    def adopt(self, vault: Mapping[str, str]) -> list[tuple[str, str]]:
        """Take on the entries of `vault`. Returns the values that are new, each with its kind."""
        adopted = []
        for placeholder, value in vault.items():
            if placeholder not in self.entries and (parsed := placeholders.parse(placeholder)):
                self._names.adopt(placeholder, *parsed, value)
                adopted.append((value, placeholders.plain_kind(parsed[0])))
        self._kinds.update(kind for _, kind in adopted)
        return adopted

    def start_turn(self) -> None:
        """From here on, the input may rightly quote the placeholders issued so far."""
        self._names.issued.clear()

    def edits(
        self, documents: Sequence[Document], spans: Sequence[Sequence[Span]], windows: Sequence[Range]
    ) -> list[list[Edit]]:
        """For each of `documents`, the edits for those of its sorted `spans` that reach into its window."""
        self._kinds.update(span.label for its in spans for span in its)
        # All are looked at first, so that no number is issued which a later one shows.
        located = [self._located(*each) for each in zip(documents, spans, strict=True)]
        return [self._edits(*each) for each in zip(documents, located, windows, strict=True)]

    def more_edits(self, edited: Edited, spans: Sequence[Span], window: Range) -> list[Edit]:
        """The further edits of a document for `spans` of its `edited` form, in the original's offsets."""
        located = edited.outside_edits(self._located(edited.document, spans))
        edits = self._edits(edited.document, located, (window[0], edited.moved(window[1])))
        return list(map(edited.in_original, edits))

    def with_unique_keys(self, document: Document, edits: list[Edit], window: Range) -> list[Edit]:
        """`edits`, with a number on each masked key that would else equal its neighbour."""
        return edits if self._style in REVERSIBLE else self._keys.numbered(document, edits, window[0])

    def _located(self, document: Document, spans: Sequence[Span]) -> list[Span]:
        shown = list(placeholders.shown_in(document.text))
        for place in shown:
            self._names.reserve(place.placeholder)
        # A stream can show a number only after we have used it. Masked in turn, it restores as it stood.
        in_use = [
            Span(one.start, one.end, one.kind) for one in shown if one.placeholder in self._names.issued
        ]
        ours = [
            (one.start, one.end)
            for one in shown
            if self._is_ours(one) or one.placeholder in self._names.issued
        ]
        spans = fitting.outside(document, spans, ours)
        if self._style == "mask":
            spans = [span for span in spans if not fitting.is_starred(fitting.value_of(document, span))]
        return sorted([*spans, *in_use], key=lambda span: span.start)

    def _is_ours(self, place: Shown) -> bool:
        # A kind may itself end in a number, as in `<LEVEL_2>`.
        return (
            placeholders.plain_kind(place.kind) in self._kinds
            or place.placeholder[1:-1].lower() in self._kinds
        )

    def _edits(self, document: Document, spans: Sequence[Span], window: Range) -> list[Edit]:
        return [self._edit(document, span) for span in fitting.within(spans, window)]

    def _edit(self, document: Document, span: Span) -> Edit:
        layers = fitting.layers_at(document, span)
        kind = placeholders.as_number(span.label) if layers and layers[-1].restores_number else span.label
        value = document.text[span.start : span.end]
        placeholder = self._names.placeholder(kind, stored(value, layers))
        return Edit(span.start, span.end, span.label, span.score, span.source, encoded(placeholder, layers))
