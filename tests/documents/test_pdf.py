import io
import subprocess
import sys
import zlib

import numpy as np
import pypdf
import pypdfium2
import pytest

from benchmarks.robustness.documents import pdf_of
from pii_worker.errors import InputError
from pii_worker.formats import FORMATS

MAIL = "mkeller@northwind-mail.com"
LOGO = "q 100 0 0 50 400 600 cm /I Do Q"
SCAN = "q 612 0 0 792 0 0 cm /I Do Q"


def page_of(*rows, width=150, top=700):
    cells = (
        f"BT /F 10 Tf {72 + width * column} {top - 14 * line} Td ({text}) Tj ET"
        for line, row in enumerate(rows)
        for column, text in enumerate(row.split("|"))
    )
    return "\n".join(cells) + "\n"


def rewritten(data, change):
    writer, output = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    change(writer)
    writer.write(output)
    return output.getvalue()


def searchable(data):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(data)).pages]


def pixels(data):
    """The first page's picture, without the text that is written over it."""
    picture = pypdf.PdfReader(io.BytesIO(data)).pages[0]["/Resources"]["/XObject"]["/Page"]
    return np.frombuffer(picture.get_data(), np.uint8).reshape(picture["/Height"], picture["/Width"])


def shown(data):
    with pypdfium2.PdfDocument(data) as document:
        return document[0].render(200 / 72).to_numpy()[:, :, 0].copy()


def text_of(mask, *pages, entries=""):
    return mask("pdf", pdf_of(pages, entries), as_text=True).data.decode()


def test_the_copy_can_be_searched_and_holds_nothing_of_the_file(mask):
    data = pdf_of([page_of("Dear Maria Keller,"), page_of(f"Write to {MAIL} today")])
    data = rewritten(
        data, lambda pdf: (pdf.add_metadata({"/Title": "Plan B"}), pdf.add_attachment("a", b"a"))
    )
    copy = mask("pdf", data).data
    assert searchable(copy) == ["Dear <PRIVATE_PERSON_1>,", "Write to <EMAIL_1> today"]
    assert not any(word in copy for word in (b"Plan B", b"Helvetica", b"EmbeddedFile"))
    again = FORMATS["pdf"].read(copy)
    assert (again.unread, again.notes) == ((), ())
    assert searchable(mask("pdf", data).restored().data)[0] == "Dear Maria Keller,"


@pytest.mark.parametrize("entries", ["", "/Rotate 90", "/Rotate 180", "/Rotate 270/CropBox[50 400 400 750]"])
@pytest.mark.parametrize("matrix", ["1 0 0 1", "0 -1 1 0", "0.8 -0.6 0.6 0.8"])
def test_a_value_is_painted_over_and_the_rest_looks_the_same(mask, entries, matrix):
    def drawn(*modes):
        words = zip(modes, ("Write to   ", MAIL, "   today"), strict=True)
        shows = " ".join(f"{mode} Tr ({text}) Tj" for mode, text in words)
        return pdf_of([f"BT /F 10 Tf {matrix} 72 700 Tm {shows} ET"], entries)

    copy, value, rest = pixels(mask("pdf", drawn(0, 0, 0)).data), shown(drawn(3, 0, 3)), shown(drawn(0, 3, 0))
    assert (value < 255).any() and (copy[value < 255] == 0).all()
    assert (copy[rest < 255] == rest[rest < 255]).all()
    assert (copy != rest).mean() < 0.03


def test_text_under_a_black_bar_does_not_come_to_light(mask):
    page = page_of("Open", "", "Bluebird") + "60 665 100 20 re f"
    assert searchable(mask("pdf", pdf_of([page])).data) == ["Open"]


def test_letters_of_any_script_can_be_searched(mask):
    data = pdf_of([page_of("Dear <A_1>")])
    masked = mask("pdf", data)._replace(vault={"<A_1>": "Zoë Łukasz 王"})
    assert searchable(masked.restored().data) == ["Dear Zoë Łukasz 王"]


def test_as_text_it_goes_page_by_page(mask):
    pages = page_of("Dear Maria Keller,"), page_of(f"Write to {MAIL}")
    assert text_of(mask, *pages) == "Dear <PRIVATE_PERSON_1>,\n\fWrite to <EMAIL_1>\n\f"
    assert [name for _, name in FORMATS["pdf"].read(pdf_of(pages)).places] == ["page 1", "page 2"]


def test_a_value_does_not_take_the_end_of_its_page():
    document = FORMATS["pdf"].read(pdf_of([page_of("Maria"), page_of("Keller")]))
    assert [document.text[one.start : one.end] for one in document.segments] == ["Maria", "Keller"]


def test_an_empty_page_is_a_warning():
    assert FORMATS["pdf"].read(pdf_of([page_of("a"), ""])).notes == ("page 2: has no text",)


@pytest.mark.parametrize("width", [150, 52], ids=["wide", "narrow"])
def test_a_table_is_read_under_its_headers_and_on_its_next_page(mask, width):
    first = page_of("Last name|Password|Qty", "Okafor|tulip-Rain7|4", "Lindqvist|x9!Kq2#mv|12", width=width)
    second = page_of("Stone|pebble77|1", "Young||2", "Banks|teapot1972|3", width=width)
    text = text_of(mask, first, second)
    assert "Last name\tPassword\tQty\n<PRIVATE_PERSON_1>\t<COMMON_SECRET_1>\t4\n" in text
    assert "<PRIVATE_PERSON_4>\t2\n<PRIVATE_PERSON_5>\t<COMMON_SECRET_4>\t3\n" in text


def test_a_header_may_be_wrapped_and_a_form_may_follow(mask):
    header = page_of("Last", "name") + page_of("|Qty")
    rows = page_of(
        "Okafor|4", "Stone|12", "Form", "Surname|Vane|Job title|Porter", "PIN|4711|Town|Leeds", top=668
    )
    text = text_of(mask, header + rows)
    assert not any(value in text for value in ("Okafor", "Stone", "Vane", "4711"))
    assert all(label in text for label in ("Form", "Surname", "Job title\tPorter", "Town\tLeeds"))


@pytest.mark.parametrize(
    "lines",
    [
        ("The water bill was queried in January by Maria", "Keller and a refund is due."),
        ("The water bill was queried by Maria Kel-", "ler and a refund is due."),
        (MAIL[:15], MAIL[15:]),
    ],
    ids=["name", "hyphen", "address"],
)
def test_a_value_may_run_over_the_end_of_a_line(mask, lines):
    [vault_value] = mask("pdf", pdf_of([page_of(*lines)])).vault.values()
    assert vault_value in ("Maria Keller", MAIL)


def test_a_footnote_number_is_no_part_of_a_value(mask):
    page = "BT /F 10 Tf 72 700 Td (Ring +44 7700 900123) Tj /F 6 Tf 4 Ts (2) Tj ET"
    assert text_of(mask, page) == "Ring <PHONE_1> [2]\n\f"


def test_a_field_is_read_under_its_name_and_a_comment_is_kept(mask):
    field = "<</Subtype/Widget/FT/Tx/T(PIN)/V(4711)/Rect[200 690 300 710]/F 4>>"
    comment = "<</Subtype/Text/Contents(Ask Maria Keller)/Rect[9 9 20 20]>>"
    data = pdf_of([page_of("Form") + "BT /F 10 Tf 210 696 Td (4711) Tj ET"], f"/Annots[{field}{comment}]")
    copy = mask("pdf", data).data
    assert searchable(copy) == ["Form <COMMON_SECRET_1>"]
    [kept] = pypdf.PdfReader(io.BytesIO(copy)).pages[0]["/Annots"]
    assert kept["/Contents"] == "Ask <PRIVATE_PERSON_1>"


def test_a_field_that_cannot_be_drawn_is_kept_as_a_comment_unless_it_is_hidden(mask):
    fields = "".join(
        f"<</Subtype/Widget/T(Town)/V({town})/F {flags}>>" for town, flags in (("Hull", 4), ("York", 2))
    )
    copy = mask("pdf", pdf_of([page_of("Form")], f"/Annots[{fields}]")).data
    assert [one["/Contents"] for one in pypdf.PdfReader(io.BytesIO(copy)).pages[0]["/Annots"]] == [
        "Town: Hull"
    ]


def test_properties_are_read_so_that_a_check_finds_them(mask):
    data = rewritten(pdf_of([page_of("Hi")]), lambda pdf: pdf.add_metadata({"/Author": "Cordelia Ashgrove"}))
    assert list(mask("pdf", data).vault.values()) == ["Cordelia Ashgrove"]


LETTER = "400 600 m " + "410 640 440 640 450 600 c 440 580 410 580 400 600 c " * 4 + "f"


@pytest.mark.parametrize(("drawing", "named"), [(LOGO, "a picture"), (LETTER, "drawn letters")])
def test_what_was_not_read_is_left_out_unless_it_is_asked_for(mask, drawing, named):
    data = pdf_of([page_of("Text") + drawing])
    [unread] = FORMATS["pdf"].read(data).unread
    assert unread.startswith(f"page 1: {named}")
    assert shown(mask("pdf", data).data)[:, 1000:].min() > 200
    kept = mask("pdf", data, keep_unread=True).data
    assert shown(kept)[:, 1000:].min() < 50 and FORMATS["pdf"].read(kept).unread


def test_a_scanned_page_is_left_out_and_the_others_are_done(mask):
    data = pdf_of([SCAN + page_of("ACME-000417"), page_of(MAIL)])
    assert FORMATS["pdf"].read(data).unread == ("page 1: a scan, which is read only with the extra ocr",)
    copy = mask("pdf", data).data
    assert "left out" in searchable(copy)[0] and searchable(copy)[1] == "<EMAIL_1>"
    assert pixels(copy).mean() > 240


@pytest.mark.parametrize("stamp", ["", page_of("ACME-000417")])
def test_a_file_of_scans_alone_is_refused(stamp):
    with pytest.raises(InputError, match=r"is a scan.*extra ocr"):
        FORMATS["pdf"].read(pdf_of([f"{SCAN}\n{stamp}"]))


def test_of_a_searchable_scan_only_what_its_text_covers_is_kept(mask):
    stripes = " ".join(f"q 612 0 0 2 0 {y} cm /I Do Q" for y in (300, 702))
    data = pdf_of([f"q 612 0 0 792 0 0 cm /I Do Q {stripes} 3 Tr {page_of('Rent is paid')}"])
    assert "outside its text layer" in FORMATS["pdf"].read(data).unread[0]
    assert shown(mask("pdf", data).data)[400:].min() > 250


def test_only_a_file_that_needs_a_password_is_refused():
    data = pdf_of([page_of("Hello")])
    with pytest.raises(InputError, match="is encrypted"):
        FORMATS["pdf"].read(rewritten(data, lambda pdf: pdf.encrypt("secret", algorithm="AES-128")))
    restricted = rewritten(data, lambda pdf: pdf.encrypt("", "owner", algorithm="AES-128"))
    assert FORMATS["pdf"].read(restricted).text.startswith("Hello")


TWO_PAGES = pdf_of([page_of("Maria Keller"), page_of("More") + LOGO])
WRONG_CHECKSUM = zlib.compress(page_of("Maria Keller").encode())[:-1].decode("latin-1") + "?"


@pytest.mark.parametrize(
    "broken",
    [
        TWO_PAGES[:300],
        TWO_PAGES.replace(b"<</Length", b"<</Filter/FlateDecode/Length"),
        TWO_PAGES.replace(b"/Type/Page/", b"/Type/Paga/", 1),
        TWO_PAGES.replace(b"/Kids[4 0 R", b"/Kids[9 0 R"),
        TWO_PAGES.replace(b"/Contents 5", b"/Contents 9"),
        TWO_PAGES.replace(b"/Contents 5", b"/Contemts 5"),
        TWO_PAGES.replace(b"/I Do", b"/J Do"),
        pdf_of([WRONG_CHECKSUM]).replace(b"<</Length", b"<</Filter/FlateDecode/Length"),
    ],
    ids=["cut short", "filter", "type", "kid", "contents", "key", "form", "checksum"],
)
def test_damage_is_reported(broken):
    with pytest.raises(InputError, match="is damaged"):
        FORMATS["pdf"].read(broken)


def test_what_pypdf_works_around_does_not_reach_stderr():
    program = "import sys, pii_worker.formats as f; f.FORMATS['pdf'].read(sys.stdin.buffer.read())"
    data = pdf_of([page_of("a")]).replace(b"startxref\n", b"startxref\n1")
    assert subprocess.run([sys.executable, "-c", program], input=data, capture_output=True).stderr == b""


def test_a_stream_that_expands_too_far_is_refused():
    data = rewritten(pdf_of([" " * (17 << 20)]), lambda pdf: pdf.pages[0].compress_content_streams())
    with pytest.raises(InputError, match="expands to more than 16 MiB"):
        FORMATS["pdf"].read(data)
