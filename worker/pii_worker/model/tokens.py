"""Text to token ids, with the code points that each token covers."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers
from numpy.typing import NDArray

from pii_manifests import ModelError
from pii_worker.monitor import Monitor

Ints = NDArray[np.int32]

# The library needs about 100 bytes for each byte of text and cannot be interrupted, so long text goes in
# pieces. Each is read with a margin, so only a word longer than the margin can be split differently.
_PIECE = 16_384
_MARGIN = 384
_BATCH_CHARACTERS = 4 * _PIECE


class Tokens(NamedTuple):
    ids: Ints
    starts: Ints
    ends: Ints


class _Piece(NamedTuple):
    text_index: int
    start: int
    shift: int
    text: str


class Tokenizer:
    def __init__(self, path: Path) -> None:
        try:
            self._inner = tokenizers.Tokenizer.from_file(str(path))
            self._inner.no_truncation()
            self._inner.no_padding()
            self._inner.encode_special_tokens = True
            sample = self._inner.encode("a 1")
            content = [index for index, sequence in enumerate(sample.sequence_ids) if sequence is not None]
            self.prefix: list[int] = sample.ids[: content[0]]
            self.suffix: list[int] = sample.ids[content[-1] + 1 :]
        except Exception:  # The library raises nothing more specific.
            raise ModelError(
                "invalid_model", f"{path} is not a usable tokenizer; get the file again"
            ) from None
        self.size: int = self._inner.get_vocab_size()
        added = self._inner.get_added_tokens_decoder()
        self._specials = {number: token.content for number, token in added.items() if token.special}

    def encode(self, texts: Sequence[str], monitor: Monitor) -> list[Tokens]:
        parts: list[list[Tokens]] = [[] for _ in texts]
        for text_index, tokens in self._encode_pieces(texts, monitor):
            parts[text_index].append(tokens)
        return [_joined(tokens) for tokens in parts]

    def exceeds(self, texts: Sequence[str], limit: int) -> bool:
        """Whether `texts` hold more than `limit` tokens. It reads no further than it must."""
        count = 0
        for _, tokens in self._encode_pieces(texts, Monitor()):
            if (count := count + len(tokens.ids)) > limit:
                return True
        return False

    def _encode_pieces(self, texts: Sequence[str], monitor: Monitor) -> Iterator[tuple[int, Tokens]]:
        covered = 0
        for batch in _batches(texts):
            monitor.check()
            encodings = self._inner.encode_batch([piece.text for piece in batch], add_special_tokens=False)
            for piece, encoding in zip(batch, encodings, strict=True):
                tokens = self._as_arrays(piece.text, encoding)
                if len(texts[piece.text_index]) > _PIECE:
                    tokens = _own_tokens(piece, tokens, covered if piece.start else 0)
                    covered = int(tokens.ends.max(initial=0))
                yield piece.text_index, tokens

    def _as_arrays(self, text: str, encoding: tokenizers.Encoding) -> Tokens:
        ids, offsets = encoding.ids, encoding.offsets
        if not self._specials.keys().isdisjoint(ids):
            ids, offsets = self._spell_out_specials(text, ids, offsets)
        flat = np.fromiter(chain.from_iterable(offsets), np.int32, 2 * len(ids))
        return Tokens(np.array(ids, np.int32), flat[0::2], flat[1::2])

    def _spell_out_specials(
        self, text: str, ids: list[int], offsets: list[tuple[int, int]]
    ) -> tuple[list[int], list[tuple[int, int]]]:
        """Some vocabularies hold `</s>` as an ordinary piece too. In a text it must not act as a marker."""
        spelled: list[tuple[int, tuple[int, int]]] = []
        for number, (start, end) in zip(ids, offsets, strict=True):
            if number in self._specials and self._specials[number] == text[start:end]:
                for index in range(start, end):
                    letter = self._inner.encode(text[index], add_special_tokens=False)
                    spelled += [(part, (index, index + 1)) for part in letter.ids]
            else:
                spelled.append((number, (start, end)))
        return [number for number, _ in spelled], [place for _, place in spelled]


def _batches(texts: Sequence[str]) -> Iterator[list[_Piece]]:
    batch: list[_Piece] = []
    size = 0
    for text_index, text in enumerate(texts):
        for start in range(0, max(len(text), 1), _PIECE):
            shift = max(0, start - _MARGIN)
            batch.append(_Piece(text_index, start, shift, text[shift : start + _PIECE + _MARGIN]))
            if (size := size + len(batch[-1].text) + 16) >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _own_tokens(piece: _Piece, tokens: Tokens, covered: int) -> Tokens:
    """The tokens that start in the piece, and one from its margin if the last piece left that uncovered."""
    starts, ends = tokens.starts + piece.shift, tokens.ends + piece.shift
    is_last = piece.shift + len(piece.text) <= piece.start + _PIECE
    own = (starts >= piece.start) | (ends > max(covered, piece.start))
    if not is_last:
        own &= starts < piece.start + _PIECE
    return Tokens(tokens.ids[own], np.maximum(starts[own], piece.start), ends[own])


def _joined(parts: list[Tokens]) -> Tokens:
    return parts[0] if len(parts) == 1 else Tokens(*map(np.concatenate, zip(*parts, strict=True)))
