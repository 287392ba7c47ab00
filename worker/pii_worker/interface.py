"""The methods that `Detector` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pii_manifests.validation import validated
from pii_worker.errors import InputError
from pii_worker.masking import Redaction, Style
from pii_worker.policy.settings import PolicyLike
from pii_worker.text.spans import Span, Text

TextLike = str | Text | Mapping[str, Any]
"""A string, a `Text`, or a dict of a `Text`'s fields."""


class Interface(ABC):
    """Finding and masking values. A subclass says where the model runs."""

    def detect(self, text: TextLike, *, policy: PolicyLike | None = None) -> list[Span]:
        """Find the personal data and credentials in a text.

        Args:
            text: A string, or a `Text` that gives its context or format.
            policy: Changes to the policy, for this call: a `Policy`, a dict of its keys, or a file's path.

        Returns:
            Sorted spans that do not overlap. A span's value is `text[span.start : span.end]`.

        Raises:
            PiiError: The text was not read, so do not treat it as clean.
        """
        return self.detect_many([text], policy=policy)[0]

    def detect_many(self, texts: Iterable[TextLike], *, policy: PolicyLike | None = None) -> list[list[Span]]:
        """The results of `detect` for several texts, faster than one by one.

        Args:
            texts: Strings or `Text`s.
            policy: Changes to the policy, for this call.
        """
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
        """Replace the personal data and credentials in a text by placeholders.

            result = detector.redact("Write to ada@example.org")
            result.text                                # "Write to <EMAIL_1>"
            result.vault.restore("Sent to <EMAIL_1>")  # "Sent to ada@example.org"

        Args:
            text: A string, or a `Text` that gives its context or format. For the body of a request to an
                LLM API, pass `Text(body, format="chat")`.
            vault: The last result's vault, so that a value keeps its placeholder from turn to turn. It is
                not changed.
            style: "numbered" writes `<EMAIL_1>`, and "hash" writes `<EMAIL_0c3f6e1b9a7d2458>`. These two can
                be restored. "label" writes `<EMAIL>`, "redacted" writes `<REDACTED>`, and "mask" writes a
                `*` for each character.
            key: The secret for the style "hash". Other styles take none.
            policy: Changes to the policy, for this call: a `Policy`, a dict of its keys, or a file's path.

        Returns:
            The masked `text`, the `spans` of the input that were replaced, the `vault` with old and new
            entries, and the parts that were left `unread`, such as a chat's images.

        Raises:
            PiiError: The text was not masked, so do not send it.
        """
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
        """`redact` for several texts. The results share one vault, and a value found in one is masked in all.

        Args:
            texts: Strings or `Text`s.
            vault: The last result's vault.
            style: "numbered", "hash", "label", "redacted" or "mask".
            key: The secret for the style "hash".
            policy: Changes to the policy, for this call.
        """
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
    """A caller's `texts`, checked and as `Text`s."""
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError("`texts` must be a list of texts; for one text, call `detect` or `redact`")
    return [Text(text) if isinstance(text, str) else _checked(text) for text in texts]


def _checked(text: object) -> Text:
    if not isinstance(text, Text | Mapping):
        raise InputError(f"a text must be a str or a Text, not {type(text).__name__}")
    fields = msgspec.structs.asdict(text) if isinstance(text, Text) else text
    return validated(fields, Text, lambda fault: InputError(f"a text is not valid: {fault}"))
