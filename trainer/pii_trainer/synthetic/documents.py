"""Whole examples: a frame alone, or several composed into a message, a mail, a chat or a file.

Each form takes the `scene` to draw from, and whether the result must hold a value (`personal`) or be clean.
"""

import re
from collections.abc import Callable

from .carriers import single_field, structured, wrap
from .corpus import FURTHER_LANGUAGES, UNSPACED_LANGUAGES
from .listings import listing
from .passage import Passage, concat, join, rewrite
from .scene import Scene
from .template import Slot

Document = Callable[[Scene, bool], Passage]
# The share of sentences that are built from parts (clues.txt, news.txt, everyday.txt).
_BUILT = 0.33
# The folders that English sentences come from, and how often.
_ENGLISH_FOLDERS = {"en": 46, "prose": 22, "people": 16, "clinical": 8, "agents": 8}
# The share of sentences in a further language that are a label and its value.
_LABELLED_FIELD = 0.15
_CASELESS = (None, "private_person", "private_address", "private_date", "email", "account")
_HALF_WIDTH = str.maketrans("，：；（）？！", ",:;()?!")


def _slot(scene: Scene, name: str) -> Passage:
    return scene.fill((Slot(name, None, None),))


def _frame(scene: Scene, folder: str, personal: bool) -> Passage:
    if folder == "en":
        (folder,) = scene.rng.choices(list(_ENGLISH_FOLDERS), list(_ENGLISH_FOLDERS.values()))
    if folder in FURTHER_LANGUAGES:
        if scene.chance(_LABELLED_FIELD):
            return _slot(scene, "clue" if personal else "plain_clue")
    elif folder in ("en", "zh") and scene.chance(_BUILT):
        (slot,) = scene.rng.choices(("clue", "report", "everyday"), (5, 2, 3))
        passage = _slot(scene, slot if personal else f"plain_{slot}")
        (text, kind), *rest = passage
        return passage if kind else [(text[0].upper() + text[1:], None), *rest]
    return scene.fill(scene.rng.choice(scene.corpus.frames[folder, personal]))


def _flags(scene: Scene, personal: bool, count: int) -> list[bool]:
    """Which of `count` parts hold values: at least one if `personal`."""
    flags = [personal] + [personal and scene.chance(0.3) for _ in range(count - 1)]
    scene.rng.shuffle(flags)
    return flags


def _as_typed(scene: Scene, passage: Passage) -> Passage:
    """Sometimes in one case, or without the last stop, as people type."""
    if scene.chance(0.04):
        passage = _decorated(scene, passage)
    roll = scene.rng.random()
    if scene.language == "zh":
        if roll < 0.08:
            passage = [(text if kind else text.translate(_HALF_WIDTH), kind) for text, kind in passage]
        elif roll < 0.14:
            passage = [(text if kind else text.replace("，", " "), kind) for text, kind in passage]
        elif roll < 0.26:
            passage = [p for text, kind in passage for p in _spaced(text, kind)]
    elif roll < 0.14:
        change = str.lower if roll < 0.09 else str.upper
        passage = [(change(text) if kind in _CASELESS else text, kind) for text, kind in passage]
    elif roll < 0.21:
        passage = [(text if kind else _misspelt(scene, text), kind) for text, kind in passage]
    text, kind = passage[-1]
    if kind is None and scene.chance(0.2):
        return [*passage[:-1], (re.sub(r"[.。]$", "", text), None)]
    return passage


def _decorated(scene: Scene, passage: Passage) -> Passage:
    """With an emoji or a mark beside one value, or beside the whole if it has none."""
    places = [place for place, (_, kind) in enumerate(passage) if kind]
    if not places:
        return wrap(scene, "decoration", passage)
    place = scene.rng.choice(places)
    return concat(passage[:place], wrap(scene, "decoration", [passage[place]]), passage[place + 1 :])


def _misspelt(scene: Scene, text: str) -> str:
    def slip(match: re.Match[str]) -> str:
        word = match[0]
        at = scene.rng.randrange(1, len(word) - 1)
        middle = scene.rng.choice((word[at + 1], word[at + 1] + word[at], word[at] * 2 + word[at + 1]))
        return word[:at] + middle + word[at + 2 :] if scene.chance(0.25) else word

    return re.sub(r"\b[a-z]{5,}\b", slip, text)


def _spaced(text: str, kind: str | None) -> Passage:
    return concat(" ", [(text, kind)], " ") if kind and text.isascii() else [(text, kind)]


def sentence(scene: Scene, personal: bool) -> Passage:
    """One frame."""
    return _as_typed(scene, _frame(scene, scene.language, personal))


def request(scene: Scene, personal: bool) -> Passage:
    """A sentence between the words that people put around a request."""
    gap = "" if scene.language in UNSPACED_LANGUAGES else " "
    opening = scene.word("opening") + gap if scene.chance(0.6) else ""
    closing = gap + scene.word("closing") if not opening or scene.chance(0.4) else ""
    return _as_typed(scene, concat(opening, _frame(scene, scene.language, personal), closing))


def topic(scene: Scene, personal: bool) -> Passage:
    """A request about a person, famous or not, or the same request about a thing."""
    closing = " " + scene.word("closing") if scene.chance(0.15) else ""
    return _as_typed(scene, concat(_slot(scene, "topic" if personal else "plain_topic"), closing))


def paragraph(scene: Scene, personal: bool) -> Passage:
    """Several frames in a row."""
    gap = scene.rng.choice(("\n", "\n\n", *["" if scene.language in UNSPACED_LANGUAGES else " "] * 5))
    parts = []
    for flag in _flags(scene, personal, scene.rng.choice((2, 2, 3, 3, 4, 6))):
        parts.append(_frame(scene, scene.language, flag))
        if scene.chance(0.6):
            scene.cast.clear()
    return _as_typed(scene, join(gap, parts))


def mail(scene: Scene, personal: bool) -> Passage:
    """A greeting, a body and a signature, sometimes under headers."""

    def part(name: str, probability: float) -> Passage:
        return _slot(scene, name if personal and scene.chance(probability) else f"plain_{name}")

    head = concat(part("mail_head", 1), "\n\n") if scene.chance(0.45) else []
    greeting, signature = part("greeting", 0.8), part("signature", 0.9)
    body = [
        _frame(scene, scene.language, personal and scene.chance(0.4)) for _ in range(scene.rng.randint(1, 2))
    ]
    gap = scene.rng.choice(("\n", "\n\n", "\n\n", " "))
    return _as_typed(scene, concat(head, join(gap, (greeting, join(" ", body), signature))))


def chat(scene: Scene, personal: bool) -> Passage:
    """Turns of a conversation, between roles or named people."""
    named = personal and scene.chance(0.5)
    if named:
        before, after = scene.word("speaker_mark").split("…")
        slot = scene.rng.choice(("first", "first", "full"))
        speakers = [concat(before, scene.fill((Slot(slot, None, who),)), after) for who in (3, 4)]
    else:
        speakers = [concat(role) for role in scene.word("roles").split("…")]
    turns = []
    for turn, flag in enumerate(_flags(scene, personal, scene.rng.randint(2, 4))):
        reply = not flag and scene.chance(0.5)
        turns.append(concat(speakers[turn % 2], scene.word("reply") if reply else sentence(scene, flag)))
    return join("\n", turns)


def form(scene: Scene, personal: bool) -> Passage:
    """Labels and their values, one to a line."""
    flags = _flags(scene, personal, scene.rng.randint(2, 5))
    return join("\n", (_slot(scene, "clue" if flag else "plain_clue") for flag in flags))


def snippet(scene: Scene, personal: bool) -> Passage:
    """A few lines of code, configuration or log."""
    flags = _flags(scene, personal, scene.rng.choice((1, 1, 1, 2, 3)))
    return join("\n", (_frame(scene, "code", flag) for flag in flags))


def terminal(scene: Scene, personal: bool) -> Passage:
    """A piece of a shell session or a settings file, which makes sense only alone."""
    return _frame(scene, "terminal", personal)


def pasted(scene: Scene, personal: bool) -> Passage:
    """Code or data with a question about it."""
    body = scene.rng.choice((snippet, snippet, structured, structured, terminal, listing))(scene, personal)
    if scene.chance(0.4):
        body = wrap(scene, "fence", body)
    return wrap(scene, "around_paste", body)


def tool_message(scene: Scene, personal: bool) -> Passage:
    """Prose inside a JSON string, as the worker reads it: with its escapes decoded."""
    return wrap(scene, "around_prose", scene.rng.choice((sentence, sentence, snippet))(scene, personal))


def bare_value(scene: Scene, personal: bool) -> Passage:
    """Values with no clue around them."""
    slot = "bare" if personal else "plain_bare"
    values = []
    for _ in range(scene.rng.choice((1, 1, 1, 2, 3))):
        value = _slot(scene, slot)
        values.append(_decorated(scene, value) if scene.chance(0.15) else value)
        scene.cast.clear()
    return join(scene.rng.choice(("\n", ", ", " / ", "\t", "; ")), values)


def planted(scene: Scene, lines: list[str]) -> Passage:
    """Real code with one personal line among its own."""
    place = scene.rng.randrange(len(lines))
    indent = lines[place][: len(lines[place]) - len(lines[place].lstrip())]
    line = _slot(scene, "planted_line") if scene.chance(0.6) else _frame(scene, "code", True)
    line = [(text if kind else text.replace("\n", "\n" + indent), kind) for text, kind in line]
    return join("\n", (*lines[:place], concat(indent, line), *lines[place:]))


def with_windows_line_ends(passage: Passage) -> Passage:
    """`passage` with CR LF for each line break."""
    return rewrite(passage, lambda text: text.replace("\n", "\r\n"))


# How often each form is drawn.
_CHINESE: dict[Document, int] = {
    sentence: 32,
    request: 10,
    topic: 4,
    paragraph: 10,
    mail: 5,
    chat: 3,
    structured: 13,
    single_field: 6,
    snippet: 10,
    pasted: 5,
    tool_message: 3,
    bare_value: 3,
}
_ENGLISH = _CHINESE | {sentence: 38, mail: 7, terminal: 8, listing: 6}
_FURTHER: dict[Document, int] = {sentence: 13, request: 3, paragraph: 2, mail: 2, form: 2}
FORMS = {"en": _ENGLISH, "zh": _CHINESE} | dict.fromkeys(FURTHER_LANGUAGES, _FURTHER)
