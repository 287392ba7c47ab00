import io
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter

from benchmarks.robustness.documents import XLSX_PARTS, packed
from pii_worker.formats import FORMATS
from pii_worker.formats.office.numbers import number_format

EMAIL = "mkeller@northwind-mail.com"
ORIGINALS = ["northwind", "Keller", "Hara", "Okafor", "Lindqvist", "4155550123", "31118", "78051120", "Priya"]


def workbook_of(*rows):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(output)
    return output.getvalue()


def values(file, **options):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(file, **options)}


@pytest.fixture(scope="module")
def export():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.set_properties({"author": "Priya Raman"})
        book.set_custom_property("Phone", 4155550123)
        sheet, bold = book.add_worksheet("Staff"), book.add_format({"bold": True})
        sheet.write("A1", "Staff list", bold)
        sheet.write_row("A3", ["Last name", "Phone", "Date of birth", "SSN", "Qty", "Order date"], bold)
        sheet.write_row("A4", ["Okafor", 4155550123, datetime(1985, 3, 12), None, 3, datetime(2024, 1, 5)])
        sheet.write_row(
            "A5", ["Lindqvist", "415 555 0188", datetime(1990, 7, 1), None, 4.5, datetime(2024, 2, 6)]
        )
        sheet.write("D4", 78051120, book.add_format({"num_format": "000\\-00\\-0000"}))
        sheet.write_formula("E6", "=SUM(E4:E5)", None, 7.5)
        sheet.write_comment("A4", f"Ask {EMAIL}", {"author": "Priya Raman"})
        sheet.set_header('&L&"Arial,Bold"Maria Keller && co&RPage &P')
        sheet.data_validation("H1", {"validate": "list", "source": ["Maria Keller", "nobody"]})
        sheet.insert_textbox("H3", "For Maria Keller")
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": "=Staff!$A$4:$A$5", "values": "=Staff!$B$4:$B$5"})
        sheet.insert_chart("A9", chart)
        hidden = book.add_worksheet("Maria Keller")
        hidden.write_rich_string("A1", "Mail ", bold, EMAIL[:4], EMAIL[4:])
        hidden.write_url("A2", f"mailto:{EMAIL}", string="write")
        hidden.write_formula("A3", f'=IF(Staff!E4>1,"{EMAIL}","")', None, EMAIL)
        hidden.hide()
        rota = book.add_worksheet("Tom O'Hara")
        columns = [{"header": "Maria Keller"}, {"header": "Tom O'Hara"}]
        rota.add_table("A1:B2", {"name": "Rota", "columns": columns, "data": [[1, 2]]})
        rota.write_formula("D5", "=SUM(Rota[Maria Keller])+LEN('Maria Keller'!A2)+Maria_Keller", None, 9)
        rota.write_url("D6", "internal:'Maria Keller'!A1", string="go")
        book.define_name("Maria_Keller", "=Staff!$E$4")
    return output.getvalue()


@pytest.mark.parametrize("style", ["numbered", "label", "redacted", "mask", "hash"])
def test_no_original_stays_and_names_stay_valid(mask, export, style):
    masked = mask("xlsx", export, style)
    assert [original for original in ORIGINALS if original in masked.everything()] == []
    book = openpyxl.load_workbook(masked.file)
    _, hidden, rota = book
    [defined] = book.defined_names
    assert defined.isidentifier() and max(map(len, book.sheetnames)) <= 31
    assert hidden.sheet_state == "hidden"
    assert rota.tables["Rota"].column_names == [rota["A1"].value, rota["B1"].value]
    assert rota["A1"].value != rota["B1"].value
    assert rota["D5"].value == f"=SUM(Rota[{rota['A1'].value}])+LEN('{hidden.title}'!A2)+{defined}"
    assert rota["D6"].hyperlink.location == f"'{hidden.title}'!A1"


def test_what_is_not_personal_stays_as_it_was(mask, export):
    sheet = openpyxl.load_workbook(mask("xlsx", export).file)["Staff"]
    assert [cell.value for cell in sheet[4]][1:] == [
        *("<PHONE_1>", "<PRIVATE_DATE_1>", "<ACCOUNT_1>", 3, datetime(2024, 1, 5))
    ]
    assert (sheet["E6"].value, sheet["A3"].value, sheet["A3"].font.bold) == ("=SUM(E4:E5)", "Last name", True)
    assert (sheet.oddHeader.left.font, sheet.oddHeader.right.text) == ("Arial,Bold", "Page &P")


@pytest.mark.parametrize("data_only", [False, True])
def test_restoring_gives_back_numbers_dates_and_formulas(mask, export, data_only):
    restored = mask("xlsx", export).restored()
    assert values(restored.file, data_only=data_only) == values(io.BytesIO(export), data_only=data_only)


def test_masking_again_changes_nothing(mask, export):
    once = mask("xlsx", export)
    assert mask("xlsx", once.data).parts() == once.parts()


def test_restored_text_is_neither_a_formula_nor_a_number(mask):
    masked = mask("xlsx", workbook_of(["Phone"], ["4155550123"], ["4155550188"]))
    restored = masked._replace(vault={**masked.vault, "<PHONE_2>": "=1+1"}).restored()
    cells = openpyxl.load_workbook(restored.file).active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [("4155550123", "s"), ("=1+1", "s")]


@pytest.mark.parametrize(
    "rows",
    [
        [["Report"], [], [None, "PASSWORD", "Qty"], [None, "tulip-Rain7", 1]],
        [["Password", None, "tulip-Rain7"], ["Status", None, "open"]],
        [["Qty", "Price", "Total", "Tax", None, "Password", "Qty"], [1, 2, 3, 4, None, "tulip-Rain7", 5]],
        [
            ["Qty", "Price", "Total", "Tax", "Fee"],
            [1, 2, 3, 4, 5],
            [],
            ["Login", "Password"],
            ["a", "tulip-Rain7"],
        ],
        [["Password", "Qty"], ["x9!Kq2#mv", 1], [], ["tulip-Rain7", 2]],
        [["Password", "Qty"], ["tulip-Rain7", 1, 2, 3, 4]],
        [["Qty", "Settings"], [1, '{"password": "tulip-Rain7"}']],
    ],
)
def test_a_value_is_found_under_its_header_in_any_layout(mask, rows):
    assert "tulip" not in mask("xlsx", workbook_of(*rows)).everything()


def test_a_formula_cannot_bring_a_value_back(mask):
    rows = [["Date of birth", "Phone", "Qty"], ["=DATE(1985,3,12)", "=4155550123", "=1*(B2=4155550123)"]]
    masked = mask("xlsx", workbook_of(*rows))
    assert values(masked.file)["Sheet"][1] == ("<PRIVATE_DATE_1>", "<PHONE_1>", '=1*(B2=T("<PHONE_1>"))')
    assert values(masked.restored().file)["Sheet"][1][1:] == (4155550123, rows[1][2])


def test_left_over_strings_and_pivot_caches_are_cleaned(mask):
    parts = {name: content.replace("~", "x") for name, content in XLSX_PARTS.items()}
    parts["xl/sharedStrings.xml"] = XLSX_PARTS["xl/sharedStrings.xml"].replace("~", "anything deleted")
    parts["xl/pivot.xml"] = parts["xl/pivot.xml"].replace('"1"', '"4155550199"')
    parts["xl/_rels/pivot.xml.rels"] = XLSX_PARTS["xl/_rels/sheet1.xml.rels"].replace("table1", "records")
    parts["xl/records.xml"] = parts["xl/pivot.xml"].split(">")[0].replace("Definition", "Records")
    parts["xl/records.xml"] += '><r><n v="4155550177"/></r></pivotCacheRecords>'
    everything = mask("xlsx", packed(parts)).everything()
    assert "deleted" not in everything and "41555501" not in everything


def test_places_name_the_cell(export):
    document = FORMATS["xlsx"].read(export)
    assert dict(document.places)[document.text.index("Lindqvist")] == "sheet 1, cell A5"


@pytest.mark.parametrize(
    ("code", "stored", "shown"),
    [
        ("General", "4155550123", "4155550123"),
        ("000\\-00\\-0000", "78051120", "078-05-1120"),
        ("[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "4155550123", "(415) 555-0123"),
        ('"+44 "0000\\ 000000', "7700900123", "+44 7700 900123"),
        ('"0"0', "7700900123", "07700900123"),
        ("[$-409]d\\-mmm\\-yy;@", "31118", "1985-03-12"),
        ("yyyy-mm-dd h:mm", "31118.5", "1985-03-12 12:00:00"),
        ('[Red]#,##0.00 "days"', "31118.25", "31118.25"),
        ("h:mm", "0.5", "0.5"),
    ],
)
def test_a_number_is_read_as_it_is_shown(code, stored, shown):
    assert number_format(code).show(stored) == shown
    assert number_format(code).store(shown) == stored


def test_other_ways_to_store_a_number():
    assert number_format("", 14, from_1904=True).show("29656") == "1985-03-12"
    assert number_format("").show("4.111111111111111E+15") == "4111111111111111"
