"""What a command prints: several rows in one layout, some of people and some of services or bots."""

from .passage import Passage, concat, join, spans_of
from .scene import Scene
from .template import Node, Slot, Template

# What takes a person's place in a row that is nobody's.
_NOBODY = {"same_login": "same_service", "author": "bot", "author_email": "bot_email"}


def listing(scene: Scene, personal: bool) -> Passage:
    """A frame of the folder `listings`, which is a head, then `…`, then the row to repeat."""
    if not personal and scene.chance(0.5):
        # The clean twin of a personal layout, unless it also holds addresses.
        twin = _rows(scene, scene.rng.choice(scene.corpus.frames["listings", True]), personal=False)
        if not spans_of(twin):
            return twin
    return _rows(scene, scene.rng.choice(scene.corpus.frames["listings", personal]), personal=personal)


def _rows(scene: Scene, frame: Template, *, personal: bool) -> Passage:
    head, row = _split(frame)
    nobodys = tuple(_without_person(node) for node in row)
    count = scene.rng.choice((2, 2, 3, 3, 4, 5))
    certain = scene.rng.randrange(count)
    top, rows = scene.fill(head), []
    for place in range(count):
        rows.append(scene.fill(row if personal and (place == certain or scene.chance(0.65)) else nobodys))
        if scene.chance(0.65):
            scene.cast.clear()
    return concat(top, join("\n", rows))


def _split(frame: Template) -> tuple[Template, Template]:
    for place, node in enumerate(frame):
        if isinstance(node, str) and "…" in node:
            before, _, after = node.partition("…")
            return (*frame[:place], before), (after, *frame[place + 1 :])
    return (), frame


def _without_person(node: Node) -> Node:
    if isinstance(node, Slot) and node.name in _NOBODY:
        return Slot(_NOBODY[node.name], None, node.person)
    return node
