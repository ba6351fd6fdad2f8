"""A workbook as the model reads it."""

import io
import re

import openpyxl
import pytest
from openpyxl.styles import Font, PatternFill

from tests.support.sales import sales
from tests.support.workbooks import Page, Shown, xlsx
from tillerman.documents import loading
from tillerman.documents.workbooks.editing import edit_workbook
from tillerman.documents.workbooks.grid import read_workbook
from tillerman.tools.index.passages import passages_of


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_a_sheet_has_its_numbers_and_letters_and_what_lies_around_its_cells():
    read = loading.parse(sales(), "a.xlsx")
    for wanted in (
        "## Sales\n\n| Row | A | B | C | D | E |",
        "| 5 | 2026-02-01 | 20 | 3 | 60.00 | 85.00 |",
        "[Merged cells]\nA1:E1",
        "[Page header]\nAcme & Sons Page (page number)",
        "[Text boxes]\n- Checked in April",
        "- A10: https://example.com/prices",
        "- Units sold, of Sales!$A$4:$A$6",
    ):
        assert wanted in read.text
    assert "SUM" not in read.text and read.left_out == "1 chart"
    text = loading.parse(sales(), "a.xlsx", formulas=True).text
    assert "| =SUM(D4:D6) → 225.00 |" in text and "- Units: =Sales!$B$4:$B$6" in text


@pytest.mark.parametrize(
    ("value", "format", "text"),
    [
        (-400, "#,##0;[Red]#,##0", "-400"),
        (-400, "$#,##0.00_);($#,##0.00)", "($400.00)"),
        (1234.5, "[$€-407]#,##0.00", "€1,234.50"),
        (1_250_000, "#,##0,", "1250000"),
        (1_250_000, '0.0,,"M"', "1250000"),
        (0.4, "0", "0.4"),
        (0.62, "0%", "62%"),
        (0.004, "0%", "0.4%"),
        (1, '"Yes";"Yes";"No"', "1"),
        (417, "00000", "00417"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (46085, 31, "2026-03-04"),
        (46085, '[$-411]ggge"年"m"月"d"日"', "2026-03-04"),
        (46085.25, 22, "2026-03-04 06:00:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (7, ";;;", "[Hidden text: 7]"),
        ("a|b\nc", "@", "a\\|b<br>c"),
    ],
)
def test_a_value_is_as_displayed_unless_that_hides_its_sign_or_size(value, format, text):
    assert f"| 1 | {text} |" in read_workbook(xlsx(S=Page([[Shown(value, format)]])), False).text


def test_numbers_stored_as_text_among_real_ones_are_named():
    data = xlsx(S=Page([["Code", "Amount"], ["007", 5], ["008", "1697.81 "], ["009", "none"]]))
    assert read_workbook(data, False).text.endswith("which SUM passes over]\nB3\n")


def test_text_in_the_colour_of_its_cell_is_marked_as_hidden():
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["Pay me", "Heading", "Small", "Plain"])
    sheet["A1"].font = sheet["B1"].font = Font(color="FFFFFF")
    sheet["B1"].fill = PatternFill("solid", fgColor="224466")
    sheet["C1"].font = Font(size=1)
    reading = read_workbook(saved(book), False)
    assert "| [Hidden text: Pay me] | Heading | [Hidden text: Small] | Plain |" in reading.text
    assert reading.hidden == ["invisible text in Sheet!A1 and 1 more"]


@pytest.mark.filterwarnings("ignore:Sparkline Group extension")
def test_a_workbook_that_a_script_saved_without_values_has_its_totals():
    data = saved(openpyxl.load_workbook(io.BytesIO(sales())))
    text = read_workbook(data, False).text
    assert "| 7 | Total |  |  | 225.00 |" in text and "| 2 | Units | 65 |" in text
    assert "calculated now" in text


def test_a_value_that_an_edit_left_stale_is_marked_and_not_added_up():
    rows = [["n", "m"], [1, Shown(7, formula="=MYMACRO(A2)")], [4, Shown(8, formula="=A3*2")]]
    data = xlsx(S=Page(rows))
    assert "stale" not in read_workbook(data, False).text
    edited = edit_workbook(data, [{"cell": "A2:A3", "value": 2}]).data
    assert "| 2 | 2 | 7 (stale) |\n| 3 | 2 | 4 |" in read_workbook(edited, False).text
    assert "the formula in row 2 has no saved value" in loading.totals(edited, "a.xlsx")


def test_a_passage_from_far_down_a_sheet_has_the_headings():
    data = xlsx(S=Page([["Item", "Price"], *([f"Chair {n}", n] for n in range(200))]))
    last = list(passages_of(read_workbook(data, False).text))[-1]
    assert re.fullmatch(r"\| 1 \| Item \| Price \|", last.header)
