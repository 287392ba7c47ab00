"""A masked workbook still calculates as it did, and stays within Excel's limits."""

import io

import openpyxl
import pytest
import xlsxwriter

from pii_worker.formats.office.criteria import guarded
from pii_worker.formats.office.workbook_limits import with_short_strings

GUARDED = 'IF((LEFT(A2)="<")*(MID(A2,2,1)>="A"),"="&A2,A2)'


def workbook(fill):
    with xlsxwriter.Workbook(output := io.BytesIO()) as book:
        fill(book.add_worksheet())
    return output.getvalue()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('SUMIF(A:A,"<A_1>",B:B)', 'SUMIF(A:A,"=<A_1>",B:B)'),
        ('SUM(COUNTIF(A:A,{"<A_1>","<A_2>"}))', 'SUM(COUNTIF(A:A,{"=<A_1>","=<A_2>"}))'),
        ('_xlfn.MAXIFS(B:B,C:C,"<5",A:A,A2)', f'_xlfn.MAXIFS(B:B,C:C,"<5",A:A,{GUARDED})'),
        ("COUNTIF(A:A,A2:A4)", 'COUNTIF(A:A,REPT("=",(LEFT(A2:A4)="<")*(MID(A2:A4,2,1)>="A"))&A2:A4)'),
        ('SUMIFS(A2,C:C,C2,A:A,"<>"&A2,B:B,5)', None),
        ('IF(A2="<A_1>",VLOOKUP(A2,A:B,2),"SUMIF(A:A,A2)")', None),
    ],
)
def test_a_criterion_that_may_be_a_placeholder_asks_for_equality(formula, expected):
    assert guarded(formula, {1}) == guarded(guarded(formula, {1}), {1}) == (expected or formula)


def test_totals_match_as_before_and_restoring_takes_the_guard_off(mask):
    def fill(sheet):
        sheet.write_column(0, 0, ["Surname", "Colquhoun", "COLQUHOUN", "Pemberton"])
        sheet.write_column(1, 2, ["=COUNTIF(A:A,A2)", '=COUNTIF(A:A,"Pemberton")'])

    masked = mask("xlsx", workbook(fill))
    sheet = openpyxl.load_workbook(masked.file).active
    assert sheet["A2"].value == sheet["A3"].value != sheet["A4"].value
    assert sheet["C2"].value == f"=COUNTIF(A:A,{GUARDED})"
    assert sheet["C3"].value == f'=COUNTIF(A:A,"={sheet["A4"].value}")'
    assert openpyxl.load_workbook(masked.restored().file).active["C2"].value == "=COUNTIF(A:A,A2)"


def test_a_list_that_outgrows_its_formula_moves_to_a_hidden_sheet(mask):
    names = [f"Lee{letter}" for letter in "abcdefghijklmnopqrst"]

    def fill(sheet):
        sheet.write_column(0, 0, ["Surname", *names])
        sheet.data_validation(
            "A2:A40", {"validate": "list", "source": names, "input_title": "If unsure, please ask Leea"}
        )

    book = openpyxl.load_workbook(mask("xlsx", workbook(fill)).file)
    [validation] = book.active.data_validations.dataValidation
    assert validation.formula1 == "Lists1!$A$1:$A$20" and book["Lists1"].sheet_state == "hidden"
    assert list(book["Lists1"].values) == list(book.active.values)[1:]
    assert len(validation.promptTitle) == 32 and validation.promptTitle.endswith("<PRIVATE_PERSON_1>")


def test_a_long_string_is_joined_from_short_ones():
    assert with_short_strings(f'LEN("{"a" * 250}<EMAIL_1>")') == f'LEN(("{"a" * 250}"&"<EMAIL_1>"))'
