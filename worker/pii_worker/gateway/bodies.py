"""Masking request bodies, so that what was sent once is sent again byte for byte.

A provider caches a conversation by its bytes. So the masking of each field is kept, and used again whatever
has been learnt since: the provider has seen that text already. It is kept by field, since clients change a
message around its text, as when they move `cache_control`. It is kept by message too, which spares parsing.
"""

import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pii_worker.cache import Cache
from pii_worker.engine import Engine
from pii_worker.errors import InputError
from pii_worker.formats.chat import media
from pii_worker.formats.chat.outline import Field, Outline, outline
from pii_worker.formats.chat.request import read_field
from pii_worker.formats.syntax import Replacement, replaced
from pii_worker.gateway.memory import Memory
from pii_worker.gateway.messages import messages_in
from pii_worker.limits import MIB
from pii_worker.masking import Restorer, placeholders, urls
from pii_worker.masking.edits import Edit, replacements
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Text

MediaRule = Literal["drop", "pass", "refuse"]

SENT_BYTES = 32 * MIB
_CHANGE_BYTES = 500


class Masked(NamedTuple):
    """A `body` to send, the `restorer` for its reply, and `counts` of what was done to it, by kind."""

    body: bytes
    restorer: Restorer
    counts: Counter[str]


class _Sent(NamedTuple):
    """How a stretch of a body was masked, the vault's `entries` for that, and a kind for each change."""

    replacements: Sequence[Replacement] = ()
    entries: Sequence[tuple[str, str]] = ()
    kinds: Sequence[str] = ()


_Placed = tuple[int, _Sent]
_UNCHANGED = _Sent()


class BodyMasker:
    """Masks with `engine` and `memory`, and treats what cannot be read by `media_rule`. Thread-safe."""

    def __init__(self, engine: Engine, memory: Memory, media_rule: MediaRule) -> None:
        self._engine, self._memory, self._media_rule = engine, memory, media_rule
        self._sent = Cache(SENT_BYTES)
        self._lock = threading.Lock()

    def mask(self, body: bytes, monitor: Monitor) -> Masked:
        """Raises `PiiError` unless all of `body` is masked, or needs no masking."""
        try:
            text = body.decode()
        except UnicodeError:
            raise InputError("the body is not JSON in UTF-8, so it cannot be checked") from None
        whole = _joined(self._stretches(text, monitor)) if text else _UNCHANGED
        with self._lock:
            restorer = self._memory.restorer(dict(whole.entries))
        return Masked(replaced(text, whole.replacements).encode(), restorer, Counter(whole.kinds))

    def _stretches(self, text: str, monitor: Monitor) -> list[_Placed]:
        old: list[_Placed] = []
        blanks: list[Replacement] = []
        new_messages = []
        for start, end, under in messages_in(text):
            key = self._key("message", under, text[start:end])
            if sent := self._sent.get(key, _Sent):
                old.append((start, sent))
                blanks.append((start, end, "{}".ljust(end - start)))
            else:
                new_messages.append((start, end, key))
        new = self._new_stretches(_outline(replaced(text, blanks)), monitor)
        starts = [start for start, _ in new]
        for start, end, key in new_messages:
            self._keep(key, _joined(new[bisect_left(starts, start) : bisect_left(starts, end)], start))
        return old + new

    def _new_stretches(self, found: Outline, monitor: Monitor) -> list[_Placed]:
        unread = media.media_in(found.unread)
        if unread and self._media_rule == "refuse":
            raise InputError(f"a part cannot be checked ({unread[0]}); leave it out, or see --media")
        drops = media.dropped(unread) if self._media_rule == "drop" else []
        fields = [(start, field) for start, field in found.fields if not _is_inside(start, drops)]
        sent = self._fields(dict.fromkeys(field for _, field in fields), monitor)
        counted = "dropped" if self._media_rule == "drop" else "passed"
        return sorted(
            [
                *((start, sent[field]) for start, field in fields),
                *((start, _Sent([(0, end - start, new)])) for start, end, new in drops),
                *(
                    (one.value.node.start, _Sent(kinds=[f"{counted}_{one.what.split()[0]}"]))
                    for one in unread
                ),
            ],
            key=lambda placed: placed[0],
        )

    def _fields(self, fields: Iterable[Field], monitor: Monitor) -> dict[Field, _Sent]:
        keys = {field: self._key(*field) for field in fields}
        known = {field: sent for field, key in keys.items() if (sent := self._sent.get(key, _Sent))}
        if new := [field for field in keys if field not in known]:
            self._engine.check([Text("".join(field.source for field in new))])
            detections = self._engine.read([read_field(field) for field in new], monitor=monitor)
            with self._lock:
                for field, edits in zip(new, self._memory.mask(detections), strict=True):
                    # Another request may have sent the same field meanwhile.
                    known[field] = self._sent.get(keys[field], _Sent) or self._record(field, edits)
                    self._keep(keys[field], known[field])
        return known

    def _record(self, field: Field, edits: Sequence[Edit]) -> _Sent:
        if not edits:
            return _UNCHANGED
        values, made = self._memory.entries, replacements(edits)
        shown = (one.placeholder for edit in edits for one in placeholders.shown_in(edit.replacement))
        entries = {placeholder: values[placeholder] for placeholder in shown}
        entries |= urls.permits(field.source, made, entries)
        return _Sent(made, list(entries.items()), [edit.label for edit in edits])

    def _key(self, *parts: str) -> bytes:
        return self._sent.key(*(part.encode(errors="surrogatepass") for part in parts))

    def _keep(self, key: bytes, sent: _Sent) -> None:
        size = _CHANGE_BYTES * len(sent.replacements) + sum(len(value) for _, value in sent.entries)
        self._sent.put(key, sent if any(sent) else _UNCHANGED, size)


def _outline(text: str) -> Outline:
    try:
        found = outline(text)
    except InputError:
        raise InputError("the body is not valid JSON, so it cannot be checked") from None
    if not found.is_request and (found.fields or found.unread):
        raise InputError("it must be a request body of an LLM API, with `messages`, `input` or `contents`")
    return found


def _is_inside(at: int, drops: Sequence[Replacement]) -> bool:
    before = bisect_right(drops, at, key=lambda drop: drop[0])
    return before > 0 and at < drops[before - 1][1]


def _joined(stretches: Sequence[_Placed], origin: int = 0) -> _Sent:
    """`stretches` as one, which begins at `origin`."""
    return _Sent(
        sorted(
            (at - origin + start, at - origin + end, new)
            for at, sent in stretches
            for start, end, new in sent.replacements
        ),
        [entry for _, sent in stretches for entry in sent.entries],
        [kind for _, sent in stretches for kind in sent.kinds],
    )
