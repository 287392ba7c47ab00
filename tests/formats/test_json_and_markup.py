import json
from xml.etree import ElementTree

import pytest

SECRET = "<COMMON_SECRET>"


@pytest.mark.parametrize(
    "shape",
    [
        lambda value: {"password": value},
        lambda value: {"passwords": [[value] * 3]},
        lambda value: {"passwords": {"ops": value}},
        lambda value: {"password": {"type": "string", "value": value}},
        lambda value: [{"value": value, "name": "SMTP_PASSWORD"}, {"value": "25", "name": "SMTP_PORT"}],
        lambda value: {"key": "db.password", "value": {"stringValue": value}},
        lambda value: [["password", value], ["port", "5432"]],
    ],
)
@pytest.mark.parametrize("value", ["walnut4harbour", 'a"b\\c,d}9!x'])
@pytest.mark.parametrize("format", ["json", None])
def test_a_key_is_context_for_its_whole_value(mask, shape, value, format):
    assert json.loads(mask(json.dumps(shape(value)), format)) == shape(SECRET)


@pytest.mark.parametrize(
    "document",
    [
        {"password": {"type": "string", "description": "Chosen at sign-up", "minLength": 12}},
        {"surname": "Please enter your last name", "first_name": "user.given"},
        {"first_name": "First name", "last_name": "Nachname", "phone": "string", "email": True},
        {"address": "0x7ffe3c2a", "mobile": "responsive", "password": "${DB_PASSWORD}", "username": "root"},
    ],
)
def test_schemas_and_labels_stay(mask, document):
    assert mask(json.dumps(document), "json") == json.dumps(document)


def test_a_name_with_a_remark_is_masked_whole(mask):
    assert mask('{"last_name": "Okafor (née Hart) 2"}', "json") == '{"last_name": "<PRIVATE_PERSON>"}'


def test_masked_keys_stay_distinct(mask):
    masked = mask('{"a@gmx.de": {"b@gmx.de": 1}, "c\\u0040gmx.de": 2, "total": 3}', "json")
    assert json.loads(masked) == {"<EMAIL>": {"<EMAIL>": 1}, "<EMAIL> (2)": 2, "total": 3}


def test_xml_stays_well_formed(mask):
    document = (
        '<?xml version="1.0"?><db><user phone="4155550132"><surname>O&apos;Hara</surname></user>'
        '<add key="MailPassword" value="a&amp;b-44xQ"/><add key="Port" value="25"/><!-- ask kim@gmx.de -->'
        "<setting><name>pin</name><value>9041</value></setting><note><![CDATA[<b>kim@gmx.de]]></note></db>"
    )
    root = ElementTree.fromstring(mask(document, "html"))
    assert (root[0].get("phone"), root[0][0].text) == ("<PHONE>", "<PRIVATE_PERSON>")
    assert [root[1].get("value"), root[2].get("value"), root[3][1].text] == [SECRET, "25", SECRET]
    assert root[4].text == "<b><EMAIL>"
    assert "gmx" not in mask(document, "html")


def test_tags_inside_a_value_stay_whole(mask):
    page = '<p><a href="mailto:kim@gmx.de">kim@<b>gmx</b>.de</a></p>'
    email = "&lt;EMAIL&gt;"
    assert mask(page, "html") == f'<p><a href="mailto:{email}">{email}<b>{email}</b>{email}</a></p>'


def test_masking_a_page_again_changes_nothing(rules_only):
    once = rules_only.redact({"text": "<ssn>536-90-4399</ssn><p>kim@gmx.de</p>", "format": "html"})
    assert once.text == "<ssn>&lt;ACCOUNT_1&gt;</ssn><p>&lt;EMAIL_1&gt;</p>"
    assert rules_only.redact({"text": once.text, "format": "html"}, once.vault).text == once.text


@pytest.mark.parametrize("gutter", ["", "{:6}→"])
@pytest.mark.parametrize(
    "lines",
    [
        ['  "passwords": [', '    "@",', '    "@"', "  ],", '  "tags": ["red", "green", "blue"],'],
        ['  "password": {', '    "value": "@"', "  }"],
    ],
)
def test_a_key_names_its_value_in_a_file_that_is_read_from_the_middle(mask, gutter, lines):
    text = "\n".join(gutter.format(number) + line for number, line in enumerate(lines, 40))
    assert mask(text.replace("@", "sunflower")) == text.replace("@", SECRET)
