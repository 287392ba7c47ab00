"""Fuzz targets for DOCX, XLSX and PDF, and their seeds.

Changing the bytes of an archive only ever breaks its checksums. So an Office input is its parts as plain
text, each a name and a line feed before its XML, with a zero byte between them, and the target packs it.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence

from pii_worker.errors import InputError
from pii_worker.formats import FORMATS

_SCHEMAS = "http://schemas.openxmlformats.org"
_LINKS = f'xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships"'
_WORD = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" {_LINKS}'
_EXCEL = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" {_LINKS}'
_TYPES = f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Override PartName="/~.txt"/></Types>'


def _relationships(*targets: str) -> str:
    links = "".join(f'<Relationship Id="r{index}" Target="{one}"/>' for index, one in enumerate(targets))
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


DOCX_PARTS = {
    "[Content_Types].xml": _TYPES,
    "word/document.xml": f"""<w:document {_WORD}><w:body><w:p><w:bookmarkStart w:name="a_~"/>
<w:r><w:t>Call 415</w:t><w:noBreakHyphen/><w:tab/></w:r><w:del w:author="~"><w:r><w:delText>~</w:delText>
</w:r></w:del><w:ins><w:r><w:t>ada@example.org</w:t></w:r></w:ins><w:r><w:fldChar/>
<w:instrText>REF a_~ \\h "b" c
</w:instrText></w:r></w:p><w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:r>
<w:t>Phone</w:t></w:r></w:p></w:tc></w:tr>
<w:tr><w:tc><w:sdt><w:sdtPr><w:date w:fullDate="1"/></w:sdtPr><w:p><w:r><w:t>~</w:t>
<w:br/><w:t>{{"a":1}}</w:t></w:r></w:p></w:sdt></w:tc></w:tr></w:tbl></w:body></w:document>""",
    "word/styles.xml": f"""<w:styles {_WORD}><w:style w:customStyle="1" w:styleId="a"><w:name w:val="~"/>
<w:next w:val="a"/></w:style></w:styles>""",
    "customXml/item1.xml": '<a b="~">c<d>~</d>e</a>',
    "~.txt": "~",
}
XLSX_PARTS = {
    "[Content_Types].xml": _TYPES,
    "xl/workbook.xml": f"""<workbook {_EXCEL}><sheets><sheet name="~" r:id="r0"/></sheets><definedNames>
<definedName name="a_~">'~'!A1</definedName></definedNames></workbook>""",
    "xl/_rels/workbook.xml.rels": _relationships("sheet1.xml"),
    "xl/sheet1.xml": f"""<worksheet {_EXCEL}><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c>
<c t="inlineStr"><is><t>Born</t></is></c></row><row><c s="1"><v>4155550123</v></c><c s="2"><v>31118.5</v></c>
<c t="str"><f>a_~&amp;"~"&amp;T[[#All],[Phone]]&amp;[1]x:y!A1+1234567</f><v>~</v></c><c><f>DATE(1985,3,12)</f>
</c></row></sheetData><oddHeader>&amp;L~&amp;P</oddHeader></worksheet>""",
    "xl/_rels/sheet1.xml.rels": _relationships("table1.xml"),
    "xl/table1.xml": f'<table {_EXCEL} name="T" ref="A1:A2"><tableColumn name="Phone"/></table>',
    "xl/sharedStrings.xml": f"<sst {_EXCEL}>"
    "<si><r><t>Pho</t></r><r><t>ne</t></r></si><si><t>~</t></si></sst>",
    "xl/styles.xml": f"""<styleSheet {_EXCEL}><numFmts>
<numFmt numFmtId="164" formatCode="000\\-0000"/></numFmts>
<cellXfs><xf/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>""",
    "xl/pivot.xml": f"""<pivotCacheDefinition {_EXCEL}><cacheField name="Phone"><sharedItems minValue="1">
<n v="1"/><s v="~"/></sharedItems></cacheField></pivotCacheDefinition>""",
    "xl/chart.xml": "<ser><numCache><formatCode>d</formatCode><pt><v>9</v></pt></numCache></ser>",
}


def packed(parts: Mapping[str, str | bytes]) -> bytes:
    """A ZIP archive of `parts`."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def pdf_of(pages: Sequence[str], page_entries: str = "") -> bytes:
    """A PDF with these content streams as its `pages`, in which `/F` is a font and `/I` a picture."""
    resources = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</I 3 0 R>>"
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 612 792]>>",
        "<</Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray"
        "/Length 1>>stream\nx\nendstream",
    ]
    for content in pages:
        own = f"/Contents {len(objects) + 2} 0 R{page_entries}"
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources<<{resources}>>{own}>>")
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("latin-1")


def seeds(format: str) -> list[bytes]:
    """Valid inputs for the target of this `format`."""
    if format == "pdf":
        field = "/Annots[<</Subtype/Widget/T(Name)/V(~)>>]"
        return [pdf_of(["BT /F 12 Tf 72 700 Td (ada@example.org) Tj 0 -14 Td (~) Tj ET /I Do"], field)]
    parts = DOCX_PARTS if format == "docx" else XLSX_PARTS
    return ["\0".join(f"{name}\n{content}" for name, content in parts.items()).encode(), packed(parts)]


def check(format: str, data: bytes) -> None:
    """Read `data`. Unless it is refused, it can be built with every segment masked, and then read again."""
    if format != "pdf" and not data.startswith(b"PK"):
        parts = (part.partition(b"\n") for part in data.split(b"\0"))
        data = packed({name.decode("latin-1")[:200] or "a": content for name, _, content in parts})
    document = FORMATS[format].read(data)
    edges = [edge for segment in document.segments for edge in segment[:2]]
    assert edges == sorted(edges) and all(0 <= edge <= len(document.text) for edge in edges)
    built = document.rebuilt(
        [(one.start, one.end, "<A_1>") for one in document.segments if one.start < one.end]
    )
    assert isinstance(built, bytes)
    if format != "pdf":
        try:
            FORMATS[format].read(built)
        except InputError as error:
            raise AssertionError("the masked file cannot be read") from error
