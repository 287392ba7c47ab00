import io
import zipfile

import docx
import pytest
import xlsxwriter
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from benchmarks.robustness.documents import DOCX_PARTS, packed
from pii_worker.formats import FORMATS

EMAIL = "mkeller@northwind-mail.com"


def saved(document):
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()


def with_body(xml, **parts):
    body = f"<w:document {nsdecls('w', 'r', 'a', 'wp')}><w:body>{xml}</w:body></w:document>"
    return packed(
        {"[Content_Types].xml": DOCX_PARTS["[Content_Types].xml"], "word/document.xml": body, **parts}
    )


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


@pytest.fixture(scope="module")
def letter():
    document = docx.Document()
    paragraph = document.add_paragraph("Write to ")
    paragraph.add_run(EMAIL[:5]).bold = True
    paragraph.add_run(EMAIL[5:] + " & wait.").italic = True
    document.add_comment(paragraph.runs, f"Is {EMAIL} right?", author="Priya Raman", initials="PR")
    link = document.part.relate_to(f"mailto:{EMAIL}", RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    paragraph._p.append(
        parse_xml(f'<w:hyperlink {nsdecls("w", "r")} r:id="{link}">{run("mail")}</w:hyperlink>')
    )
    rows = [
        ("Last name", "Password", "Qty"),
        ("Okafor", "tulip-Rain7", "4"),
        ("Lindqvist", "x9!Kq2#mv", "12"),
    ]
    for row, texts in zip(document.add_table(3, 3).rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.add_paragraph("Signed", document.styles.add_style("Maria Keller note", WD_STYLE_TYPE.PARAGRAPH))
    document.sections[0].header.paragraphs[0].text = "File of Maria Keller"
    document.sections[0].footer.paragraphs[0].text = EMAIL
    document.core_properties.author = "Jonas Weber"
    document.core_properties.last_modified_by = "jweber2"
    document.core_properties.title = "Letter to Maria Keller"
    return saved(document)


def test_no_original_stays_and_the_formatting_does(mask, letter):
    masked = mask("docx", letter)
    everything = masked.everything()
    for original in (
        "northwind",
        "Keller",
        "Priya",
        '"PR"',
        "Okafor",
        "tulip",
        "Kq2",
        "Weber",
        "jweber",
        "thumbnail",
    ):
        assert original not in everything
    document = docx.Document(masked.file)
    runs = [(one.text, one.bold, one.italic) for one in document.paragraphs[0].runs[:3]]
    assert runs == [("Write to ", None, None), ("<EMAIL_1>", True, None), (" & wait.", None, True)]
    assert document.paragraphs[0].hyperlinks[0].address == "mailto:%3CEMAIL_1%3E"
    assert [cell.text for cell in document.tables[0].rows[0].cells] == ["Last name", "Password", "Qty"]
    assert document.tables[0].cell(2, 2).text == "12"
    assert document.paragraphs[1].style.name.endswith("> note")


def test_restoring_gives_the_text_back(mask, letter):
    restored = mask("docx", letter).restored()
    assert FORMATS["docx"].read(restored.data).text == FORMATS["docx"].read(letter).text
    assert [comment.initials for comment in docx.Document(restored.file).comments] == ["PR"]


def test_masking_again_changes_nothing(mask, letter):
    once = mask("docx", letter)
    assert mask("docx", once.data).parts() == once.parts()


def test_a_document_can_be_built_twice(letter):
    document = FORMATS["docx"].read(letter)
    assert (
        docx.Document(io.BytesIO(document.rebuilt([(0, 5, "Send")]))).paragraphs[0].text.startswith("Send to")
    )
    assert docx.Document(io.BytesIO(document.rebuilt([]))).paragraphs[0].text.startswith("Write to")


def test_a_blank_document_holds_nothing_to_mask(mask):
    assert mask("docx", saved(docx.Document())).vault == {}


@pytest.mark.parametrize(
    "xml",
    [
        f"<w:del><w:r><w:delText>{EMAIL}</w:delText></w:r></w:del>",
        f'<w:ins w:author="Priya Keller">{run("x")}</w:ins>',
        f"<w:moveFrom>{run(EMAIL)}</w:moveFrom>",
        f"<w:r><w:rPr><w:vanish/></w:rPr><w:t>{EMAIL}</w:t></w:r>",
        "<w:r><w:t>mkeller@northwind</w:t><w:noBreakHyphen/><w:t>mail.com</w:t></w:r>",
        f'<w:r><w:instrText>HYPERLINK "mailto:{EMAIL[:4]}</w:instrText>'
        f'<w:instrText>{EMAIL[4:]}"</w:instrText></w:r>',
        '<w:fldSimple w:instr="AUTHOR Maria Keller \\* MERGEFORMAT"/>',
        '<w:bookmarkStart w:name="Maria_Keller"/><w:r><w:instrText>REF Maria_Keller \\h</w:instrText></w:r>',
        '<w:r><w:drawing><wp:docPr name="Maria Keller.png" descr="Photo of Maria Keller"/></w:drawing></w:r>',
        f"<w:pict><w:txbxContent><w:p>{run('Maria Kel')}{run('ler')}</w:p></w:txbxContent></w:pict>",
        "<w:drawing><a:txBody><a:p><a:t>Maria Kel</a:t><a:t>ler</a:t></a:p></a:txBody></w:drawing>",
        '<w:sdt><w:sdtPr><w:listItem w:displayText="Maria Keller" w:value="Maria Keller"/></w:sdtPr></w:sdt>',
        f'<w:future w:detail="for Maria Keller">{EMAIL}</w:future>',
    ],
)
def test_each_place_in_a_paragraph_is_masked_and_restored(mask, xml):
    original = with_body(f"<w:p>{xml}</w:p>")
    masked = mask("docx", original)
    assert "keller" not in masked.everything().lower() and "northwind" not in masked.everything()
    assert FORMATS["docx"].read(masked.restored().data).text == FORMATS["docx"].read(original).text


def test_a_value_that_was_corrected_is_masked_in_both_versions(mask):
    change = f"<w:del><w:r><w:delText>0958</w:delText></w:r></w:del><w:ins>{run('0123')}</w:ins>"
    masked = mask("docx", with_body(f"<w:p>{run('Call +44 20 7946 ')}{change}</w:p>"))
    assert not any(digits in masked.everything() for digits in ("7946", "0958", "0123"))
    assert change in masked.restored().everything()


def test_a_date_control_loses_its_hidden_copy(mask):
    control = '<w:sdtPr><w:date w:fullDate="1985-03-12T00:00:00Z"/></w:sdtPr>'
    cells = f"<w:tc><w:p>{run('Date of birth')}</w:p></w:tc>"
    cells += f"<w:tc><w:p><w:sdt>{control}{run('12.03.1985')}</w:sdt>"
    assert (
        "1985"
        not in mask("docx", with_body(f"<w:tbl><w:tr>{cells}</w:p></w:tc></w:tr></w:tbl>")).everything()
    )


def test_other_parts_are_read_or_named(mask):
    workbook = io.BytesIO()
    with xlsxwriter.Workbook(workbook) as book:
        book.add_worksheet().write(0, 0, EMAIL)
    split = run(EMAIL[:9]) + run(EMAIL[9:])
    parts = {
        "word/footnotes.xml": f"<w:footnotes {nsdecls('w')}><w:p>{split}</w:p></w:footnotes>",
        "customXml/item1.xml": '<a surname="Okafor"><!-- Keller --><password>tulip-Rain7</password></a>',
        "word/embeddings/Microsoft_Excel_Worksheet.xlsx": workbook.getvalue(),
        "word/afchunk.html": f"<p>{EMAIL}</p>",
        "word/media/image1.png": b"\x89PNG",
        "word/media/Maria Keller.png": b"\x89PNG",
        "word/embeddings/oleObject1.bin": b"\0",
        "word/strange.dat": b"\0",
    }
    original = io.BytesIO(with_body("", **parts))
    with zipfile.ZipFile(original, "a") as archive:
        archive.comment = EMAIL.encode()
    masked = mask("docx", original.getvalue())
    assert not any(value in masked.everything() for value in ("northwind", "Keller", "Okafor", "tulip"))
    assert b"northwind" not in masked.data
    assert FORMATS["docx"].read(original.getvalue()).unread == (
        "a picture (word/media/image1.png)",
        "a picture (part 8 of the archive)",
        "an embedded object (word/embeddings/oleObject1.bin)",
        "a part of an unknown kind (word/strange.dat)",
    )
