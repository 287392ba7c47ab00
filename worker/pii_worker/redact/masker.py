"""Replacing spans by placeholders. `Masker` keeps what one request, or one stream, has learnt so far."""

from collections.abc import Callable, Collection, Sequence

from pii_manifests import KINDS
from pii_worker.detect.repeats import is_distinctive
from pii_worker.errors import InputError
from pii_worker.redact import placeholders, ranges
from pii_worker.redact.edits import Edit, apply_edits, combine, replaced_ranges
from pii_worker.redact.known import KnownValues
from pii_worker.redact.placeholders import REVERSIBLE, Shown, Style, check_options
from pii_worker.redact.vault import Vault
from pii_worker.text.spans import Span, Text
from pii_worker.text.view import make_view

Detect = Callable[[Sequence[Text]], Sequence[Sequence[Span]]]

# Both bound the cost of `settle`: in a long text, a model would go on finding something new.
_MOST_REREADS = 4
_LONGEST_REREAD = 1 << 15


class Masker:
    """Call `locate`, then `replace` for each of its texts, then `settle`; and so for each batch.

    With `memory`, a number of characters, no entries are kept and old values are forgotten.
    """

    def __init__(
        self,
        style: Style,
        key: str | bytes | None = None,
        *,
        kinds: Collection[str] = (),
        memory: int | None = None,
    ) -> None:
        check_options(style, key)
        self.entries: dict[str, str] = {}
        self._style, self._key, self._keeps_entries = style, key, memory is None
        # `<JOHN_DOE>` is no placeholder, and must not escape masking by looking like one.
        self._kinds = {*KINDS, *kinds, "redacted"}
        self._known = KnownValues(memory)
        self._placeholder_of: dict[str, str] = {}
        self._last_number: dict[str, int] = {}
        self._shown: set[str] = set()
        self._issued: set[str] = set()

    def adopt(self, vault: Vault) -> None:
        """Take on the entries of `vault`."""
        for placeholder, value in vault.items():
            if placeholder not in self.entries and (parsed := placeholders.parse(placeholder)):
                kind, number = parsed
                self.entries[placeholder] = value
                self._placeholder_of.setdefault(value, placeholder)
                self._last_number[kind] = max(number, self._last_number.get(kind, 0))
                self._kinds.add(kind)
                self._learn(value, kind, always=True)

    def start_turn(self) -> None:
        """From here on, the input may rightly quote the placeholders issued so far."""
        self._issued.clear()

    def locate(self, texts: Sequence[Text], found: Sequence[Sequence[Span]]) -> list[list[Span]]:
        """What to replace in each text: what was found and what recurs, less the placeholders it shows."""
        self._known.forget_oldest()
        shown = [self._note_placeholders(text.text) for text in texts]
        located = self._locate(texts, found, shown)
        for spans, places in zip(located, shown, strict=True):
            # A stream can show a number only after we have used it. Masked in turn, it restores as it stood.
            if taken := [Span(p.start, p.end, p.kind) for p in places if p.placeholder in self._issued]:
                spans[:] = ranges.unite(spans, taken)
        return located

    def replace(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        numbers = ranges.number_starts(text) if spans else ()
        return [
            Edit(
                span.start,
                span.end,
                span.label,
                span.score,
                span.source,
                self._placeholder(span.label, ranges.value_of(text, span)),
                span.start in numbers,
            )
            for span in spans
        ]

    def settle(self, texts: Sequence[Text], edits: Sequence[list[Edit]], detect: Detect) -> list[list[Edit]]:
        """`edits`, and those that redacting the result would make: a model reads masked text differently."""
        edits = list(edits)
        changed = [index for index, its in enumerate(edits) if its]
        for _ in range(_MOST_REREADS):
            changed = [index for index in changed if _is_worth_rereading(texts[index].text, edits[index])]
            if not changed:
                break
            masked = [
                Text(apply_edits(text.text, its), text.context, text.format) if its else text
                for text, its in zip(texts, edits, strict=True)
            ]
            found: list[Sequence[Span]] = [()] * len(texts)
            for index, spans in zip(changed, detect([masked[index] for index in changed]), strict=True):
                found[index] = ranges.outside(masked[index], spans, replaced_ranges(edits[index]))
            if not any(found):
                break
            located = self._locate(masked, found, [self._note_placeholders(text.text) for text in masked])
            changed = []
            for index, text in enumerate(masked):
                if spans := ranges.outside(text, located[index], replaced_ranges(edits[index])):
                    edits[index] = combine(edits[index], self.replace(text, spans))
                    changed.append(index)
        return edits

    def _locate(
        self, texts: Sequence[Text], found: Sequence[Sequence[Span]], shown: Sequence[list[Shown]]
    ) -> list[list[Span]]:
        self._kinds.update(span.label for spans in found for span in spans)
        kept = [[(place.start, place.end) for place in places if self._is_ours(place)] for places in shown]
        located = [ranges.outside(*each) for each in zip(texts, found, kept, strict=True)]
        for text, spans in zip(texts, located, strict=True):
            if self._style == "mask":
                spans[:] = [span for span in spans if not _is_starred(ranges.value_of(text, span))]
            for span in spans:
                self._learn(ranges.value_of(text, span), span.label, always=self._style in REVERSIBLE)
        for index, recurring in self._recurrences(texts, located).items():
            recurring = ranges.outside(
                texts[index], ranges.fit_recurrences(texts[index], recurring), kept[index]
            )
            located[index] = ranges.unite(located[index], recurring)
        return located

    def _is_ours(self, place: Shown) -> bool:
        # A kind may itself end in a number, as in `<LEVEL_2>`.
        return place.kind in self._kinds or place.placeholder[1:-1].lower() in self._kinds

    def _note_placeholders(self, text: str) -> list[Shown]:
        shown = list(placeholders.shown_in(text))
        if self._style == "numbered":
            self._shown.update(place.placeholder for place in shown)
        return shown

    def _learn(self, value: str, kind: str, *, always: bool) -> None:
        value = make_view(Text(value)).text
        # One character, such as a Chinese surname, would match all over a text and hide nothing.
        if len(value.strip()) > 1 and (always or is_distinctive(value, kind)):
            self._known.add(value, kind)

    def _recurrences(self, texts: Sequence[Text], located: Sequence[list[Span]]) -> dict[int, list[Span]]:
        if not self._known:
            return {}
        # A value glued to a span becomes a whole word once the span is replaced, so look at that text too.
        glued = [index for index, text in enumerate(texts) if ranges.touches_word(text.text, located[index])]
        owners = [*range(len(texts)), *glued]
        views = [make_view(text) for text in texts]
        views += [make_view(ranges.blanked(texts[index], located[index])) for index in glued]
        recurring: dict[int, list[Span]] = {}
        for number, start, end, kind in self._known.find([view.text for view in views]):
            span = Span(*views[number].to_original(start, end), kind, 1.0, "repeat")
            recurring.setdefault(owners[number], []).append(span)
        return recurring

    def _placeholder(self, kind: str, value: str) -> str:
        if self._style not in REVERSIBLE:
            return placeholders.irreversible(self._style, kind, value)
        if self._key is not None:
            placeholder = placeholders.hashed(kind, value, self._key)
        else:
            placeholder = self._placeholder_of.get(value) or self._issue(kind, value)
        if self._keeps_entries and self.entries.setdefault(placeholder, value) != value:
            raise InputError("`vault` holds another value under a hash that this text needs; use a new vault")
        return placeholder

    def _issue(self, kind: str, value: str) -> str:
        """Numbers only rise: one skipped in an earlier turn may still stand in the conversation."""
        number = self._last_number.get(kind, 0)
        while True:
            number = number % placeholders.MAX_NUMBER + 1
            placeholder = placeholders.numbered(kind, number)
            if placeholder not in self._shown and placeholder not in self.entries:
                break
        self._last_number[kind] = number
        self._placeholder_of[value] = placeholder
        self._issued.add(placeholder)
        return placeholder


def _is_starred(value: str) -> bool:
    return "*" in value and not any(map(str.isalnum, value))


def _is_worth_rereading(text: str, edits: Sequence[Edit]) -> bool:
    return len(text) <= _LONGEST_REREAD and sum(edit.end - edit.start for edit in edits) < len(text.strip())
