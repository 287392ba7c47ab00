"""Text in capitals, as the built-in model should read it.

Its tokenizer cuts such words into single letters, so that contracts, captions and bank statements would lose
many of their names. One word in capitals is left alone: it is mostly an acronym or a constant.
"""

import re

# Latin, Greek and Cyrillic, less the few letters whose small form is longer, so that no offset moves.
_CAPITAL = "[{}]".format(
    "".join(
        letter
        for letter in map(chr, [*range(0x530), *range(0x1E00, 0x1F00)])
        if letter.isupper() and len(letter.lower()) == 1
    )
)
_WORDS = re.compile(rf"{_CAPITAL}(?<!\w.){_CAPITAL}++(?:(?:[,.]? |['’-]){_CAPITAL}++(?!\w))+")


def recased(text: str) -> str:
    """`text` with only the first letters as capitals, wherever several words in a row are all capitals."""
    return _WORDS.sub(lambda words: words[0].title(), text)
