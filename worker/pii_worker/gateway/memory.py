"""The values that the gateway has masked, so that each stays masked when it comes back with no clue."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from pii_worker.detect import recurrences, restored
from pii_worker.detect.detection import Detection
from pii_worker.engine import Engine
from pii_worker.formats.chat.request import throughout
from pii_worker.gateway.glued import GluedNames
from pii_worker.masking import Restorer
from pii_worker.masking.edits import Edit
from pii_worker.masking.quotations import put_last
from pii_worker.masking.vault import chat_restorer

MOST_VALUES = 10_000
MOST_CHARACTERS = 1_000_000

Save = Callable[[Mapping[str, str]], None]


class Memory:
    """Past a bound, it keeps the current request's values and half of the others. Not thread-safe.

    Secrets stay longest, since few can be told by their shape. Otherwise the values used last stay.

    Args:
        engine: Its policy says what is masked.
        key: The secret behind the placeholders, which are hashes and so need no order and no record.
        stored: The entries of an earlier run, the latest last.
        save: Is given the new entries, before a request that needs them is sent.
    """

    def __init__(
        self, engine: Engine, key: bytes, stored: Mapping[str, str], save: Save | None = None
    ) -> None:
        self._engine, self._key, self._save = engine, key, save
        self._requests = self._saved = 0
        self._last_used: dict[str, int] = {}
        # Replies add to this from their own threads, so it is only ever copied or changed in one step.
        self._glued: set[str] = set()
        self._start_with(_latest(sorted(stored.items(), key=_is_secret), MOST_VALUES, MOST_CHARACTERS))

    @property
    def entries(self) -> Mapping[str, str]:
        """Placeholder to value."""
        return self._session.entries

    def mask(
        self, detections: Sequence[Detection], by_model: Sequence[bool], used: Mapping[str, str]
    ) -> list[list[Edit]]:
        """The edits for `detections`, whose request has `used` these entries in its older messages.

        `by_model` says for each whether it is of the model's own turn.
        """
        self._adopt(used)
        entries = self.entries
        glued = restored.names_in({one: entries[one] for one in self._glued.copy() if one in entries})
        # A history that is all new, as after a restart, has replies that did not pass through here.
        is_unseen = any(by_model) and not used
        names = restored.RestoredNames(glued, restored.names_in(entries, detections) if is_unseen else {})
        edits = self._session.mask(
            [names.added_to(one, throughout(its)) for one, its in zip(detections, by_model, strict=True)]
        )
        if inferred := names.certain - glued.keys():
            self._glued.update([one for one, value in entries.items() if value in inferred])
        guesses = (
            detection.viewed.value(edit.start, edit.end)
            for detection, its in zip(detections, edits, strict=True)
            for edit in its
            if edit.source == "model"
        )
        recurrences.settle(guesses, self._session.known)
        return edits

    def restorer(self, used: Mapping[str, str]) -> Restorer:
        """The restorer for the reply to a request that has `used` these entries.

        It has all others too, since the provider may hold earlier turns that the request only refers to.
        """
        self._adopt(used)
        self._requests += 1
        self._last_used.update(dict.fromkeys(used, self._requests))
        if self._save and len(self.entries) > self._saved:
            self._save(dict(islice(self.entries.items(), self._saved, None)))
            self._saved = len(self.entries)
        values = dict(self.entries)
        put_last(values, used.items())
        restorer = chat_restorer(values, GluedNames(self._glued))
        self._forget_oldest(used)
        return restorer

    def _adopt(self, entries: Mapping[str, str]) -> None:
        new = [value for one, value in entries.items() if one not in self.entries]
        self._session.adopt(entries)
        recurrences.settle(new, self._session.known)

    def _forget_oldest(self, used: Mapping[str, str]) -> None:
        entries = self.entries
        characters = sum(map(len, entries.values())) - sum(map(len, used.values()))
        if len(entries) - len(used) > MOST_VALUES or characters > MOST_CHARACTERS:
            others = [entry for entry in entries.items() if entry[0] not in used]
            others.sort(key=lambda entry: (_is_secret(entry), self._last_used.get(entry[0], 0)))
            self._start_with(_latest(others, MOST_VALUES // 2, MOST_CHARACTERS // 2) | dict(used))

    def _start_with(self, entries: Mapping[str, str]) -> None:
        self._session = self._engine.session("hash", self._key)
        self._adopt(entries)
        self._glued.difference_update(self._glued.copy() - entries.keys())
        self._saved = len(entries)
        self._last_used = {placeholder: self._last_used.get(placeholder, 0) for placeholder in entries}


def _is_secret(entry: tuple[str, str]) -> bool:
    return entry[0].startswith("<COMMON_SECRET_")


def _latest(entries: Sequence[tuple[str, str]], count: int, characters: int) -> dict[str, str]:
    """The last of `entries` that fit. One long value is passed over, and pushes out no others."""
    kept = []
    for placeholder, value in reversed(entries[-count:]):
        if len(value) <= characters:
            characters -= len(value)
            kept.append((placeholder, value))
    return dict(reversed(kept))
