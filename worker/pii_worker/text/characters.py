"""Classes of characters that several steps must agree on."""

import unicodedata

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
"""For a regular expression's class: scripts in which a word's edge is not marked by a space."""

_JOINER = "\u200d"


def _extends(character: str) -> bool:
    return character >= "\u0300" and (
        unicodedata.category(character)[0] == "M"
        or "\U0001f3fb" <= character <= "\U0001f3ff"  # Skin tones.
        or "\U000e0020" <= character <= "\U000e007f"  # The tags of a regional flag.
        or "\u1160" <= character <= "\u11ff"  # Vowels and finals of a decomposed Hangul syllable.
    )


def _is_pictograph(character: str) -> bool:
    return "\u2600" <= character <= "\u2bff" or "\U0001f000" <= character <= "\U0001faff"


def cuts_character(text: str, index: int) -> bool:
    """Whether a cut before `text[index]` would split what a reader sees as one character."""
    if not 0 < index < len(text) or text[index] < "\u0300":
        return False
    before, after = text[index - 1], text[index]
    return (
        _extends(after)
        or (after == _JOINER and _is_pictograph(text[index + 1 : index + 2]))
        or (before == _JOINER and _is_pictograph(after))
        or ("\ud800" <= before <= "\udbff" and "\udc00" <= after <= "\udfff")
    )
