"""Filling templates: one scene is one example, with its language and its cast."""

from dataclasses import dataclass, field
from random import Random

from .corpus import Corpus
from .grammar import PARTICLES, particle
from .locales import HOME_LOCALES, Locales
from .passage import Passage, text_of
from .people import PARTS, Person, draw_person
from .template import Choice, Run, Slot, Template
from .values import COMPUTED, LOCAL


@dataclass(slots=True)
class Scene:
    """The state of one example. `cast` holds the people drawn so far, so that each keeps one name."""

    rng: Random
    corpus: Corpus
    locales: Locales
    language: str
    # Placeholders stand where values would, which gives every personal frame a clean twin.
    blank: bool = False
    cast: dict[tuple[str, int], Person] = field(default_factory=dict)
    # A list named `same_...` is drawn once for each person, as a login name must be.
    kept: dict[tuple[str, Person], Passage] = field(default_factory=dict)

    def chance(self, probability: float) -> bool:
        """True with the given `probability`."""
        return self.rng.random() < probability

    def fill(self, template: Template) -> Passage:
        """`template` with every slot and choice drawn."""
        pieces: Passage = []
        self._expand(template, self.language, 1, pieces)
        return pieces

    def word(self, slot: str) -> str:
        """An entry of the word list named `slot`, as plain text."""
        return text_of(self.fill((Slot(slot, None, None),)))

    def _expand(self, template: Template, language: str, person: int, pieces: Passage) -> None:
        rng = self.rng
        for node in template:
            if isinstance(node, str):
                pieces.append((node, None))
            elif isinstance(node, Slot):
                self._expand_slot(node.name, node.language or language, node.person or person, pieces)
            elif isinstance(node, Choice):
                self._expand(rng.choice(node.options), language, person, pieces)
            elif isinstance(node, Run):
                length = rng.randint(node.shortest, node.longest)
                pieces.append(("".join(rng.choices(node.alphabet, k=length)), None))
            else:
                pieces.append((str(rng.randint(node.low, node.high)).zfill(node.width), None))

    def _person(self, language: str, person: int) -> Person:
        if (language, person) not in self.cast:
            self.cast[language, person] = draw_person(self.rng, language, self.word)
        return self.cast[language, person]

    def _expand_slot(self, name: str, language: str, person: int, pieces: Passage) -> None:
        if name in PARTS:
            pieces.append((PARTS[name](self._person(language, person)), None))
        elif name in PARTICLES:
            pieces.append((particle(name, text_of(pieces)), None))
        elif name.startswith("same_"):
            key = name, self._person(language, person)
            if key not in self.kept:
                entry = self.rng.choice(self.corpus.words[language][name].entries)
                self._expand(entry, language, person, self.kept.setdefault(key, []))
            pieces += self.kept[key]
        elif name in COMPUTED:
            pieces.append((COMPUTED[name](self.rng, self.locales), None))
        elif name in LOCAL:
            home = self.rng.choice(HOME_LOCALES[language])
            pieces.append((LOCAL[name](self.rng, self.locales, home), None))
        elif (listed := self.corpus.words[language][name]).kind is None:
            self._expand(self.rng.choice(listed.entries), language, person, pieces)
        elif self.blank:
            self._expand_slot(f"blank_{listed.kind}", language, person, pieces)
        else:
            value: Passage = []
            self._expand(self.rng.choice(listed.entries), language, person, value)
            pieces.append((text_of(value).strip(), listed.kind))
