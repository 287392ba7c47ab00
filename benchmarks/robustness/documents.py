"""Fuzz targets for the formats of documents, and their seeds.

Changing the bytes of an archive only ever breaks its checksums. So such an input is its parts as plain
text, each a name and a line feed before its XML, with a zero byte between them, and the target packs it.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence

from benchmarks.robustness import outlook
from pii_worker.errors import InputError
from pii_worker.formats import FORMATS
from pii_worker.formats.context import Context
from pii_worker.formats.encoding import BinaryError
from pii_worker.formats.signatures import COMPOUND_FILE
from pii_worker.formats.syntax import encoded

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


_DRAWING = f'xmlns="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main" {_LINKS}'
_SLIDE_CELL = "<a:tc><a:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></a:txBody></a:tc>"
PPTX_PARTS = {
    "[Content_Types].xml": _TYPES,
    "ppt/presentation.xml": f"<presentation {_DRAWING}/>",
    "ppt/slide1.xml": f"""<sld {_DRAWING}><txBody><a:p><a:t>~</a:t><a:br/></a:p></txBody><a:tbl>
<a:tr>{_SLIDE_CELL.format("Phone")}</a:tr><a:tr>{_SLIDE_CELL.format("~")}</a:tr></a:tbl>
<graphicFrame><oleObj r:id="r0"/></graphicFrame><a:blip r:embed="r1"/></sld>""",
    "ppt/_rels/slide1.xml.rels": _relationships("embeddings/oleObject1.bin", "media/image1.emf"),
    "ppt/embeddings/oleObject1.bin": "~",
    "ppt/media/image1.emf": "~",
}
_OPEN = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style", "manifest")
)


def odf_parts(body: str) -> dict[str, str]:
    """The parts of an OpenDocument file with this `body`."""
    return {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": f"<office:document-content {_OPEN}>{body}</office:document-content>",
        "META-INF/manifest.xml": f"<manifest:manifest {_OPEN}>"
        '<manifest:file-entry manifest:full-path="~.svg"/></manifest:manifest>',
    }


_ODF_BODY = """<office:styles><style:style style:name="a" style:display-name="~"/></office:styles>
<text:p text:style-name="a">a<text:span>~</text:span><text:s/>b<office:annotation><creator>~</creator>
<text:p>c</text:p></office:annotation><text:a href="#~.A1">d</text:a>
<text:date text:date-value="1">2</text:date></text:p>
<table:table table:name="~"><table:table-row><table:table-cell><text:p>Phone</text:p></table:table-cell>
</table:table-row><table:table-row><table:table-cell office:value-type="float" office:value="4155550123"/>
<table:table-cell table:number-columns-repeated="2" table:formula="of:=SUMIF([$'~'.A1];[.B2])+x+1234567"/>
</table:table-row></table:table><table:named-range table:name="x_~"/>"""
_PACKED = {
    "docx": DOCX_PARTS,
    "xlsx": XLSX_PARTS,
    "pptx": PPTX_PARTS,
    "odf": odf_parts(_ODF_BODY) | {"~.svg": "~"},
    "zip": {"~/a_~.csv": "pin,to\n1,~", "~/": "", "b.vcf": "BEGIN:VCARD\nFN:~", "c.png": "~", "d.key": "~"},
    "msg": {
        "0037": "~",
        "1000": "~",
        "1013": "<p>~",
        "1035": "<~@b>",
        "__recip_version1.0_#00000000/3001": "~",
        "__recip_version1.0_#00000000/39FE": "~@b",
        "__attach_version1.0_#00000000/3707": "~.csv",
        "__attach_version1.0_#00000001/__substg1.0_3701000D/001A": "IPM",
    },
}
_TEXTS = {
    "rtf": r"""{\rtf1\ansicpg1252{\fonttbl{\f1\fcharset134 a;}}{\info{\author ~}}
\b\'e9\u-3913?{\f1\'cd\'f5}\par
\intbl Phone\cell ~\cell\row{\field{\*\fldinst HYPERLINK "~"}{\fldrslt\uc0\u233 a\~b}}{\pict\pngblip 8950}
{\object{\*\objdata\bin2 {{}}{\*\revtbl{~;}}}""",
    "vcard": """BEGIN:VCARD\nN;CHARSET=utf-8;ENCODING=QUOTED-PRINTABLE:~;=C3=\n=A9\na.TEL;X="~";CN=~:tel:1\n 2
ADR:;;~\\,a;b;;1\nPHOTO;ENCODING=BASE64:AA\nAA\n\nNOTE:~\\n\n~\nEND:VCARD\n""",
    "notebook": """{"cells": [{"source": ["~\\n", "a"], "attachments": {"~": {"image/png": "AA=="}},
"outputs": [{"data": {"text/html": ["<b>~"], "application/json": {"~": 1}}, "traceback": ["~"]}]}],
"metadata": {"kernelspec": {}, "a": "~"}}""",
}
TARGETS = (*_PACKED, *_TEXTS, "pdf")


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
        "<</Subtype/Image/Width 16/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray"
        f"/Length 16>>stream\n{'!' * 16}\nendstream",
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
    if format in _TEXTS:
        return [_TEXTS[format].encode()]
    parts = _PACKED[format]
    as_text = "\0".join(f"{name}\n{content}" for name, content in parts.items()).encode()
    return [as_text, outlook.message(parts) if format == "msg" else packed(parts)]


def check(format: str, data: bytes) -> None:
    """Read `data`. Unless it is refused, it can be built with every segment masked, and then read again."""
    if format in _PACKED and not data.startswith((b"PK", COMPOUND_FILE)):
        parts = (part.partition(b"\n") for part in data.split(b"\0"))
        named = {name.decode("latin-1")[:200] or "a": content for name, _, content in parts}
        texts = {name: content.decode("latin-1") for name, content in named.items()}
        data = outlook.message(texts) if format == "msg" else packed(named)
    # What is guessed of random bytes changes once they are masked.
    context = Context(encoding="iso8859-1")
    document = FORMATS[format].read(data, context)
    edges = [edge for segment in document.segments for edge in segment[:2]]
    assert edges == sorted(edges) and all(0 <= edge <= len(document.text) for edge in edges)
    built = document.rebuilt(
        [
            (one.start, one.end, encoded(f"<A_{number}>", one.layers))
            for number, one in enumerate(document.segments, 1)
            if one.start < one.end
        ]
    )
    try:
        FORMATS["mail" if format == "msg" else format].read(built, context.afresh())
    except BinaryError:
        return  # A few control characters are a greater share of a shorter text.
    except InputError as error:
        raise AssertionError("the masked file cannot be read") from error
