"""The ZIP archive of an Office file: opened within limits, and written again with nothing but its parts."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import TypeAlias
from urllib.parse import quote, unquote

from lxml import etree

from pii_worker.errors import InputError
from pii_worker.formats import OLD_OFFICE, zip_members
from pii_worker.formats.context import Context
from pii_worker.formats.signatures import COMPOUND_FILE
from pii_worker.formats.zip_members import DAMAGED, ENCRYPTED, Member

Element: TypeAlias = etree._Element

CONTENT_TYPES = "[Content_Types].xml"

_XML_SUFFIXES = (".xml", ".rels", ".vml", ".rdf")


class XmlArchive:
    """The parts of the Office or OpenDocument file `data`.

    Attributes:
        trees: The root of each XML part, by name. They are edited in place.
        blobs: The other parts.
    """

    def __init__(self, data: bytes, context: Context) -> None:
        if data.startswith(COMPOUND_FILE):
            raise InputError(ENCRYPTED if "EncryptedPackage".encode("utf-16-le") in data else OLD_OFFICE)
        self.trees: dict[str, Element] = {}
        self.blobs: dict[str, bytes] = {}
        members = [member for member in zip_members.unpack(data, context) if not member.name.endswith("/")]
        _check_members(members, context)
        self._order = [member.name for member in members]
        for name, content, *_ in members:
            root = _parse(content, must_be_xml=not name.endswith(".vml")) if _is_xml(name) else None
            if root is None:
                self.blobs[name] = content
            else:
                self.trees[name] = root

    def roots(self, *names: str) -> list[tuple[str, Element]]:
        """The XML parts whose root element has one of these local `names`."""
        return [(part, root) for part, root in self.trees.items() if local(root) in names]

    def write(self, renamed: Mapping[str, str]) -> bytes:
        """The archive, without comments, times or extra fields. `renamed` gives some parts new names."""
        names = [
            name
            for name in dict.fromkeys([*self._order, *self.trees])
            if name in self.trees or name in self.blobs
        ]
        return zip_members.pack(
            Member(
                renamed.get(name, name),
                _serialised(self.trees[name]) if name in self.trees else self.blobs[name],
            )
            for name in names
        )


class Archive(XmlArchive):
    """A Word, Excel or PowerPoint file, whose parts are tied together by relationships."""

    def __init__(self, data: bytes, context: Context) -> None:
        super().__init__(data, context)
        if CONTENT_TYPES not in self.trees:
            raise InputError("is a ZIP archive but no Office file; unpack it first")
        for name, root in self.trees.items():
            is_links = local(root) == "Relationships" and all(local(link) == "Relationship" for link in root)
            if name.lower().endswith(".rels") and not is_links:
                raise InputError(DAMAGED.format("a link between its parts is broken"))
        self._spelling = {name.lower(): name for name in self._order}

    def related(self, part: str) -> dict[str, str]:
        """The parts that `part` refers to, by relationship ID."""
        return {link.get("Id", ""): target for link, target in self._links_in(_links_part(part))}

    def links(self) -> Iterator[tuple[Element, str]]:
        """Each relationship to a part of the archive, with that part's name."""
        for name, _ in self.roots("Relationships"):
            yield from self._links_in(name)

    def _links_in(self, name: str) -> Iterator[tuple[Element, str]]:
        folder = posixpath.dirname(posixpath.dirname(name))
        for link in list(self.trees.get(name, ())):
            if link.get("TargetMode") != "External":
                path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
                target = self._spelling.get(path.lower()) or self._spelling.get(unquote(path).lower())
                if target:
                    yield link, target

    def add(self, part: str, root: Element, media_type: str, owner: str, relation: str) -> str:
        """Add `root` as the new `part`, which `owner` refers to. Returns that relationship's ID."""
        self.trees[part], self._spelling[part.lower()] = root, part
        self.set_media_type(part, media_type)
        links = self.trees[_links_part(owner)]
        taken = {link.get("Id") for link in links}
        name = next(name for number in range(len(taken) + 1) if (name := f"rId{number + 1}") not in taken)
        etree.SubElement(links, sibling_tag(links, "Relationship"), Id=name, Type=relation, Target=f"/{part}")
        return name

    def set_media_type(self, part: str, media_type: str) -> None:
        """Declare what `part` holds, whatever its suffix says."""
        types = self.trees[CONTENT_TYPES]
        entry = next((entry for entry, name in self._overrides() if name == part), None)
        if entry is None:
            entry = etree.SubElement(types, sibling_tag(types, "Override"), PartName="/" + quote(part))
        entry.set("ContentType", media_type)

    def remove(self, parts: set[str]) -> None:
        """Take `parts` out, with the relationships and content types that name them."""
        for link, target in self.links():
            if target in parts:
                detach(link)
        for entry, name in self._overrides():
            if name in parts:
                detach(entry)
        for name in (*parts, *map(_links_part, parts)):
            self.trees.pop(name, None)
            self.blobs.pop(name, None)

    def _overrides(self) -> Iterator[tuple[Element, str]]:
        for entry in list(self.trees[CONTENT_TYPES]):
            path = entry.get("PartName", "").lstrip("/").lower()
            yield entry, self._spelling.get(path) or self._spelling.get(unquote(path), "")

    def write(self, renamed: Mapping[str, str]) -> bytes:
        for link, target in self.links():
            if target in renamed:
                link.set("Target", "/" + quote(renamed[target]))
        for entry, name in self._overrides():
            if name in renamed:
                entry.set("PartName", "/" + quote(renamed[name]))
        return super().write(
            {**renamed, **{_links_part(old): _links_part(new) for old, new in renamed.items()}}
        )


def local(element: Element) -> str:
    """`element`'s name without its namespace, which differs between the strict and the usual file format."""
    return element.tag.rpartition("}")[2]


def sibling_tag(element: Element, name: str) -> str:
    """The tag for `name` in `element`'s namespace."""
    return element.tag.removesuffix(local(element)) + name


def attribute_key(element: Element, name: str) -> str | None:
    """The full name of `element`'s attribute with the local `name`, if it has one."""
    return next((str(key) for key in element.attrib if str(key).rpartition("}")[2] == name), None)


def attribute(element: Element | None, name: str) -> str:
    """The value of `element`'s attribute with the local `name`, or an empty string."""
    return "" if element is None else element.get(attribute_key(element, name) or name, "")


def whole_number(text: str | None, default: int = 0) -> int:
    """The index or count that `text` holds, or else `default`."""
    text = (text or "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else default


def detach(element: Element) -> None:
    """Take `element` out of its tree, and leave the text that follows it."""
    parent, before = element.getparent(), element.getprevious()
    if parent is not None:
        if element.tail and before is not None:
            before.tail = (before.tail or "") + element.tail
        elif element.tail:
            parent.text = (parent.text or "") + element.tail
        parent.remove(element)


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _is_xml(name: str) -> bool:
    return name.lower().endswith(_XML_SUFFIXES)


def _check_members(members: list[Member], context: Context) -> None:
    for name, content, *_ in members:
        if _is_xml(name):
            context.spend("xml", len(content))
            context.spend("marks", content.count(b"<") + content.count(b"="))
        # Only OpenDocument says so here, and its parts would otherwise look damaged.
        if name == "META-INF/manifest.xml" and b"encryption-data" in content:
            raise InputError(ENCRYPTED)
    if len({member.name.lower() for member in members}) < len(members):
        raise InputError(DAMAGED.format("two of its parts have one name"))
    if any(posixpath.basename(member.name).lower() == ".xml" for member in members):
        raise InputError(DAMAGED.format("a part has no name"))


def _parse(content: bytes, *, must_be_xml: bool) -> Element | None:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        if must_be_xml and content:
            raise InputError(DAMAGED.format("a part is not valid XML")) from None
        return None
    if root.getroottree().docinfo.internalDTD is not None:
        raise InputError(DAMAGED.format("a part has a DOCTYPE, which may declare XML entities"))
    return root


def _serialised(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
