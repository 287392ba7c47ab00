"""Turning a rule's example into a text, with fresh random keys where it asks for them."""

import random
import re
import string

SLOT = re.compile(r"<<(\w+) (\w+)>>")

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "alnum": _ALNUM,
    "letters": string.ascii_letters,
    "base64": _ALNUM + "+/",
    "url": _ALNUM + "_-",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "hex": "0123456789abcdef",
    "digits": string.digits,
}


def fill(example: str, rng: random.Random) -> str:
    """Writes out `<<hex 32>>` and its like. `<<begin RSA>>` and `<<end RSA>>` are a private key's armour."""

    def write(slot: re.Match[str]) -> str:
        if slot[1] in ("begin", "end"):
            return f"-----{slot[1].upper()} {slot[2]} PRIVATE KEY-----"
        return "".join(rng.choices(_ALPHABETS[slot[1]], k=int(slot[2])))

    return SLOT.sub(write, example)


def unmark(marked: str) -> tuple[str, list[str]]:
    """The text without its «marks», and the marked values."""
    return re.sub("[«»]", "", marked), re.findall("«(.*?)»", marked, re.DOTALL)
