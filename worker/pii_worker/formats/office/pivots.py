"""A pivot table's cache, which is a second copy of its source's cells and may outlive them."""

from collections.abc import Callable
from functools import partial

from pii_worker.formats.grid import Heading
from pii_worker.formats.office.archive import Archive, Element, local, sibling_tag
from pii_worker.formats.office.contents import NUMBER, Contents
from pii_worker.formats.office.names import TEXT, Names
from pii_worker.formats.office.numbers import GENERAL
from pii_worker.formats.office.runs import Run
from pii_worker.formats.syntax import Replacement, replaced

_VALUES = ("s", "n", "d")


def read_pivot_cache(archive: Archive, contents: Contents, part: str) -> None:
    """Add the values of the cache that `part` defines to `contents`, each under its field's name."""
    root = archive.trees[part]
    fields = list(root.iter("{*}cacheField"))
    items = [[item for item in field.iter() if local(item) in _VALUES] for field in fields]
    for related in archive.related(part).values():
        for record in archive.trees.get(related, ()):
            for its, item in zip(items, record, strict=False):
                its += [item] if local(item) in _VALUES else []
    for field, its in zip(fields, items, strict=True):
        _Field(contents, root, field, its)


class _Field:
    def __init__(self, contents: Contents, root: Element, field: Element, items: list[Element]) -> None:
        self._root, self._field, self._items = root, field, items
        self._is_changed = False
        # Shared items must stay distinct, as names must.
        self._shared = Names(contents, TEXT)
        heading = Heading((field.get("name", ""),), field)
        for item in items:
            run = Run.of(item, "v")
            text = contents.claim([run]).text
            if local(item) != "s":
                text = GENERAL.show(text).removesuffix("T00:00:00")
            store = run.write
            if next(item.iterancestors("{*}sharedItems"), None) is not None:
                name = self._shared.get(text, read=False)
                name.followers.append(run.write)
                store = name.change
            layers = () if local(item) == "s" else NUMBER
            contents.add_value(text, partial(self._write, text, store), heading, layers)

    def _write(self, text: str, store: Callable[[str], None], replacements: list[Replacement]) -> None:
        store(replaced(text, replacements))
        if not self._is_changed:
            self._is_changed = True
            self._turn_to_text()

    def _turn_to_text(self) -> None:
        """The field's least and greatest value go too. A refresh gives it back its types."""
        for item in self._items:
            item.tag = sibling_tag(item, "s")
        for summary in self._field.iter("{*}sharedItems", "{*}rangePr"):
            for key in set(summary.attrib) - {
                "count",
                "containsBlank",
                "longText",
                "groupBy",
                "groupInterval",
            }:
                del summary.attrib[key]
        if self._root.find("{*}cacheSource/{*}worksheetSource") is not None:
            self._root.set("refreshOnLoad", "1")
