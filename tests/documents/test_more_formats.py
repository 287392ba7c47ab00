"""PowerPoint, OpenDocument, RTF, Outlook, vCard, notebooks and ZIP."""

import email
import email.policy
import io
import json
import zipfile

import pptx
import pytest

from benchmarks.robustness import outlook
from benchmarks.robustness.documents import DOCX_PARTS, odf_parts, packed, seeds
from pii_worker.errors import InputError
from pii_worker.formats import FORMATS, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.office.blobs import BLANK_PICTURE

MAIL = "mkeller@northwind-mail.com"
PNG = BLANK_PICTURE + b"Grantham"


def presentation():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Review by Maria Keller"
    table = slide.shapes.add_table(2, 2, 0, 0, 900, 900).table
    for cell, text in zip(table.iter_cells(), ["Surname", "Qty", "Stone", "12"], strict=True):
        cell.text = text
    slide.shapes.add_picture(io.BytesIO(PNG), 0, 0)
    slide.shapes.add_ole_object(io.BytesIO(b"\0Grantham"), "Acme.Thing", 0, 0)
    slide.notes_slide.notes_text_frame.text = f"Write to {MAIL}"
    deck.core_properties.last_modified_by = "Octavia Brennan"
    deck.save(output := io.BytesIO())
    return output.getvalue()


def test_a_presentation_is_masked_and_what_was_not_read_is_left_out(mask):
    masked = mask("zip", presentation())
    assert not any(value in masked.everything() for value in ("Keller", "Stone", MAIL, "Brennan", "Grantham"))
    title, table, picture = pptx.Presentation(masked.file).slides[0].shapes
    assert title.text.startswith("Review by <PRIVATE_PERSON_") and table.table.cell(1, 1).text == "12"
    assert picture.image.blob == BLANK_PICTURE and "oleObj" not in masked.everything()
    assert FORMATS["pptx"].read(masked.data).unread == ()
    assert mask("pptx", presentation(), keep_unread=True).everything().count("Grantham") == 2


def cell(text, attributes=""):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_an_open_document_is_masked_in_place_and_restores(mask):
    born = cell("12.03.85", 'office:value-type="date" office:date-value="1985-03-12"')
    total = cell("1", "table:formula=\"of:=COUNTIF([$'Maria Keller'.A2];&quot;Stone&quot;)\"")
    body = (
        "<text:p>Dear Maria Kel<text:span>ler,</text:span> hi<office:annotation>"
        "<creator>Gregor Maddox</creator>"
        f'<text:p>{MAIL}</text:p></office:annotation></text:p><table:table table:name="Maria Keller">'
        f"<table:table-row>{cell('Surname')}{cell('Date of birth')}{cell('Total')}</table:table-row>"
        f"<table:table-row>{cell('Stone')}{born}{total}</table:table-row></table:table>"
    )
    masked = mask("zip", packed(odf_parts(body) | {"Pictures/1A.png": PNG, "Thumbnails/thumbnail.png": PNG}))
    held = masked.everything()
    assert not any(value in held for value in ("Kel", "Maddox", MAIL, "Stone", "85", "Grantham"))
    assert "Dear <PRIVATE_PERSON_1>, hi" in held and masked.data[30:38] == b"mimetype"
    assert "COUNTIF([$'&lt;PRIVATE_PERSON_1&gt;'.A2];&quot;=&lt;PRIVATE_PERSON_" in held
    assert "Dear Maria Keller, hi" in masked.restored().everything()


HEADER = r"Staff\par\intbl{\f1\'d0\'d5\'c3\'fb}\cell Qty\cell\row"


def rtf(body):
    return (r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Times;}{\f1\fcharset134 SimSun;}}" + body + "}").encode()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"Dear Ma{\b ria} Kel" + "\n" + r"ler\par", r"Dear <PRIVATE_PERSON_1>{\b }\par"),
        (r"\b\'4daria\~Keller, caf\'e9", r"\b <PRIVATE_PERSON_1>, caf{\uc0\u233}"),
        (r"{\info{\author Ren\u233\'3fe Hart}}", r"{\info{\author <PRIVATE_PERSON_1>}}"),
        (
            rf'{{\*\fldinst HYPERLINK "mailto:{MAIL}"{{\*\datafield 6d6b}}}}',
            r'{\*\fldinst HYPERLINK "mailto:<EMAIL_1>"{}}',
        ),
        (
            HEADER + r"\intbl{\f1\'cd\'f5\'ce\'e5}\cell 4\cell\row",
            HEADER + r"\intbl{\f1 <PRIVATE_PERSON_1>}\cell 4\cell\row",
        ),
        (r"a{\pict\wmetafile8 0100}{\object{\*\objdata\bin2 }}}}b", "a{}{}b"),
    ],
    ids=["runs", "escapes", "author", "link", "table in Chinese", "unread"],
)
def test_rtf_changes_only_where_a_value_stands(mask, body, expected):
    assert mask("rtf", rtf(body)).data == rtf(expected)


def test_an_outlook_message_becomes_mail_with_all_its_parts(mask):
    inner = "__attach_version1.0_#00000001/__substg1.0_3701000D"
    data = outlook.message(
        {
            "0037": "For Maria Keller",
            "0C1A": "Zoë Hart",
            "5D01": MAIL,
            "1000": "The keys are with Maria Keller." + " Thanks." * 600,
            "__recip_version1.0_#00000000/3001": "Idris Pemberton",
            "__recip_version1.0_#00000000/3003": "/O=ACME/CN=IPEMBERTON",
            "__attach_version1.0_#00000000/3707": "staff.csv",
            "__attach_version1.0_#00000000/3701": b"surname,qty\nStone,4\n",
            f"{inner}/001A": "IPM.Note",
            f"{inner}/1000": f"Forwarded by {MAIL}",
        }
    )
    copy = mask("msg", data).data
    assert not any(value in FORMATS["mail"].read(copy).text.lower() for value in ("keller", "hart", "pember"))
    message = email.message_from_bytes(copy, policy=email.policy.default)
    assert message["Subject"].startswith("For <PRIVATE_PERSON_") and message["Date"].datetime.year == 2024
    assert message.get_body().get_content().startswith("The keys are with <PRIVATE_PERSON_")
    table, forwarded = message.iter_attachments()
    assert table.get_content().startswith(b"surname,qty\n<PRIVATE_PERSON_")
    assert forwarded.get_content().get_content().startswith("Forwarded by <EMAIL_1>")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\n"])
def test_a_card_keeps_its_fields_and_loses_its_photo(mask, codec, newline):
    def card(*lines):
        return newline.join(["BEGIN:VCARD", "VERSION:2.1", *lines, "NOTE:Café au", "  lait", "END:VCARD", ""])

    original = card(
        "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCl=",
        "ler;Rose;;Dr;",
        f"item1.email;type=HOME:{MAIL[:9]}",
        f"\t{MAIL[9:]}",
        "ADR:;;27 Larkspur Close;Ripon;;10115;UK",
        "PHOTO;ENCODING=BASE64:/9j/",
        "AAAA",
        "",
    )
    assert mask("vcard", original.encode(codec)).data.decode(codec) == card(
        "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:<PRIVATE_PERSON_1>;<PRIVATE_PERSON_2>;;Dr;",
        "item1.email;type=HOME:<EMAIL_1>",
        "ADR:;;<PRIVATE_ADDRESS_1>;<PRIVATE_ADDRESS_2>;;<PRIVATE_ADDRESS_3>;UK",
    )


def test_a_calendar_is_read_in_parts_and_restores(mask, monkeypatch):
    event = f'BEGIN:VEVENT\nDTSTART:20240312T090000Z\nATTENDEE;CN="Hart, Rose":mailto:{MAIL}\nEND:VEVENT\n'
    data = f"BEGIN:VCALENDAR\n{event * 3}END:VCALENDAR\n".encode()
    masked = mask("vcard", data)
    assert b'DTSTART:20240312T090000Z\nATTENDEE;CN="<PRIVATE_PERSON_1>":mailto:<EMAIL_1>\n' in masked.data
    assert masked.restored().data == data
    monkeypatch.setattr(sizes, "PART", 100)
    parts = list(
        FORMATS["vcard"].read_file([data[at : at + 50] for at in range(0, len(data), 50)], Context())
    )
    assert len(parts) > 1 and b"".join(part.rebuilt([]) for part in parts) == data
    assert parts[-1].places[-1][1] == "line 12"


def test_a_notebook_is_read_in_whole_texts_and_loses_its_pictures(mask):
    def notebook(name, address, **picture):
        output = {"data": {"text/plain": ["surname,qty\n", f"{name},4\n", f"{name},5"], **picture}}
        cells = [
            {"id": "4155550123", "source": [f"# {address}"], "outputs": [output, {"traceback": [address]}]}
        ]
        return (json.dumps({"cells": cells, "metadata": {"owner": address}}, indent=1) + "\n").encode()

    original = notebook("Stone", MAIL, **{"image/png": "iVBORw0KGgoAAAAN"})
    assert mask("notebook", original).data == notebook("<PRIVATE_PERSON_1>", "<EMAIL_1>")
    assert b"iVBORw0KGgoAAAAN" in mask("notebook", original, keep_unread=True).data


def test_an_archive_is_one_set_of_values_with_masked_names(mask):
    members = {
        "Maria Keller/": "",
        "Maria Keller/a_Quillfeather.txt": "Ask Quillfeather",
        "old.zip": packed({"staff.csv": "surname,qty\nQuillfeather,4\n", "a.docx": packed(DOCX_PARTS)}),
        "photo.png": PNG,
    }
    masked = mask("zip", packed(members))
    parts = masked.parts()
    assert list(parts) == [
        "__PRIVATE_PERSON_1__/",
        "__PRIVATE_PERSON_1__/a___PRIVATE_PERSON_2__.txt",
        "old.zip",
    ]
    assert list(parts.values())[1] == b"Ask <PRIVATE_PERSON_2>"
    inner = masked._replace(data=parts["old.zip"]).parts()
    assert b"<PRIVATE_PERSON_2>,4" in inner["staff.csv"]
    assert "ada@" not in FORMATS["docx"].read(inner["a.docx"]).text
    assert list(masked.restored().parts()) == list(members)[:3]
    assert list(mask("zip", packed(members), keep_names=True, keep_unread=True).parts()) == list(members)


def nested(depth):
    return packed({"a.zip": nested(depth - 1)} if depth else {"a.txt": "a"})


@pytest.mark.parametrize(
    ("format", "data", "said"),
    [
        ("zip", nested(4), "more than 4 deep"),
        ("zip", packed({"a": "a"})[:-9], "no complete ZIP"),
        ("odf", packed(odf_parts("") | {"META-INF/manifest.xml": "<encryption-data/>"}), "is encrypted"),
        ("rtf", rtf("a")[:-1], "cut short"),
        ("rtf", rtf("{" * 300), "200 deep"),
        ("msg", seeds("msg")[1][:-600], "is damaged"),
        ("msg", outlook.compound_file({"WordDocument": b"a"}), "old format"),
        ("notebook", b'{"cells": [', "no valid notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(format, data, said):
    with pytest.raises(InputError, match=said):
        FORMATS[format].read(data)


def test_members_of_one_name_stay_apart(mask):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive, pytest.warns(UserWarning):
        archive.writestr("a.txt", "1")
        archive.writestr("a.txt", "2")
    assert mask("zip", output.getvalue()).parts() == {"a.txt": b"1", "a (copy 2).txt": b"2"}
