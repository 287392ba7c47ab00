"""An Office file as a `Document`: every part is read, removed, or named as unread."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from pii_worker import formats
from pii_worker.errors import InputError
from pii_worker.formats.document import Document
from pii_worker.formats.office.archive import EMBEDDED_SUFFIXES, Archive, TooLargeError, detach, local
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.office.names import IDENTIFIER, Names
from pii_worker.formats.office.sweep import sweep
from pii_worker.formats.syntax import Replacement

ReadParts = Callable[[Archive, Contents], None]
"""Reads the parts that are particular to one format."""

_SIGNATURES = "_xmlsignatures/"
# These cannot be masked, and a document looks the same without them.
_REMOVED_PART = re.compile(rf"(?i)docProps/thumbnail\.|.*/printerSettings/|{_SIGNATURES}")
_REMOVED_ELEMENTS = "TitlesOfParts HeadingPairs HLinks printerSettings presenceInfo fldData mentions absPath"

_USUAL_NAME = re.compile(
    r"""\[Content_Types\]\.xml | (?:.*/)?_rels/[^/]*\.rels
      | (?:word|xl)/(?:media/(?:image|hdphoto|media)|embeddings/(?:oleObject|Microsoft_[A-Za-z_\d-]+))\d*\.\w+
      | (?:word|xl|docProps|customXml|docMetadata)/(?!media/|embeddings/)(?:[a-z][A-Za-z]*/)*
        (?:[a-z][A-Za-z]*|LabelInfo)\d*\.(?:xml|vml|bin|odttf|data|dat|html?|mht|rtf|txt|docx)""",
    re.VERBOSE,
)
_TEXT_SUFFIXES = (".txt", ".htm", ".html", ".xhtml", ".csv", ".json")
_SORTS = (
    (re.compile(r"(?i)\.(?:png|jpe?g|gif|bmp|tiff?|[ew]m[fz]|svg|wdp|webp)$"), "a picture"),
    (re.compile(r"/embeddings/|/activeX/"), "an embedded object"),
    (re.compile(r"vbaProject"), "macros"),
    (re.compile(r"/fonts/"), "a font"),
)
_ENCODED_ROOTS = {"DataMashup": "Power Query definitions", "ink": "handwriting"}


def read_package(data: bytes, read_parts: ReadParts) -> Document:
    """The document for the Office file `data`, whose own parts `read_parts` knows."""
    unedited = [_Package(data, read_parts)]

    def build(replacements: Sequence[Replacement]) -> bytes:
        # Building edits the trees, so a second call must read the file again.
        return (unedited.pop() if unedited else _Package(data, read_parts)).build(replacements)

    return unedited[0].contents.document()._replace(build=build)


class _Package:
    def __init__(self, data: bytes, read_parts: ReadParts) -> None:
        self.contents = Contents()
        self._archive = archive = Archive(data)
        self._renamed: dict[str, str] = {}
        self._stems = Names(self.contents, IDENTIFIER)
        self._remove_copies()
        read_parts(archive, self.contents)
        for number, name in enumerate([*archive.trees, *archive.blobs], 1):
            is_usual = _USUAL_NAME.fullmatch(name)
            self.contents.place = name if is_usual else f"part {number} of the archive"
            if not is_usual:
                stem = posixpath.splitext(posixpath.basename(name))[0]
                self._stems.get(stem).followers.append(partial(self._rename, name))
            if name in archive.blobs:
                self._read_blob(name)
            elif sort := _ENCODED_ROOTS.get(local(archive.trees[name])):
                self.contents.unread.append(f"{sort} ({self.contents.place})")
            else:
                sweep(self.contents, archive.trees[name])

    def build(self, replacements: Sequence[Replacement]) -> bytes:
        self.contents.apply(replacements)
        return self._archive.write(self._renamed)

    def _rename(self, name: str, stem: str) -> None:
        self._renamed[name] = posixpath.join(posixpath.dirname(name), stem + posixpath.splitext(name)[1])

    def _remove_copies(self) -> None:
        archive = self._archive
        removed = {name for name in (*archive.trees, *archive.blobs) if _REMOVED_PART.match(name)}
        removed.update(
            target for link, target in archive.links() if link.get("Type", "").endswith("/thumbnail")
        )
        if any(name.startswith(_SIGNATURES) for name in removed):
            self.contents.notes.append(
                "its digital signature does not hold for a changed copy, which has none"
            )
        archive.remove(removed)
        for name, root in archive.trees.items():
            if name.startswith("customXml/"):
                continue
            for element in list(root.iter(*(f"{{*}}{tag}" for tag in _REMOVED_ELEMENTS.split()))):
                detach(element)
            for element in root.iter("{urn:schemas-microsoft-com:vml}*", "{*}pageSetup"):
                for key in element.attrib:
                    # A shape's second copy as a ZIP archive, and the reference to the printer's settings.
                    if str(key).endswith(("}gfxdata", "}id")):
                        del element.attrib[key]

    def _read_blob(self, name: str) -> None:
        blobs, place = self._archive.blobs, self.contents.place
        inner = _embedded(blobs[name], posixpath.splitext(name)[1].lower())
        if inner is None:
            sort = next(
                (sort for pattern, sort in _SORTS if pattern.search(name)), "a part of an unknown kind"
            )
            self.contents.unread += [f"{sort} ({place})"] if blobs[name] else []
            return

        changes: list[Replacement] = []

        def rebuild() -> None:
            rebuilt = inner.rebuilt(changes)
            blobs[name] = rebuilt.encode(errors="replace") if isinstance(rebuilt, str) else rebuilt

        self.contents.add(inner, changes.extend)
        self.contents.finishers.append(rebuild)


def _embedded(content: bytes, suffix: str) -> Document | None:
    """The document for a file within the file, such as a chart's workbook, if it can be read."""
    format = formats.by_suffix(suffix) or formats.FORMATS["text"]
    try:
        if suffix in EMBEDDED_SUFFIXES:
            return format.read(content)
        return format.read(content.decode()) if suffix in _TEXT_SUFFIXES and b"\0" not in content else None
    except TooLargeError:
        raise
    except (InputError, UnicodeDecodeError):
        return None
