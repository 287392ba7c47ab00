"""Records of named fields, some personal and most not."""

from collections.abc import Callable
from dataclasses import dataclass

from .corpus import Field
from .passage import Passage
from .scene import Scene

Row = list[tuple[str, Passage]]
KeyStyle = Callable[[str], str]


def snake(key: str) -> str:
    """`key` as in first_name."""
    return key.replace(" ", "_")


def camel(key: str) -> str:
    """`key` as in firstName."""
    head, *rest = key.split(" ")
    return head + "".join(word.title() for word in rest)


def pascal(key: str) -> str:
    """`key` as in FirstName."""
    return key.title().replace(" ", "")


def kebab(key: str) -> str:
    """`key` as in first-name."""
    return key.replace(" ", "-")


def shout(key: str) -> str:
    """`key` as in FIRST_NAME."""
    return snake(key).upper()


def header(key: str) -> str:
    """`key` as in X-First-Name."""
    return "X-" + kebab(key.title())


@dataclass(frozen=True, slots=True)
class Record:
    """The shape of a record. Each `row` fills it anew, for another person."""

    scene: Scene
    subject: str
    columns: tuple[tuple[str, Field], ...]

    def row(self, *styles: KeyStyle) -> Row:
        style = self.scene.rng.choice(styles)
        self.scene.cast.clear()
        return [(style(key), self.scene.fill(field.value)) for key, field in self.columns]

    def rows(self, *styles: KeyStyle) -> list[Row]:
        style = self.scene.rng.choice(styles)
        return [self.row(style) for _ in range(self.scene.rng.choice((1, 2, 2, 3)))]


def draw_record(scene: Scene, personal: bool, most: int = 6) -> Record:
    """A record of at most `most` fields from `scene`, some of which hold values if `personal`."""
    rng = scene.rng
    subject = rng.choice(list(scene.corpus.fields))
    fields = scene.corpus.fields[subject]
    size = rng.randint(min(2, most), most)
    wanted = rng.randint(1, max(1, size - 1)) if personal else 0
    chosen = []
    for is_personal, count in ((True, wanted), (False, size - wanted)):
        pool = [field for field in fields if field.personal == is_personal]
        chosen += rng.sample(pool, min(count, len(pool)))
    # The files list fields in a natural order.
    if scene.chance(0.5):
        chosen.sort(key=fields.index)
    else:
        rng.shuffle(chosen)
    english = scene.language == "en" or scene.chance(0.45)
    keys = (rng.choice([key for key in f.keys if key.isascii() == english] or f.keys[:1]) for f in chosen)
    return Record(scene, scene.word(f"subject_{subject}"), tuple(zip(keys, chosen, strict=True)))
