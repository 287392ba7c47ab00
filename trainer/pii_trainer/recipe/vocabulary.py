"""The built-in model's tokenizer: the multilingual base's, pruned and made to cut where values end.

There is no normaliser, so offsets are exact and tokenizing is quick. Punctuation is isolated by leaving out
every piece that would glue it to something else, which costs nothing at run time.
"""

import json
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")
SPACE = "▁"

# A word after a line break or a double quote is read as a word's start. Indentation is dropped.
_CHUNK = r'\n\n?|(?<=\S)\t|[^\s"]*"[^\s\w]*|[^\s"]+'
_RUN = re.compile(r"([-=.*_#/])\1+|://")
_HAN = re.compile(r"[\u3400-\u9fff]+")
# A Chinese piece that starts or ends with one of these tends to straddle the edge of a name or an address.
_PARTICLES = "的是和在给了与及或把被让向对由找叫为说吗呢吧啊也都就跟"
_LAYOUT = {"\n": ("¶", "."), "\n\n": ("¶", "</s>"), "\t": ("→", "|")}
_QUOTAS = {"character": 8_000, "han": 6_500, "other": 2_000}


class Piece(NamedTuple):
    """A vocabulary entry, and the rows of the base's embedding table whose mean is its own."""

    text: str
    score: float
    rows: tuple[int, ...]


def choose_pieces(base_tokenizer_json: str, corpus: Iterable[str], size: int) -> list[Piece]:
    """`size` pieces: the commonest of each script, then the Latin ones that `corpus` needs most."""
    entries = json.loads(base_tokenizer_json)["model"]["vocab"]
    base = {text: Piece(text, round(score, 2), (row,)) for row, (text, score) in enumerate(entries)}
    chosen = {piece.text: piece for piece in (*(base[text] for text in SPECIAL), *_additions(base))}
    usable = [piece for piece in base.values() if piece.text not in chosen and _cuts_cleanly(piece.text)]

    tokenizer = build_tokenizer([*chosen.values(), *usable])
    counts: Counter[str] = Counter()
    for text in corpus:
        counts.update(tokenizer.encode(text).tokens)

    room = dict(_QUOTAS, latin=size - len(chosen) - sum(_QUOTAS.values()))
    for piece in sorted(usable, key=lambda piece: (-min(counts[piece.text], 3), -piece.score)):
        group = _group(piece.text)
        if room[group] > 0:
            room[group] -= 1
            chosen[piece.text] = piece
    return list(chosen.values())


def build_tokenizer(pieces: Sequence[Piece]) -> Tokenizer:
    vocabulary = [(piece.text, piece.score) for piece in pieces]
    tokenizer = Tokenizer(models.Unigram(vocabulary, SPECIAL.index("<unk>"), False))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_CHUNK), "removed", invert=True),
            pre_tokenizers.Metaspace(SPACE, prepend_scheme="always", split=False),
        ]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[(text, SPECIAL.index(text)) for text in ("<s>", "</s>")]
    )
    return tokenizer


def _additions(base: dict[str, Piece]) -> Iterable[Piece]:
    # Scored so low that "<s>" in a text is read as three characters.
    yield from (base[text]._replace(score=-99.0) for text in SPECIAL)
    yield base[SPACE]
    for text, like in _LAYOUT.items():
        yield Piece(SPACE + text, -5.0, tuple(base[other].rows[0] for other in like))
    for character in string.ascii_letters + string.digits + string.punctuation:
        yield base[character]
        yield base.get(SPACE + character, Piece(SPACE + character, -9.0, base[character].rows))
    # The base's normaliser folded these, so it has no pieces for them.
    for character in (*map(chr, range(0xFF01, 0xFF5F)), "…", "￥"):
        yield base[unicodedata.normalize("NFKC", character)]._replace(text=character)


def _cuts_cleanly(text: str) -> bool:
    body = text.removeprefix(SPACE)
    if _HAN.search(body):
        inside = len(body) == 1 or (body[0] not in _PARTICLES and body[-1] not in _PARTICLES)
        return body == text and bool(_HAN.fullmatch(body)) and inside
    if len(body) == 1 or body.isdecimal() or _RUN.fullmatch(body):
        return True
    return all(unicodedata.category(character)[0] in "LM" for character in body)


def _group(text: str) -> str:
    body = text.removeprefix(SPACE)
    if len(text) == 1 and ord(text) >= 0x250:
        return "character"
    if _HAN.fullmatch(body):
        return "han"
    return "latin" if all(ord(c) < 0x250 or 0x1E00 <= ord(c) < 0x1F00 for c in body) else "other"
