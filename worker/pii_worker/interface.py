"""The methods that `Detector` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pii_manifests.validation import validated
from pii_worker.errors import InputError
from pii_worker.policy.settings import PolicyLike
from pii_worker.redact import Redaction, Style
from pii_worker.text.spans import Span, Text

TextLike = str | Text | Mapping[str, Any]


class Interface(ABC):
    def detect(self, text: TextLike, *, policy: PolicyLike | None = None) -> list[Span]:
        """The values in `text`, sorted and disjoint, counted in code points."""
        return self.detect_many([text], policy=policy)[0]

    def detect_many(self, texts: Iterable[TextLike], *, policy: PolicyLike | None = None) -> list[list[Span]]:
        """The same results as `detect` gives for each text, but sooner."""
        return self._detect(as_texts(texts), policy)

    def redact(
        self,
        text: TextLike,
        vault: Mapping[str, str] | None = None,
        style: Style = "numbered",
        key: str | None = None,
        *,
        policy: PolicyLike | None = None,
    ) -> Redaction:
        """`text` with its values masked. Pass the last result's `vault` to keep placeholders across turns."""
        return self.redact_many([text], vault, style, key, policy=policy)[0]

    def redact_many(
        self,
        texts: Iterable[TextLike],
        vault: Mapping[str, str] | None = None,
        style: Style = "numbered",
        key: str | None = None,
        *,
        policy: PolicyLike | None = None,
    ) -> list[Redaction]:
        """The results share one vault, and a value found in one text is masked in all."""
        return self._redact(as_texts(texts), policy, style, vault, key)

    @abstractmethod
    def _detect(self, texts: list[Text], policy: PolicyLike | None) -> list[list[Span]]: ...

    @abstractmethod
    def _redact(
        self,
        texts: list[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
    ) -> list[Redaction]: ...


def as_texts(texts: Iterable[TextLike]) -> list[Text]:
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError("`texts` must be a list of texts; for one text, call `detect` or `redact`")
    return [Text(text) if isinstance(text, str) else _checked(text) for text in texts]


def _checked(text: object) -> Text:
    if not isinstance(text, Text | Mapping):
        raise InputError(f"a text must be a str or a Text, not {type(text).__name__}")
    fields = msgspec.structs.asdict(text) if isinstance(text, Text) else text
    return validated(fields, Text, lambda fault: InputError(f"a text is not valid: {fault}"))
