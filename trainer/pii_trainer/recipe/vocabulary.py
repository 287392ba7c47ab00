"""The built-in model's tokenizer: the multilingual base's, pruned and made to cut where values end.

There is no normaliser, so offsets are exact and tokenizing is quick. Punctuation is isolated by leaving out
every piece that would glue it to something else, which costs nothing at run time.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")
SPACE = "▁"

# A word after a line break or a double quote is read as a word's start. Indentation is dropped.
_CHUNK = r'\n\n?|(?<=\S)\t|[^\s"]*"[^\s\w]*|[^\s"]+'
_HAN = re.compile(r"[\u3400-\u9fff]+")
# A Chinese piece that starts or ends with one of these tends to straddle the edge of a name or an address.
_PARTICLES = "的是和在给了与及或把被让向对由找叫为说吗呢吧啊也都就跟"
# A Japanese word with its ending. Names are not written so.
_INFLECTED = re.compile(r"[\u3400-\u9fff]+[\u3041-\u3096]+")
_OUR_SCRIPTS = re.compile(r"[A-Za-zÀ-ÿА-яЁё\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_ENOUGH_USES = 2


class Piece(NamedTuple):
    """A vocabulary entry, and the log of its probability."""

    text: str
    score: float


def pieces_of(tokenizer: Tokenizer) -> list[Piece]:
    """The vocabulary of a Unigram `tokenizer`, in the order of its ids."""
    return [Piece(text, round(score, 2)) for text, score in json.loads(tokenizer.to_str())["model"]["vocab"]]


def choose_additions(
    known: Sequence[Piece], offered: Sequence[Piece], corpus: Iterable[str], count: int
) -> list[int]:
    """The indexes of `count` pieces in `offered` that `known` lacks, first those that `corpus` uses."""
    taken = {piece.text for piece in known}
    usable = [
        index
        for index, (text, _) in enumerate(offered)
        if text not in taken and _OUR_SCRIPTS.fullmatch(text.removeprefix(SPACE)) and _cuts_cleanly(text)
    ]
    tokenizer = build_tokenizer([*known, *(offered[index] for index in usable)])
    uses: Counter[str] = Counter()
    for text in corpus:
        uses.update(tokenizer.encode(text).tokens)
    usable.sort(key=lambda index: (-min(uses[offered[index].text], _ENOUGH_USES), -offered[index].score))
    return usable[:count]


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


def _cuts_cleanly(text: str) -> bool:
    body = text.removeprefix(SPACE)
    if _INFLECTED.fullmatch(text):
        return True
    if _HAN.search(body):
        inside = len(body) == 1 or (body[0] not in _PARTICLES and body[-1] not in _PARTICLES)
        return body == text and bool(_HAN.fullmatch(body)) and inside
    return True
