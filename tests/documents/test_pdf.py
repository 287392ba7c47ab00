import io
import subprocess
import sys

import pypdf
import pytest

from benchmarks.robustness.documents import pdf_of
from pii_worker.errors import InputError
from pii_worker.formats import FORMATS

PICTURE = "/I Do"


def page_of(*rows):
    cells = (
        f"BT /F 10 Tf {72 + 150 * column} {700 - 14 * line} Td ({text}) Tj ET"
        for line, row in enumerate(rows)
        for column, text in enumerate(row.split("|"))
    )
    return "\n".join(cells)


def rewritten(data, change):
    writer, output = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    change(writer)
    writer.write(output)
    return output.getvalue()


def test_it_gives_masked_text_page_by_page(mask):
    data = pdf_of([page_of("Dear Maria Keller,"), page_of("Write to mkeller@northwind-mail.com")])
    assert mask("pdf", data).data == b"Dear <PRIVATE_PERSON_1>,\n\fWrite to <EMAIL_1>\n\f"
    assert [name for _, name in FORMATS["pdf"].read(data).places] == ["page 1", "page 2"]


def test_a_value_does_not_take_the_end_of_its_page():
    document = FORMATS["pdf"].read(pdf_of([page_of("Maria"), page_of("Keller")]))
    assert [document.text[one.start : one.end] for one in document.segments] == ["Maria", "Keller"]


def test_an_empty_page_is_a_warning():
    assert FORMATS["pdf"].read(pdf_of([page_of("a"), ""])).notes == ("there is nothing at all on page 2",)


def test_a_table_is_read_under_its_headers(mask):
    table = page_of("Staff", "Last name|Password|Qty", "Okafor|tulip-Rain7|4", "Lindqvist|x9!Kq2#mv|12")
    assert b"<PRIVATE_PERSON_1>\t<COMMON_SECRET_1>\t4\n" in mask("pdf", pdf_of([table])).data


def test_form_fields_and_comments_follow_their_page(mask):
    annotations = "/Annots[<</Subtype/Widget/T(Client)/V(Maria Keller)>><</Subtype/Text/Contents(Too late)>>]"
    masked = mask("pdf", pdf_of([page_of("Form")], annotations))
    assert masked.data == b"Form\nClient: <PRIVATE_PERSON_1>\nToo late\n\f"


@pytest.mark.parametrize(
    ("pages", "named"),
    [
        ([page_of("a"), PICTURE], "page 2;"),
        ([PICTURE, page_of("a"), "0 0 9 9 re f"], "pages 1, 3;"),
        ([""], "page 1;"),
    ],
)
def test_a_page_with_no_text_layer_is_named_in_an_error(pages, named):
    with pytest.raises(InputError, match=f"no text layer on {named}"):
        FORMATS["pdf"].read(pdf_of(pages))


def test_what_is_left_out_is_named():
    data = rewritten(
        pdf_of([page_of("a"), page_of("b") + f" {PICTURE}"]), lambda pdf: pdf.add_attachment("a", b"a")
    )
    pictures, attached = FORMATS["pdf"].read(data).notes
    assert "pictures on page 2 were not read" in pictures and "files attached" in attached


def test_only_a_file_that_needs_a_password_is_refused():
    data = pdf_of([page_of("Hello")])
    with pytest.raises(InputError, match="is encrypted"):
        FORMATS["pdf"].read(rewritten(data, lambda pdf: pdf.encrypt("secret", algorithm="AES-128")))
    restricted = rewritten(data, lambda pdf: pdf.encrypt("", "owner", algorithm="AES-128"))
    assert FORMATS["pdf"].read(restricted).text.startswith("Hello")


def test_damage_is_reported():
    data = pdf_of([page_of("Maria Keller")])
    not_deflated = data.replace(b"<</Length", b"<</Filter/FlateDecode/Length")
    for broken in (data[:300], not_deflated):
        with pytest.raises(InputError, match="is damaged"):
            FORMATS["pdf"].read(broken)


def test_what_pypdf_works_around_does_not_reach_stderr():
    program = "import sys; from pii_worker.formats import pdf; pdf.read(sys.stdin.buffer.read())"
    data = pdf_of([page_of("a")]).replace(b"startxref\n", b"startxref\n1")
    assert subprocess.run([sys.executable, "-c", program], input=data, capture_output=True).stderr == b""


def test_a_stream_that_expands_too_far_is_refused():
    data = rewritten(pdf_of([" " * (17 << 20)]), lambda pdf: pdf.pages[0].compress_content_streams())
    with pytest.raises(InputError, match="expands to more than 16 MiB"):
        FORMATS["pdf"].read(data)
