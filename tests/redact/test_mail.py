"""Mail is checked as a mail program would read it: through the standard library's modern parser."""

import base64
import binascii
import email
import email.policy
import gzip
import mailbox
from email.message import EmailMessage

import pytest

from benchmarks.robustness.documents import DOCX_PARTS, packed, pdf_of
from pii_worker.formats import FORMATS, mail, sizes

MAIL = "maria.keller@fastmail.com"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + MAIL.encode()
PDF = pdf_of([f"BT /F 12 Tf 72 700 Td (to {MAIL}) Tj ET"])
HEAD = "From: ann@gmx.de\nMIME-Version: 1.0\n"


def parsed(data):
    message = email.message_from_bytes(data, policy=email.policy.default)
    for part in message.walk():
        assert not part.defects
        assert not [defect for value in part.values() for defect in value.defects]
    return message


def readable(data):
    """Every header and content of a message, decoded."""
    texts = []
    for part in parsed(data).walk():
        texts += [f"{name}: {value}" for name, value in part.items()]
        if not part.is_multipart():
            content = part.get_payload(decode=True)
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
            texts.append(content.decode(part.get_content_charset("utf-8")))
    return "\n".join(texts)


def letter():
    message = EmailMessage()
    message["From"] = f"Zoë Müller <{MAIL}>"
    message["To"] = '"Renner, Tobias" <t.renner@gmx.de>, jonas@gmx.de'
    message["Cc"] = "Team: Ines Vogt <ines@gmx.de>;"
    message["Subject"] = "Rückerstattung für Maria Keller"
    message["Date"] = "Tue, 04 Mar 2025 10:12:00 +0100"
    message["Message-ID"] = f"<{MAIL}>"
    message["Received"] = f"from a ([81.2.69.142]) by b for <{MAIL}>; Tue, 04 Mar 2025 10:12:01 +0100"
    message.set_content(f"{'Thanks. ' * 8}Or {MAIL}, Zoë Müller\n", cte="quoted-printable")
    message.add_alternative(f"<p>Ask <a href='mailto:{MAIL}'>Zo&euml; M&uuml;ller</a></p>", subtype="html")
    table = b"id;last name\n1;Okonkwo\n"
    message.add_attachment(table, "application", "vnd.ms-excel", filename="Zoë Müller.csv")
    message.add_attachment(gzip.compress(b'{"pin": "4711"}'), "application", "gzip", filename="a.json.gz")
    inner = EmailMessage()
    inner["From"] = "Piet Smit <piet@gmx.de>"
    inner.set_content("你好，王小明", charset="gb18030", cte="base64")
    message.add_attachment(inner)
    return message


VALUES = f"{MAIL} Müller M&uuml; Keller enner jonas Vogt ines@ 81.2.69 Okonkwo 4711 Smit 王小明".split()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_header_and_part_is_masked_and_stays_valid(redact_file, newline):
    original = letter().as_bytes(policy=email.policy.default.clone(linesep=newline))
    assert all(value in readable(original) for value in VALUES)
    masked = redact_file("a.eml", original)
    text = readable(masked)
    assert [value for value in VALUES if value in text] == []
    message = parsed(masked)
    assert message["Subject"] == "Rückerstattung für <PRIVATE_PERSON>"
    assert [address.username for address in message["To"].addresses] == ["<EMAIL>", "<EMAIL>"]
    assert message["Date"] == letter()["Date"] and message["Received"].endswith("10:12:01 +0100")
    assert next(message.iter_attachments()).get_filename() == "<PRIVATE_PERSON>.csv"
    assert "&lt;PRIVATE_PERSON&gt;</a>" in text and "你好，<PRIVATE_PERSON>" in text
    assert masked.count(b"\n") == masked.count(newline.encode())


def test_mail_restores_and_is_masked_only_once(redact_file):
    original = letter().as_bytes()
    masked = redact_file("a.eml", original, "--vault", "v.json")
    assert redact_file("a.eml", masked, "--vault", "v.json") == masked
    restored = redact_file("a.eml", masked, "--vault", "v.json", "--restore")
    # A character that was an entity comes back as itself, and so needs eight bits.
    expected = readable(original).replace("Zo&euml; M&uuml;ller", "Zoë Müller").replace("7bit", "8bit")
    assert readable(restored) == expected


def test_attached_documents_are_masked_in_their_own_formats(redact_file):
    message = EmailMessage()
    message.set_content("See these.")
    message.add_attachment(packed(DOCX_PARTS), "application", "octet-stream", filename="a.docx")
    message.add_attachment(PDF, "application", "pdf", filename="b.pdf")
    word, pdf = parsed(redact_file("a.eml", message.as_bytes())).iter_attachments()
    text = FORMATS["docx"].read(word.get_content()).text
    assert "<EMAIL>" in text and "ada@" not in text
    assert (pdf.get_filename(), pdf.get_content_type()) == ("b.pdf", "application/pdf")
    assert "to <EMAIL>" in FORMATS["pdf"].read(pdf.get_content()).text


def test_a_message_with_no_replacement_keeps_its_bytes():
    message = letter()
    del message.get_payload()[2]  # gzip is always packed anew.
    data = message.as_bytes()
    assert FORMATS["mail"].read(data).rebuilt([]) == data


@pytest.mark.parametrize(
    "line",
    [
        f"To: {MAIL} (Ines Vogt)",
        f"To: =?utf-8?q?Vogt,_Ines?= <{MAIL}>",
        f'To: "=?utf-8?b?{base64.b64encode(b"Ines Vogt").decode()}?=" <{MAIL}>',
        f"To: Vogt, Inés <{MAIL}>",
        f"To: '{MAIL}' <{MAIL}>",
        f"Subject: =?utf-8?q?{MAIL[:8]}?=\n =?utf-8?q?{MAIL[8:]}?=",
        f"X-Anything: =?unknown?b?{base64.b64encode(MAIL.encode()).decode()}?=",
        f"Content-Disposition: inline; filename*0={MAIL[:8]}; filename*1*={MAIL[8:].replace('@', '%40')}",
    ],
)
def test_headers_as_programs_write_them(redact_file, line):
    text = readable(redact_file("a.eml", f"{HEAD}{line}\n\nHello\n".encode()))
    assert "eller" not in text and "Vogt" not in text and "<EMAIL>" in text.partition("1.0")[2]


SECRET = base64.b64encode(f"to {MAIL}".encode()).decode()


@pytest.mark.parametrize(
    "rest",
    [
        f"Content-Transfer-Encoding: BASE64 \n\n{SECRET.rstrip('=')}\n",
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode(f"Subject: to {MAIL}\n\n".encode()).decode(),
        f"Content-Type: text/calendar\n\nBEGIN:VCALENDAR\nATTENDEE:mailto:{MAIL[:9]}\n {MAIL[9:]}\n",
        f"Content-Type: multipart/mixed; boundary=b\n\n{MAIL}\n--b\n\nHi\n--b--\n{MAIL}\n",
        f"Content-Transfer-Encoding: quoted-printable\n\n{MAIL[:4]}= \n{MAIL[4:9]}=\r{MAIL[9:]}\n",
        f"\nto {MAIL}\n\0\n",
        f"Content-Transfer-Encodnig: base64\n\n{SECRET}\n",
        f"Content-Type: text/plain; format=flowed; delsp=yes\n\n>> to {MAIL[:4]} \n>> {MAIL[4:]}\n",
    ],
    ids=[
        "sloppy base64",
        "mail in base64",
        "folded invitation",
        "around the parts",
        "padded",
        "NUL",
        "misspelt header",
        "flowed",
    ],
)
def test_values_in_odd_places(redact_file, rest):
    text = FORMATS["mail"].read(redact_file("a.eml", (HEAD + rest).encode())).text
    assert "mari" not in text and "ller" not in text and text.count("<EMAIL>") >= 2


@pytest.mark.parametrize(
    "part",
    [
        f"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n{base64.b64encode(PNG).decode()}",
        f"Content-Transfer-Encoding: base64\n\n{SECRET}\n-- \nsent by {MAIL}",
        f"Content-Transfer-Encoding: x-rot13\n\n{SECRET}",
        f"no header\nContent-Transfer-Encoding: base64\n\n{SECRET}",
        f"Content-Type: multipart/mixed; boundary=lost\n\n--c\nContent-Transfer-Encoding: base64\n\n{SECRET}",
        f"Content-Type: multipart/encrypted; boundary=c\n\n--c\n\n{SECRET}\n--c--",
        f"Content-Disposition: attachment; filename=a.docx\n\nPK\3\4\0{SECRET}",
        f"Content-Type: text/plain\n\n{base64.encodebytes(f'to {MAIL}'.encode() * 3).decode()}",
    ],
    ids=[
        "picture",
        "bad base64",
        "unknown encoding",
        "bad header",
        "bad boundary",
        "encrypted",
        "damaged",
        "undeclared",
    ],
)
def test_what_cannot_be_read_is_left_out_and_named(redact, folder, part):
    mixed = f"{HEAD}Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n{part}\n--b--\n"
    (folder / "a.eml").write_bytes(mixed.encode())
    code, out, err = redact("-f", "a.eml")
    assert code == 0 and "a.eml: part 2: left out: a" in err and "keller" not in err
    first, second = parsed(out).iter_parts()
    assert first.get_content() == "Hello" and "left out" in second.get_content()
    assert SECRET.encode() not in out and b"iVBOR" not in out
    assert redact("--check", "-f", "a.eml").out.endswith(b"a.eml:1:1 unread (part 2)\n")


def test_bytes_that_are_not_in_the_character_set_are_not_passed_on(redact, folder):
    (folder / "a.eml").write_bytes(f"{HEAD}Subject: 王小明\n\n王小明\n".encode("gb18030"))
    code, out, err = redact("-f", "a.eml")
    assert code == 0 and err.count("not valid in its character set") == 2
    assert "王".encode("gb18030") not in out


def test_a_restored_value_cannot_add_a_header_or_break_a_character_set(redact, redact_file):
    redact("7 Oak Lane\r\nBath 王小明", "--vault", "v.json")
    reply = "Subject: <PRIVATE_ADDRESS_1>\nContent-Type: text/plain; charset=latin1\n\n<PRIVATE_PERSON_1>\n"
    message = parsed(redact_file("a.eml", (HEAD + reply).encode(), "--vault", "v.json", "--restore"))
    assert (message["Subject"], message.get_content()) == ("7 Oak Lane Bath", "王小明\n")


def test_a_mailbox_is_read_in_parts_and_keeps_its_messages(redact, folder, monkeypatch):
    monkeypatch.setattr(sizes, "PART", 100)
    envelope = f"From {MAIL} Tue Mar  4 10:12:00 2025\n"
    texts = [
        "Subject: a\n\n>From Ada Okonkwo\n\n",
        "Subject: b\n\nHi\n\n",
        "To: Ada Okonkwo <a@gmx.de>\n\nHi\n",
    ]
    (folder / "a.mbox").write_bytes("".join(envelope + text for text in texts).encode())
    assert redact("-f", "a.mbox", "-o", "out").code == 0
    box = mailbox.mbox(folder / "out")
    assert [message["Subject"] for message in box] == ["a", "b", None]
    assert box[0].get_from() == '"<EMAIL>"@redacted.invalid Tue Mar  4 10:12:00 2025'
    box.close()
    assert b"Okonkwo" not in (folder / "out").read_bytes()
    assert b"a.mbox:1:1 private_person (message 3, header To)\n" in redact("--check", "-f", "a.mbox").out


def test_piped_mail_is_recognised(spawn):
    out, err = spawn().communicate(f"{HEAD}Content-Transfer-Encoding: base64\n\n{SECRET}\n".encode())
    assert (parsed(out).get_content(), err) == ("to <EMAIL>", b"")


@pytest.mark.parametrize(
    "text",
    [
        "From: Ann\nSent: Monday\nTo: Bob\nSubject: Hi\n\nHello",
        "from: build\nto: deploy\n",
        "HTTP/1.1 200 OK\nContent-Type: text/html\nFrom: a@b.de\n\n",
    ],
)
def test_what_only_resembles_mail_stays_text(text):
    assert not mail.begins(text)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"Hello {MAIL}\n", "--as text"),
        ("Content-Type: message/rfc822\n\n" * 40, "nested"),
        ("".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(1200)), "nested"),
        ("From a\nA: b\n\nFrom a\nContent-Type: text/plain; a*0=b; a*=c\n\n", "message 2: "),
        ("Subject: " + "=?utf-8?q?a?= " * 10_000, "128 KiB"),
        ("Content-Type: multipart/mixed; boundary=b\n\n" + "--b\n\na\n" * 150_000, "10,000 parts"),
    ],
    ids=["no headers", "deep messages", "deep parts", "bad parameters", "long header", "many parts"],
)
def test_refusals(redact, folder, content, said):
    (folder / "a.eml").write_text(content)
    code, out, err = redact("-f", "a.eml")
    assert (code, out) == (1, b"") and said in err


@pytest.mark.parametrize(
    "quoted",
    [
        f"Content-Transfer-Encoding: base64\n\n{SECRET}\n",
        f"begin 644 a.txt\n{binascii.b2a_uu(MAIL.encode()).decode()}`\nend\n",
        f"-----BEGIN PGP MESSAGE-----\n\n{SECRET}\n-----END PGP MESSAGE-----\n",
    ],
    ids=["base64", "uuencode", "PGP"],
)
def test_encoded_data_in_a_body_is_left_out(redact, folder, quoted):
    (folder / "a.eml").write_text(f"{HEAD}\nBefore\n{quoted}\nAfter it\n")
    code, out, err = redact("-f", "a.eml")
    assert (code, parsed(out).get_content().split()) == (0, ["Before", "After", "it"])
    assert "left out: a picture or other encoded data" in err


def test_an_attachment_that_was_not_read_can_be_kept(redact, folder):
    message = EmailMessage()
    message.add_attachment(PNG, "image", "png", filename="a.png")
    (folder / "a.eml").write_bytes(message.as_bytes())
    code, out, err = redact("-f", "a.eml", "--keep-unread")
    assert (code, next(parsed(out).iter_attachments()).get_content()) == (0, PNG)
    assert "copied unread: a picture" in err
