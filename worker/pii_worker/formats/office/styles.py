"""The names that an author gave to Word styles. Word makes an ID from each name, so that must follow."""

from functools import partial

from pii_worker.formats.office.archive import Archive, Element, attribute, attribute_key
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.office.names import IDENTIFIER, TEXT, Names
from pii_worker.formats.office.runs import Run

_REFERENCES = ("pStyle", "rStyle", "tblStyle", "basedOn", "next", "link", "numStyleLink", "styleLink")


def read_style_names(archive: Archive, contents: Contents) -> None:
    """Add the names of the custom styles in `archive` to `contents`."""
    names, new_ids = Names(contents, TEXT), dict[str, str]()

    def rename(style: Element, suffix: str, name: str) -> None:
        _name_of(style).write(name + suffix)
        new_ids[attribute(style, "styleId")] = new_id = IDENTIFIER.written(name, suffix)
        style.set(attribute_key(style, "styleId") or "styleId", new_id)

    def follow_ids() -> None:
        for root in archive.trees.values() if new_ids else ():
            for reference in root.iter(*(f"{{*}}{tag}" for tag in _REFERENCES)):
                if new_id := new_ids.get(attribute(reference, "val")):
                    reference.set(attribute_key(reference, "val") or "val", new_id)

    for _, root in archive.roots("styles"):
        styles = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        for style in filter(_is_custom, styles.values()):
            # For a paragraph style "Quote", Word itself makes a character style "Quote Char".
            is_twin = attribute(style, "type") == "character"
            source = styles.get(attribute(style.find("{*}link"), "val"), style) if is_twin else style
            if _is_custom(source):
                name, stem = _name_of(style).text, _name_of(source).text
                stem = stem if name.startswith(stem) else name
                names.get(stem).followers.append(partial(rename, style, name.removeprefix(stem)))
    contents.finishers.append(follow_ids)


def _is_custom(style: Element) -> bool:
    return attribute(style, "customStyle") in ("1", "true")


def _name_of(style: Element) -> Run:
    name = style.find("{*}name")
    return Run("") if name is None else Run.of(name, attribute_key(name, "val") or "val")
