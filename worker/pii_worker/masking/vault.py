"""The map from placeholders to the values that they stand for, and the ways to restore from it."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from pii_worker.errors import InputError
from pii_worker.formats.chat.reply import Piece
from pii_worker.masking import placeholders
from pii_worker.masking.replies import ReplyStream
from pii_worker.masking.restoring import Escape, Restoration, Restored, TextStream, json_size

ReplyFormat = Literal["text", "chat"]

_LONG_EVENT = 4096


class Vault(Mapping[str, str]):
    """A read-only map from placeholders to values. Redacting returns a new one.

    It holds the very data that was masked, so its `repr` shows none. To save it, write `dict(vault)` as JSON.

    Args:
        values: A saved vault. None makes an empty one.
    """

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        if isinstance(values, Vault):
            self._values: dict[str, str] = values._values
            return
        if values is not None and not isinstance(values, Mapping):
            raise InputError("`vault` must map placeholders to values")
        self._values = dict(values or {})
        for placeholder, value in self._values.items():
            if not isinstance(placeholder, str) or placeholders.parse(placeholder) is None:
                raise InputError(
                    "every key of `vault` must be a placeholder such as <EMAIL_1>; "
                    "pass the vault back as redact returned it"
                )
            if not isinstance(value, str):
                raise InputError("every value of `vault` must be a string")

    def __getitem__(self, placeholder: str) -> str:
        return self._values[placeholder]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        # A repr ends up in logs and tracebacks.
        return f"<Vault of {len(self)} values>"

    def restore(
        self,
        text: str,
        *,
        escape: Escape | None = None,
        format: ReplyFormat | None = None,
        tool_arguments: bool = True,
    ) -> str:
        """Put the values back into a whole text. Placeholders that the vault lacks stay as they are.

        Args:
            text: A text with placeholders.
            escape: "json" if the text is JSON, or stands in a JSON string. The values are escaped for that.
            format: "chat" if the text is an LLM API's reply: a JSON body, or its server-sent events. A value
                then goes into a URL only if the request had it in one to that host, or the host is loopback.
            tool_arguments: With "chat", False leaves the placeholders in tool calls.
        """
        return restore(text, self, escape=escape, format=format, tool_arguments=tool_arguments).text

    def restore_stream(self, chunks: Iterable[str], *, escape: Escape | None = None) -> Iterator[str]:
        """Restore a text as it arrives, holding back only a tail that could still become a placeholder.

        Args:
            chunks: The text, cut anywhere.
            escape: As for `restore`.
        """
        if not isinstance(chunks, Iterable):
            raise InputError("`chunks` must be a list of strings, or an iterator that is not async")
        restorer = self.restorer(escape=escape)
        for chunk in chunks:
            if not isinstance(chunk, str):
                raise InputError("every chunk must be a string; decode bytes, and pass '' for an empty chunk")
            if restored := restorer.feed(chunk):
                yield restored
        if restored := restorer.flush():
            yield restored

    def restorer(
        self, format: ReplyFormat | None = None, escape: Escape | None = None, *, tool_arguments: bool = True
    ) -> "Restorer":
        """Make a `Restorer`, which is handed one stream's chunks and so suits async and interleaved streams.

        Args:
            format: "chat" if the stream is an LLM API's reply, as it comes over HTTP.
            escape: "json" if the stream is JSON, such as a tool call's arguments.
            tool_arguments: With "chat", False leaves the placeholders in tool calls.
        """
        restoration = Restoration(self._values)
        return Restorer(restoration, _stream(restoration, format, escape, tool_arguments))


class Restorer:
    """Restores one stream. Get one from `Vault.restorer`, `feed` it each chunk, and `flush` it at the end."""

    def __init__(self, restoration: Restoration, stream: TextStream | ReplyStream) -> None:
        self._restoration, self._stream = restoration, stream
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._pending = ""

    @property
    def unknown(self) -> list[str]:
        """The placeholders so far that the vault lacks, the model altered, or a URL may not have."""
        return list(self._restoration.unknown)

    def feed(self, chunk: str | bytes) -> str:
        """Take the next `chunk`, as text or UTF-8 cut anywhere, and return the text that is ready, if any."""
        if not isinstance(chunk, str | bytes):
            raise InputError("`chunk` must be a string or bytes; pass '' for an empty chunk")
        text = chunk if isinstance(chunk, str) else self._decode(chunk, final=False)
        self._pending += text
        # An event that holds an image takes many chunks, and need not be parsed for each.
        if len(self._pending) - len(text) > _LONG_EVENT and not any(end in text for end in "\r\n}"):
            return ""
        restored, self._pending = self._stream.restore(self._pending, partial=True)
        return restored

    def flush(self) -> str:
        """End the stream, and return the text that was still held back."""
        text = self._pending + self._decode(b"", final=True)
        restored, self._pending = self._stream.restore(text, partial=False)
        return restored

    def _decode(self, chunk: bytes, *, final: bool) -> str:
        try:
            return self._decoder.decode(chunk, final)
        except UnicodeError:
            pass  # It holds the bytes, so it must not become the cause.
        raise InputError("the stream is not whole UTF-8; decompress or decode it first")


def chat_restorer(values: Mapping[str, str], observer: Callable[[Piece], None]) -> Restorer:
    """`Vault(values).restorer("chat")`, for many `values` that need no check. They must not change."""
    restoration = Restoration(values)
    # The first chunk would else wait while all of them are looked at.
    restoration.step("", partial=True)
    return Restorer(restoration, ReplyStream(restoration, tool_arguments=True, observer=observer))


def restore(
    text: str,
    vault: Mapping[str, str],
    *,
    partial: bool = False,
    escape: Escape | None = None,
    format: ReplyFormat | None = None,
    tool_arguments: bool = True,
    max_bytes: int | None = None,
) -> Restored:
    """The protocol's `restore`, which keeps nothing between calls.

    Args:
        text: The last call's `pending`, and then the next chunk.
        vault: Placeholder to value.
        partial: More of the text is to come.
        escape: As for `Vault.restore`, and so are `format` and `tool_arguments`.
        max_bytes: Bounds the result as JSON. A short text that repeats a long value would fill the memory.
    """
    if not isinstance(text, str):
        raise InputError("`text` must be a string")
    restoration = Restoration(Vault(vault), None if max_bytes is None else max_bytes - json_size(text))
    restored, pending = _stream(restoration, format, escape, tool_arguments).restore(text, partial=partial)
    return Restored(restored, pending, list(restoration.unknown))


def _stream(
    restoration: Restoration, format: ReplyFormat | None, escape: Escape | None, tool_arguments: bool
) -> TextStream | ReplyStream:
    if escape not in (None, "json"):
        raise InputError('`escape` must be "json" or left out')
    if format not in (None, "text", "chat"):
        raise InputError('`format` must be "chat", "text" or left out')
    if format != "chat":
        if not tool_arguments:
            raise InputError(
                '`tool_arguments` is only for the format "chat"; set that format or leave it out'
            )
        return TextStream(restoration, is_json=escape == "json")
    if escape:
        raise InputError('the format "chat" escapes each value as its place needs; leave `escape` out')
    return ReplyStream(restoration, tool_arguments=tool_arguments)
