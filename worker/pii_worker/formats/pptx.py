"""PowerPoint presentations. All of their text is drawn in shapes and tables, which `office.sweep` reads."""

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.office.archive import Archive
from pii_worker.formats.office.contents import Contents
from pii_worker.formats.office.formulas import read_chart_references
from pii_worker.formats.office.package import read_package


def read(data: bytes, context: Context) -> Document:
    """The texts of the PPTX file `data`."""
    return read_package(data, context, _read_parts)


def _read_parts(archive: Archive, contents: Contents) -> None:
    if not archive.roots("presentation"):
        raise InputError("is no presentation; save it as PPTX, or give it the suffix that it needs")
    read_chart_references(archive, contents)
