"""Seeded training examples for the ten kinds, half of them clean look-alikes."""

from collections.abc import Iterable, Iterator
from os import PathLike
from random import Random

from pii_manifests.errors import PiiError
from pii_trainer.datasets import Example

from .corpus import FURTHER_LANGUAGES, load_corpus
from .documents import FORMS, planted, with_windows_line_ends
from .locales import Locales
from .passage import Passage, concat, spans_of, text_of
from .scene import Scene
from .sources import Excerpts, default_clean_sources

__all__ = ["default_clean_sources", "generate"]

_LANGUAGE_SHARES = {"en": 53, "zh": 20} | dict.fromkeys(FURTHER_LANGUAGES, 3)
_REAL_AMONG_CLEAN = 0.2
_PLANTED_AMONG_PERSONAL = 0.04
_BLANK_AMONG_CLEAN = 0.06


def generate(count: int, seed: int, clean_sources: Iterable[str | PathLike[str]] = ()) -> Iterator[Example]:
    """`count` examples, the same for the same seed, sources and Faker version.

    `clean_sources` are files or folders of real code and text, such as `default_clean_sources()`.
    """
    if count < 0:
        raise PiiError(f"Cannot generate {count} examples: give a count of 0 or more")
    if isinstance(clean_sources, str | PathLike):
        clean_sources = [clean_sources]
    return _examples(count, seed, Excerpts(clean_sources))


def _examples(count: int, seed: int, excerpts: Excerpts) -> Iterator[Example]:
    rng = Random(f"generator {seed}")
    corpus, locales = load_corpus(), Locales(rng)
    for index in range(count):
        (language,) = rng.choices(list(_LANGUAGE_SHARES), list(_LANGUAGE_SHARES.values()))
        scene = Scene(rng, corpus, locales, language)
        form, passage = _draw(scene, excerpts, personal=index % 2 == 0)
        if scene.chance(0.02):
            passage = with_windows_line_ends(passage)
        name = f"generated-{seed}-{index}-{scene.language}-{form}"
        yield Example(text=text_of(passage), spans=spans_of(passage), id=name, kinds=None)


def _draw(scene: Scene, excerpts: Excerpts, *, personal: bool) -> tuple[str, Passage]:
    real = scene.chance(_PLANTED_AMONG_PERSONAL if personal else _REAL_AMONG_CLEAN)
    if real and (lines := excerpts.draw(scene.rng)):
        return ("planted", planted(scene, lines)) if personal else ("real", concat("\n".join(lines)))
    scene.blank = not personal and scene.chance(_BLANK_AMONG_CLEAN)
    forms = FORMS[scene.language]
    (document,) = scene.rng.choices(list(forms), list(forms.values()))
    return document.__name__, document(scene, personal or scene.blank)
