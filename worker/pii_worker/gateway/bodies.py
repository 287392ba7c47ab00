"""Masking request bodies, so that what was sent once is sent again byte for byte.

A provider caches a conversation by its bytes. So the masking of each field is kept, and used again whatever
has been learnt since: the provider has seen that text already. It is kept by field, since clients change a
message around its text, as when they move `cache_control`. It is kept by message too, which spares parsing.
"""

import re
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pii_worker.engine import Engine
from pii_worker.errors import InputError
from pii_worker.formats.chat import media
from pii_worker.formats.chat.outline import Field, Outline, outline
from pii_worker.formats.chat.request import read_field, throughout
from pii_worker.formats.document import Document
from pii_worker.formats.syntax import Replacement, replaced
from pii_worker.gateway.memory import Memory
from pii_worker.gateway.messages import messages_in
from pii_worker.gateway.sent import UNCHANGED, Placed, Sent, SentRecord, joined
from pii_worker.masking import Restorer, placeholders, urls
from pii_worker.masking.edits import Edit, replacements
from pii_worker.masking.quotations import Quotations, put_last
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Text

MediaRule = Literal["drop", "pass", "refuse"]

_WITHOUT_TEXT = re.compile(r'\s*\{\s*(?:"model"\s*:\s*"[\w./:-]*"\s*)?\}\s*')


class Masked(NamedTuple):
    """A `body` to send, the `restorer` for its reply, and `counts` of what was done to it, by kind."""

    body: bytes
    restorer: Restorer
    counts: Counter[str]


class BodyMasker:
    """Masks with `engine` and `memory`, and treats what cannot be read by `media_rule`. Thread-safe."""

    def __init__(self, engine: Engine, memory: Memory, media_rule: MediaRule) -> None:
        self._engine, self._memory, self._media_rule = engine, memory, media_rule
        self._sent = SentRecord()
        self._lock = threading.Lock()

    def mask(self, body: bytes, monitor: Monitor) -> Masked:
        """Raises `PiiError` unless all of `body` is masked, or needs no masking."""
        try:
            text = body.decode()
        except UnicodeError:
            raise InputError("the body is not JSON in UTF-8, so it cannot be checked") from None
        whole = joined(self._stretches(text, monitor)) if text else UNCHANGED
        used: dict[str, str] = {}
        put_last(used, whole.entries)
        with self._lock:
            restorer = self._memory.restorer(used)
        return Masked(replaced(text, whole.replacements).encode(), restorer, Counter(whole.kinds))

    def _stretches(self, text: str, monitor: Monitor) -> list[Placed]:
        old: list[Placed] = []
        blanks: list[Replacement] = []
        new_messages = []
        for start, end, under in messages_in(text):
            key = self._sent.key("message", under, text[start:end])
            if sent := self._sent.get(key):
                old.append((start, sent))
                blanks.append((start, end, "{}".ljust(end - start)))
            else:
                new_messages.append((start, end, key))
        new = self._new_stretches(_outline(replaced(text, blanks)), old, monitor)
        starts = [start for start, _ in new]
        for start, end, key in new_messages:
            self._sent.put(key, joined(new[bisect_left(starts, start) : bisect_left(starts, end)], start))
        return sorted(old + new, key=lambda placed: placed[0])

    def _new_stretches(self, found: Outline, old: Sequence[Placed], monitor: Monitor) -> list[Placed]:
        unread = media.media_in(found.unread)
        if unread and self._media_rule == "refuse":
            raise InputError(f"a part cannot be checked ({unread[0]}); leave it out, or see --media")
        drops = media.dropped(unread) if self._media_rule == "drop" else []
        fields = [(start, field) for start, field in found.fields if not _is_inside(start, drops)]
        by_model = {field: found.by_model.covers(start, start + 1) for start, field in fields}
        sent = self._fields(by_model, old, monitor)
        counted = "dropped" if self._media_rule == "drop" else "passed"
        return sorted(
            [
                *((start, sent[field]) for start, field in fields),
                *((start, Sent([(0, end - start, new)])) for start, end, new in drops),
                *((one.value.node.start, Sent(kinds=[f"{counted}_{one.what.split()[0]}"])) for one in unread),
            ],
            key=lambda placed: placed[0],
        )

    def _fields(
        self, by_model: Mapping[Field, bool], old: Sequence[Placed], monitor: Monitor
    ) -> dict[Field, Sent]:
        keys = {field: self._sent.key(*field) for field in by_model}
        known = {field: sent for field, key in keys.items() if (sent := self._sent.get(key))}
        if new := [field for field in keys if field not in known]:
            self._engine.check([Text("".join(field.source for field in new))])
            detections = self._engine.read([read_field(field) for field in new], monitor=monitor)
            earlier = [*(sent for _, sent in old), *known.values()]
            used = dict(entry for sent in earlier for entry in sent.entries)
            with self._lock:
                all_edits = self._memory.mask(detections, [by_model[field] for field in new], used)
                quotations = Quotations(self._memory.entries)
                for field, detection, edits in zip(new, detections, all_edits, strict=True):
                    # Another request may have sent the same field meanwhile.
                    known[field] = self._sent.get(keys[field]) or self._record(
                        detection.document, edits, quotations, by_model[field]
                    )
                    self._sent.put(keys[field], known[field])
        return known

    def _record(self, field: Document, edits: Sequence[Edit], quotations: Quotations, by_model: bool) -> Sent:
        if not edits:
            return UNCHANGED
        values, made = self._memory.entries, replacements(edits)
        shown = (one.placeholder for edit in edits for one in placeholders.shown_in(edit.replacement))
        entries = {placeholder: values[placeholder] for placeholder in shown}
        entries |= urls.permits(field.text, made, entries)
        entries |= quotations.record(field, edits, entries, throughout(by_model))
        return Sent(made, list(entries.items()), [edit.label for edit in edits])


def _outline(text: str) -> Outline:
    try:
        found = outline(text)
    except InputError:
        raise InputError("the body is not valid JSON, so it cannot be checked") from None
    if not found.is_request and not _WITHOUT_TEXT.fullmatch(text):
        raise InputError("it must be a request body of an LLM API, with `messages`, `input` or `contents`")
    return found


def _is_inside(at: int, drops: Sequence[Replacement]) -> bool:
    before = bisect_right(drops, at, key=lambda drop: drop[0])
    return before > 0 and at < drops[before - 1][1]
