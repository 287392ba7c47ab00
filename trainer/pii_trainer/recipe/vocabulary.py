"""The tokenizer: XLM-R's, which both bases use, pruned and made to cut where values end.

There is no normaliser, so offsets are exact and tokenizing is quick. Punctuation is isolated by leaving out
every piece that would glue it to something else, which costs nothing at run time.
"""

import json
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedModel

SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")
SPACE = "▁"

# A word after a line break or a double quote is read as a word's start. Indentation is dropped.
_CHUNK = r'\n\n?|(?<=\S)\t|[^\s"]*"[^\s\w]*|[^\s"]+'
_RUN = re.compile(r"([-=.*_#/])\1+|://")
_HAN = re.compile(r"[\u3400-\u9fff]+")
# A Chinese piece that starts or ends with one of these tends to straddle the edge of a name or an address.
_PARTICLES = "的是和在给了与及或把被让向对由找叫为说吗呢吧啊也都就跟"
# A Japanese word with its ending. Names are not written so.
_INFLECTED = re.compile(r"[\u3400-\u9fff]+[\u3041-\u3096]+")
# The base's normaliser removed these. Each starts as the mean of two pieces that do a like job.
_LAYOUT = {"\n": ("¶", "."), "\n\n": ("¶", "</s>"), "\t": ("→", "|")}
_FOLDED = (*map(chr, range(0xFF01, 0xFF5F)), "…", "￥")
_ENOUGH_USES = 3


class Piece(NamedTuple):
    """A vocabulary entry, the log of its probability, and the base's embeddings whose mean is its own."""

    text: str
    score: float
    rows: tuple[int, ...]


def usable_pieces(base: Tokenizer) -> list[Piece]:
    """The special pieces, those for layout and punctuation, then all of `base`'s that cut cleanly."""
    entries = json.loads(base.to_str())["model"]["vocab"]
    offered = {text: Piece(text, round(score, 2), (row,)) for row, (text, score) in enumerate(entries)}
    pieces = {piece.text: piece for piece in _essential(offered)}
    return [*pieces.values(), *(one for one in offered.values() if one.text not in pieces and _is_clean(one))]


def pruned(pieces: Sequence[Piece], corpus: Iterable[str], size: int) -> list[Piece]:
    """`size` of `pieces`, in order: the essential ones, those that `corpus` uses, and the commonest."""
    tokenizer = build_tokenizer(pieces)
    uses: Counter[int] = Counter()
    for text in corpus:
        uses.update(tokenizer.encode(text).ids)
    essential = sum(1 for _ in _essential({piece.text: piece for piece in pieces}))

    def rank(index: int) -> tuple[bool, int, float]:
        piece = pieces[index]
        # Without its piece a character is unknown, where a longer piece can be spelt out.
        count = uses[index] + (len(piece.text) == 1) * (_ENOUGH_USES - 1)
        return index >= essential, -min(count, _ENOUGH_USES), -piece.score

    return [pieces[index] for index in sorted(sorted(range(len(pieces)), key=rank)[:size])]


def build_tokenizer(pieces: Sequence[Piece]) -> Tokenizer:
    """The tokenizer whose ids are the indexes of `pieces`, which start with the special ones."""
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


def set_embeddings(model: PreTrainedModel, pieces: Sequence[Piece]) -> None:
    """Give `model`, which has the base's vocabulary, that of `pieces`."""
    table = model.get_input_embeddings().get_parameter("weight").detach()
    first, last = (table[[piece.rows[end] for piece in pieces]] for end in (0, -1))
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained((first + last) / 2))
    model.config.vocab_size = len(pieces)


def _essential(offered: dict[str, Piece]) -> Iterator[Piece]:
    # Scored so low that "<s>" in a text is read as three characters.
    yield from (offered[text]._replace(score=-99.0) for text in SPECIAL)
    yield offered[SPACE]
    for text, like in _LAYOUT.items():
        yield Piece(SPACE + text, -5.0, tuple(offered[other].rows[0] for other in like))
    for character in string.ascii_letters + string.digits + string.punctuation:
        yield offered[character]
        yield offered.get(SPACE + character, Piece(SPACE + character, -9.0, offered[character].rows))
    for character in _FOLDED:
        yield offered[unicodedata.normalize("NFKC", character)]._replace(text=character)


def _is_clean(piece: Piece) -> bool:
    body = piece.text.removeprefix(SPACE)
    if _INFLECTED.fullmatch(piece.text):
        return True
    if _HAN.search(body):
        inside = len(body) == 1 or (body[0] not in _PARTICLES and body[-1] not in _PARTICLES)
        return body == piece.text and bool(_HAN.fullmatch(body)) and inside
    if len(body) == 1 or body.isdecimal() or _RUN.fullmatch(body):
        return True
    return all(unicodedata.category(character)[0] in "LM" for character in body)
