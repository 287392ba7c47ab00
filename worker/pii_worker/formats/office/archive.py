"""The ZIP archive of an Office file: opened within limits, and written again with nothing but its parts."""

import io
import posixpath
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeAlias
from urllib.parse import quote, unquote

from lxml import etree

from pii_worker.errors import InputError
from pii_worker.limits import MIB

Element: TypeAlias = etree._Element

CONTENT_TYPES = "[Content_Types].xml"
EMBEDDED_SUFFIXES = (".docx", ".docm", ".xlsx", ".xlsm")
DAMAGED = "is damaged ({}); open it in the program that made it, and save it again"

MAX_EXPANDED_BYTES = 256 * MIB
MAX_XML_BYTES = 64 * MIB
MAX_XML_MARKS = 4_000_000
MAX_PARTS = 10_000
MAX_EMBEDDING = 3

_XML_SUFFIXES = (".xml", ".rels", ".vml")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "is encrypted; save a copy without the password"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError)


class TooLargeError(InputError):
    """The file is over one of the limits."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}, which is over the limit; split it, or export it as text or CSV")


class Archive:
    """The parts of the Office file `data`.

    Attributes:
        trees: The root of each XML part, by name. They are edited in place.
        blobs: The other parts.
    """

    def __init__(self, data: bytes) -> None:
        self.trees: dict[str, Element] = {}
        self.blobs: dict[str, bytes] = {}
        parts = _unpack(data, Counter(), depth=0)
        self._order = list(parts)
        for name, content in parts.items():
            root = _parse(content, must_be_xml=not name.endswith(".vml")) if _is_xml(name) else None
            if root is None:
                self.blobs[name] = content
            else:
                self.trees[name] = root
        if CONTENT_TYPES not in self.trees:
            raise InputError("is a ZIP archive but no Word or Excel file; unpack it first")
        self._spelling = {name.lower(): name for name in parts}

    def roots(self, *names: str) -> list[tuple[str, Element]]:
        """The XML parts whose root element has one of these local `names`."""
        return [(part, root) for part, root in self.trees.items() if local(root) in names]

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
            if local(link) == "Relationship" and link.get("TargetMode") != "External":
                path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
                target = self._spelling.get(path.lower()) or self._spelling.get(unquote(path).lower())
                if target:
                    yield link, target

    def remove(self, parts: set[str]) -> None:
        """Take `parts` out, with the relationships and content types that name them."""
        for link, target in self.links():
            if target in parts:
                detach(link)
        for entry, name in self._overrides():
            if name in parts:
                detach(entry)
        for name in parts:
            self.trees.pop(name, None)
            self.blobs.pop(name, None)

    def _overrides(self) -> Iterator[tuple[Element, str]]:
        for entry in list(self.trees[CONTENT_TYPES]):
            path = entry.get("PartName", "").lstrip("/").lower()
            yield entry, self._spelling.get(path) or self._spelling.get(unquote(path), "")

    def write(self, renamed: Mapping[str, str]) -> bytes:
        """The archive, without comments, times or extra fields. `renamed` gives some parts new names."""
        for link, target in self.links():
            if target in renamed:
                link.set("Target", "/" + quote(renamed[target]))
        for entry, name in self._overrides():
            if name in renamed:
                entry.set("PartName", "/" + quote(renamed[name]))
        names = {**renamed, **{_links_part(old): _links_part(new) for old, new in renamed.items()}}
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name in self._order:
                content = _serialised(self.trees[name]) if name in self.trees else self.blobs.get(name)
                if content is not None:
                    archive.writestr(zipfile.ZipInfo(names.get(name, name)), content, zipfile.ZIP_DEFLATED)
        return output.getvalue()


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
    """Take `element` out of its tree."""
    parent = element.getparent()
    if parent is not None:
        parent.remove(element)


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _is_xml(name: str) -> bool:
    return name.lower().endswith(_XML_SUFFIXES)


def _unpack(data: bytes, spent: Counter[str], depth: int) -> dict[str, bytes]:
    """The parts of `data`. Those of the files embedded in it count towards the same limits."""
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(_ENCRYPTED)
        raise InputError(
            "is encrypted, or in the old binary format; save it as DOCX or XLSX with no password"
        )
    if depth > MAX_EMBEDDING:
        raise TooLargeError(f"has documents embedded more than {MAX_EMBEDDING} deep")
    # Counted before the directory is parsed, which takes a kilobyte of memory for each entry.
    spent["parts"] += data.count(b"PK\x01\x02")
    if spent["parts"] > MAX_PARTS:
        raise TooLargeError(f"has more than {MAX_PARTS:,} parts")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith("/")]
            _check_members(members, spent)
            # Asking for the declared size stops the decompressor there, even if the directory lies.
            parts = {member.filename: archive.open(member).read(member.file_size + 1) for member in members}
    except _ZIP_FAULTS:
        raise InputError(DAMAGED.format("it is no complete ZIP archive")) from None
    for name, content in parts.items():
        if _is_xml(name):
            spent["marks"] += content.count(b"<") + content.count(b"=")
            if spent["marks"] > MAX_XML_MARKS:
                raise TooLargeError(f"has more than {MAX_XML_MARKS:,} XML tags and attributes")
        elif name.lower().endswith(EMBEDDED_SUFFIXES):
            try:
                _unpack(content, spent, depth + 1)
            except TooLargeError:
                raise
            except InputError:
                continue  # It will be named as unread.
    return parts


def _check_members(members: list[zipfile.ZipInfo], spent: Counter[str]) -> None:
    spent["bytes"] += sum(member.file_size for member in members)
    spent["xml"] += sum(member.file_size for member in members if _is_xml(member.filename))
    if spent["bytes"] > MAX_EXPANDED_BYTES:
        raise TooLargeError(f"expands to more than {MAX_EXPANDED_BYTES // MIB} MiB")
    if spent["xml"] > MAX_XML_BYTES:
        raise TooLargeError(f"expands to more than {MAX_XML_BYTES // MIB} MiB of XML")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(_ENCRYPTED)
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(DAMAGED.format("it uses a compression that Office does not"))
    if len({member.filename.lower() for member in members}) < len(members):
        raise InputError(DAMAGED.format("two of its parts have one name"))
    if any(posixpath.basename(member.filename).lower() == ".xml" for member in members):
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
