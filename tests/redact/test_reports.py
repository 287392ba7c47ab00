import json
from html.parser import HTMLParser

from pii_worker.files.reports import spool

MAIL = "maria.keller@fastmail.com"


def test_json_is_privacy_filters_schema(redact):
    text = f'😀 王小明 "{MAIL}"'
    expected = {
        "schema_version": 1,
        "summary": {
            "output_mode": "typed",
            "span_count": 2,
            "by_label": {"private_email": 1, "private_person": 1},
            "decoded_mismatch": False,
        },
        "text": text,
        "detected_spans": [
            {
                "label": label,
                "start": text.index(value),
                "end": text.index(value) + len(value),
                "text": value,
                "placeholder": f"<{label.upper()}>",
            }
            for label, value in [("private_person", "王小明"), ("private_email", MAIL)]
        ],
        "redacted_text": '😀 <PRIVATE_PERSON> "<PRIVATE_EMAIL>"',
    }
    printed = json.dumps(expected, indent=2, ensure_ascii=False) + "\n"
    assert redact(text, "--format", "json", "--labels", "opf") == (0, printed.encode(), "")


def test_the_redacted_style_hides_the_labels_too(redact):
    report = json.loads(redact(MAIL, "--format", "json", "--style", "redacted").out)
    assert (report["summary"]["output_mode"], report["summary"]["by_label"]) == ("redacted", {"redacted": 1})
    assert [(span["label"], span["placeholder"]) for span in report["detected_spans"]] == [
        ("redacted", "<REDACTED>")
    ]


def test_empty_text_has_no_spans(redact):
    report = json.loads(redact("", "--format", "json").out)
    assert (report["text"], report["detected_spans"], report["summary"]["span_count"]) == ("", [], 0)


def test_offsets_count_the_whole_file_as_it_is(redact_file):
    text = f"{MAIL}\r\n\r\n" + "some text\r\n" * 30_000 + MAIL
    report = json.loads(redact_file("a.txt", text, "--format", "json"))
    assert (report["text"], report["path"]) == (text, "a.txt")
    assert [span["start"] for span in report["detected_spans"]] == [0, text.rindex(MAIL)]
    assert report["redacted_text"] == text.replace(MAIL, "<EMAIL>")


def test_a_report_that_overflows_to_disk_is_not_readable_there(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 10)
    with spool.Spool() as held:
        held.extend([MAIL, "", MAIL, "\0\ud800"])
        assert list(held) == [MAIL, "", MAIL, "\0\ud800"]
        held._file.seek(0)
        assert b"keller" not in held._file.read()


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_on_the_page_text_stays_text(redact_file):
    text = '</div><script>alert(1)</script><img src=x onerror="a()"> &amp; Jo "Ace" Lee <!-- '
    page = Page(redact_file("a&amp;b.txt", f"{text}\u202e", "--format", "html"))
    assert f"{text}U+202E" in page.text and "a&amp;b.txt" in page.text
    assert page.tags.count("mark") == 1
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & {name for name, _ in page.attributes}
    assert "url(" not in page.text and "@import" not in page.text


def test_the_page_counts_findings_and_names_what_was_not_read(redact, folder):
    (folder / "a.txt").write_text(f"one\n{MAIL} Maria Keller")
    (folder / "b.doc").write_text("old")
    code, out, _ = redact("-f", ".", "--format", "html")
    page = Page(out.decode())
    assert code == 1
    assert "2 findings in 1 input" in page.text and "b.doc: is an Office file" in page.text
    assert ("title", "line 2, column 1") in page.attributes
