"""What `edit_workbook` does to a workbook, read back by openpyxl."""

import io
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter

from tests.support.sales import sales
from tests.support.workbooks import Page, Shown, xlsx
from tillerman.core.errors import ConfigError
from tillerman.documents.editors.child import checked_edit
from tillerman.documents.workbooks import formulas, recalculation

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline Group extension")
APRIL = [{"date": "2026-04-01"}, 5, 10]


class Result:
    def __init__(self, data, *edits, sheet="Sales"):
        edits = [{"sheet": sheet, **each} for each in edits]
        edited, self.comparison = checked_edit(data, "a.xlsx", "workbook", {"edits": edits})
        self.data = edited.data
        self.notes = " ".join([*edited.notes, *edited.hints])
        self.book = openpyxl.load_workbook(io.BytesIO(self.data))
        self.saved = openpyxl.load_workbook(io.BytesIO(self.data), data_only=True)
        self.sheet = self.book[sheet]
        self.values = self.saved[sheet]
        self.parts = parts_of(self.data)

    def found(self, part, pattern):
        return re.findall(pattern, self.parts[f"xl/{part}"].decode())


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_xml(data, part, old, new):
    parts = parts_of(data)
    assert old.encode() in parts[f"xl/{part}"]
    parts[f"xl/{part}"] = parts[f"xl/{part}"].replace(old.encode(), new.encode())
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def built(fill):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.calc_on_load = False
        fill(book, book.add_worksheet("Sales"))
    return file.getvalue()


def of_rows(*rows):
    return xlsx(Sales=Page(list(rows)))


def test_a_new_value_moves_the_totals_and_the_chart_and_no_other_part():
    before = sales()
    result = Result(before, {"cell": "B5", "value": 30})
    assert [result.values[each].value for each in ("D5", "E6", "D7")] == [90, 255, 255]
    assert [each.value for each in result.saved["Year's end"]["B"]] == [255, 75, 65]
    assert result.found("charts/chart1.xml", r"<c:v>(\d+)<")[-3:] == ["10", "30", "35"]
    changed = {name for name, data in parts_of(before).items() if result.parts[name] != data}
    sheets = {"xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"}
    assert changed == {*sheets, "xl/charts/chart1.xml", "xl/workbook.xml"}
    assert not result.notes and not result.comparison.lost


@pytest.mark.parametrize("text", ["007", "=1+1", "2026-05-14", ' <a> & "b" ', "_x0041_\r\x01"])
def test_a_string_stays_text(text):
    result = Result(sales(), {"cell": "G1", "value": text})
    assert result.sheet["G1"].data_type == "s"
    assert openpyxl.utils.escape.unescape(result.sheet["G1"].value) == text
    assert ("as text" in result.notes) == (text in ("=1+1", "2026-05-14"))


@pytest.mark.parametrize("as_table", [False, True])
def test_an_added_month_gets_formats_and_formulas_and_counts_everywhere(as_table):
    result = Result(sales(as_table), {"append": [APRIL]})
    sheet = result.sheet
    assert [each.value for each in result.values[7][:5]] == [datetime(2026, 4, 1), 5, 10, 50, 275]
    assert (sheet["A7"].number_format, sheet["D7"].fill.fgColor.rgb) == ("mmm yyyy", "FFEEF5FF")
    assert (sheet["E6"].value, sheet["E7"].value) == ("=SUM(D$4:D6)", "=SUM(D$4:D7)")
    assert (sheet["A8"].value, result.values["D8"].value) == ("Total", 275)
    assert [each.value for each in result.saved["Year's end"]["B"]] == [275, 70, 55]
    assert "leave out the new ones: Sales!B5:B6" in result.notes
    assert result.found("charts/chart1.xml", "<c:f>(.*?)<") == [
        "Sales!$A$4:$A$7",
        "Sales!$B$4:$B$7",
    ]
    assert result.found("charts/chart1.xml", r"<c:v>(\d+)<")[-4:] == ["10", "20", "35", "5"]
    assert result.found("worksheets/sheet1.xml", ' sqref="(.*?)"')[-2:] == ["D4:D7", "B4:B7"]
    assert ("Sales!B7:D7", "F7") in result.found(
        "worksheets/sheet1.xml", "<xm:f>(.*?)<.*?sqref>(.*?)<"
    )
    if as_table:
        assert (sheet.tables["Months"].ref, sheet.tables["Months"].autoFilter.ref) == (
            "A3:E8",
            "A3:E7",
        )
    else:
        assert sheet.auto_filter.ref == "A3:E7"


def total(formula, value):
    return Shown(value, formula=formula)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["n"], [1], [5]], [["n"], [1], [5], [9]]),
        ([["n"]], [["n"], [9]]),
        ([], [[9]]),
        ([["n"], [1], [5], [], [total("=SUM(A2:A3)", 6)]], [["n"], [1], [5], [9], [], [15]]),
        ([["n"], [1], [5], [], [], [total("=SUM(A2:A5)", 6)]], [["n"], [1], [5], [9], [], [15]]),
        ([[total("=SUM(A3:A4)", 6)], ["n"], [1], [5]], [[15], ["n"], [1], [5], [9]]),
        ([["n"], [1], [total("=SUM(A2:A2)", 1)]], [["n"], [1], [9], [10]]),
        ([["n", "m"], [1, 2], [], ["A note"]], [["n", "m"], [1, 2], [9], [], ["A note"]]),
        ([[None, "n"], [None, 1]], [[None, "n"], [None, 1], [None, 9]]),
        (
            [["n", "twice"], [1, total("=A2*2", 2)], [None, total("=A3*3", 0)]],
            [["n", "twice"], [1, 2], [9, 27]],
        ),
        (
            [
                ["n", "share"],
                [1, total("=A2/SUM(A$2:A$3)", 0.1)],
                [9, total("=A3/SUM(A$2:A$3)", 0.9)],
            ],
            [["n", "share"], [1, 1 / 19], [9, 9 / 19], [9, 9 / 19]],
        ),
    ],
)
def test_a_row_is_added_where_the_list_ends(rows, expected):
    result = Result(of_rows(*rows), {"append": [[9]]})
    found = [list(row) for row in result.values.iter_rows(values_only=True)]
    for row in found:
        while row and row[-1] is None:
            row.pop()
    assert found == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize(
    "rows",
    [
        [["n"], [2], [5], [7]],
        [["n"], [2], [5], [total("=SUM(A2:A3)", 7)], [1], [1], [total("=SUM(A5:A6)", 2)]],
    ],
)
def test_a_list_whose_end_is_in_doubt_needs_its_last_row_named(rows):
    with pytest.raises(ConfigError, match="Give `after`"):
        Result(of_rows(*rows), {"append": [[9]]})
    result = Result(of_rows(*rows), {"append": [[9]], "after": 3})
    assert result.values["A4"].value == 9
    assert result.values["A5"].value == (7 if len(rows) == 4 else 16)


@pytest.mark.parametrize(("position", "row", "is_told"), [(1, "5", False), (3, "3", True)])
def test_a_text_box_below_a_list_makes_way_for_new_rows_or_is_named(position, row, is_told):
    def fill(_, sheet):
        sheet.write_column("A1", ["n", 5])
        sheet.insert_textbox("A4", "Add entries above", {"object_position": position})

    result = Result(built(fill), {"append": [[1], [2]]})
    assert result.found("drawings/drawing1.xml", r"<xdr:from>.*?<xdr:row>(\d+)") == [row]
    assert ("may hide them" in result.notes) == is_told


def test_all_that_refers_to_a_cell_follows_inserted_rows_and_columns():
    result = Result(sales(), {"insert_rows": "2:3"}, {"insert_columns": "B:B"})
    sheet = result.sheet
    assert (sheet["E9"].value, result.values["E9"].value) == ("=SUM(E6:E8)", 225)
    assert result.book["Year's end"]["B1"].value == "=Sales!E9"
    assert result.book.defined_names["Units"].value == "Sales!$C$6:$C$8"
    assert result.found("charts/chart1.xml", "<c:f>(.*?)<") == [
        "Sales!$A$6:$A$8",
        "Sales!$C$6:$C$8",
    ]
    assert result.found("worksheets/sheet1.xml", '"(E6:E8)"><cfRule.*?<formula>(.*?)&') == [
        ("E6:E8", "$C6")
    ]
    assert str(sheet.data_validations.dataValidation[0].sqref) == "C6:C8"
    assert result.found("worksheets/sheet1.xml", "<xm:f>(.*?)<.*?sqref>(.*?)<")[-1] == (
        "Sales!C6:E6",
        "G6",
    )
    assert (sheet["C7"].comment.text, sheet["A12"].hyperlink.target) == (
        "Estimated",
        "https://example.com/prices",
    )
    assert result.found("drawings/vmlDrawing1.vml", r"<x:(?:Row|Column)>(\d+)") == ["6", "2"]
    assert sorted(result.found("drawings/drawing1.xml", r"<xdr:from>.*?<xdr:row>(\d+)")) == [
        "13",
        "21",
    ]
    assert (str(sheet.merged_cells), sheet.auto_filter.ref, sheet.freeze_panes) == (
        "A1:F1",
        "A5:F8",
        "A6",
    )
    assert [each.id for each in sheet.row_breaks.brk] == [10]
    assert sheet["B6"].number_format == "mmm yyyy"


def test_deleting_shrinks_ranges_and_takes_only_what_lay_there():
    result = Result(sales(), {"delete_rows": "4:5"})
    assert (result.sheet["D5"].value, result.values["D5"].value) == ("=SUM(D4:D4)", 140)
    assert result.found("worksheets/sheet1.xml", '"(D4)"><cfRule.*?<formula>(.*?)&') == [
        ("D4", "$B4")
    ]
    assert result.comparison.lost == {"formulas": 4, "sparklines": 2, "comments": 1}
    assert not result.found("drawings/vmlDrawing1.vml", "<v:shape ")


def test_a_deleted_column_breaks_the_formulas_that_read_it_and_that_is_told():
    for as_table in (False, True):
        result = Result(sales(as_table), {"delete_columns": "B"})
        assert "#REF!" in result.sheet["C4"].value and result.values["C4"].value == "#REF!"
        assert ("Sales", "C4") in {(each.sheet, each.address) for each in result.comparison.errors}
        assert "A chart rests on the deleted cells" in result.notes and "name Units" in result.notes


def test_a_total_that_leaves_out_inserted_cells_is_named():
    result = Result(sales(), {"insert_rows": "7"}, {"cell": "D7", "value": 5})
    assert result.sheet["D8"].value == "=SUM(D4:D6)" and "Sales!D8 end just before" in result.notes
    across = of_rows([1, 2, total("=SUM(A1:B1)", 3)])
    assert "Sales!D1 end just before" in Result(across, {"insert_columns": "C"}).notes


def test_a_table_keeps_its_definition_in_step_with_its_cells():
    result = Result(
        sales(as_table=True),
        {"cell": "B3", "value": "Sold [net]"},
        {"insert_columns": "C"},
        {"cell": "G3", "value": "Tax"},
        {"cell": "G4:G6", "formula": "=[@Amount]*0.2"},
        {"insert_rows": "5"},
    )
    table = result.sheet.tables["Months"]
    names = ["Month", "Sold [net]", "Column1", "Price", "Amount", "So far", "Tax"]
    assert (table.ref, table.column_names) == ("A3:G8", names)
    assert [each.value for each in result.sheet[3]][:7] == names
    assert result.sheet["E5"].value.startswith("=Months[[#This Row],[Sold '[net']]]*")
    assert result.sheet["G4"].value == "=Months[[#This Row],[Amount]]*0.2"
    assert (result.values["G7"].value, result.values["E8"].value) == (28, 225)


def test_overwriting_or_deleting_the_first_of_a_shared_formula_keeps_the_others():
    data = of_rows(*([n, total(f"=A{n}*2", n * 2)] for n in (1, 2, 3)))
    data = with_xml(
        data, "worksheets/sheet1.xml", "<f>A1*2", '<f t="shared" ref="B1:B3" si="0">A1*2'
    )
    for n in (2, 3):
        data = with_xml(data, "worksheets/sheet1.xml", f"<f>A{n}*2</f>", '<f t="shared" si="0"/>')
    assert Result(data, {"cell": "B1", "value": 0}).sheet["B3"].value == "=A3*2"
    assert Result(data, {"delete_rows": "1"}).sheet["B2"].value == "=A2*2"
    assert Result(data, {"cell": "A3", "value": 8}).values["B3"].value == 16


@pytest.mark.parametrize(
    ("typed", "stored", "value"),
    [
        ("sum(b4:b6)", "SUM(B4:B6)", 65),
        ("=XLOOKUP(20,B4:B6,C4:C6)", "_xlfn.XLOOKUP(20,B4:B6,C4:C6)", 3),
        ("=LET(x,B4,x*2)", "_xlfn.LET(_xlpm.x,B4,_xlpm.x*2)", 20),
        (
            "=\"B4 [x] IFS(\" & 'Year''s end'!A1",
            "\"B4 [x] IFS(\" & 'Year''s end'!A1",
            "B4 [x] IFS(Amount",
        ),
        ("=SUMPRODUCT(B4:B6*C4:C6)", "SUMPRODUCT(B4:B6*C4:C6)", 225),
        ("=SUM(B4:B6*C4:C6)", "{SUM(B4:B6*C4:C6)}", 225),
        ("=MAX(IF(Units<30,C4:C6))", "{MAX(IF(Units<30,C4:C6))}", 3),
        ("=B4/0", "B4/0", "#DIV/0!"),
        ("=SUM(B6:B$4)", "SUM(B$4:B6)", 65),
        ("=SUM(C4:$B$5)", "SUM($B4:C$5)", 35.5),
    ],
)
def test_a_formula_is_stored_as_excel_would_store_it(typed, stored, value):
    result = Result(sales(), {"cell": "G1", "formula": typed})
    formula = result.sheet["G1"].value
    text = formula[1:] if isinstance(formula, str) else f"{{{formula.text[1:]}}}"
    assert (text, result.values["G1"].value) == (stored, value)


@pytest.mark.parametrize("name", ["2026", "Q1", "R", "c2x"])
def test_a_sheet_that_is_named_like_a_number_or_a_cell_gets_its_quotes(name):
    edits = [{"add_sheet": name}, {"sheet": name, "cell": "B2", "value": 4}]
    result = Result(sales(), *edits, {"cell": "G1", "formula": f"={name}!B2+Sales!B4"})
    assert (result.sheet["G1"].value, result.values["G1"].value) == (f"='{name}'!B2+Sales!B4", 14)


def test_a_width_is_given_to_just_the_columns_named_which_keep_their_formats():
    before = built(lambda book, sheet: sheet.set_column("B:F", 30, book.add_format({"bold": 1})))
    result = Result(before, {"columns": "D:D", "width": 5}, {"columns": "F:XFD", "width": 9})
    found = result.found("worksheets/sheet1.xml", r'<col min="(\d+)" max="(\d+)" width="(\d+)')
    assert [" ".join(each) for each in found[:4]] == ["2 3 30", "4 4 5", "5 5 30", "6 6 9"]
    assert found[4:] == [(str(each), str(each), "9") for each in range(7, 16385)]
    assert [result.sheet.column_dimensions[each].font.b for each in "DFG"] == [True, True, False]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"cell": "G1", "formula": "=SUM(B4;B5)"}, "commas between arguments"),
        ({"cell": "G1", "formula": "=1)+(2"}, "not a formula"),
        ({"cell": "G1", "formula": "=Costs!A1"}, "sheet “Costs”"),
        ({"cell": "G1", "formula": "=IF(B4>1,yes,2)"}, "no name yes"),
        ({"cell": "G1", "formula": "=UNIQUE(B4:B6)"}, "would spill"),
        ({"cell": "G1", "formula": '=WEBSERVICE("http://a/"&B4)'}, "contact a server"),
        ({"cell": "G1", "formula": "=cmd|'/c calc'!A1"}, "no name cmd|another file"),
        ({"cell": "G1", "formula": "=[1]Sheet1!A1"}, "another file"),
        ({"cell": "G1", "value": 12345678901234567}, "15 digits"),
        ({"cell": "G1", "value": {"date": "14/05/2026"}}, "no date"),
        ({"cell": "G1"}, "needs either"),
        ({"cell": "G1", "format": {"number": "0.00 EUR"}}, "no number format"),
        ({"cell": "G1", "format": {"number": '0 "kg'}}, "no number format"),
        ({"cell": "B1", "value": 1}, "Write to A1"),
        ({"cell": "B3", "value": 1}, "must be text"),
        ({"cell": "B3", "value": "price"}, "already has a column"),
        ({"cell": "A0", "value": 1}, "such as B2"),
        ({"delete_rows": "3"}, "the header of the table"),
        ({"delete_rows": "4:6"}, "delete all of the table"),
        ({"delete_rows": "B"}, "names no rows"),
        ({"append": [[1] * 6]}, "has 5 columns"),
        ({"append": [[1]], "cell": "A1"}, "exactly one of"),
        ({"add_sheet": "SALES"}, "already has"),
        ({"add_sheet": "a/b"}, "none of"),
        ({"sheet": "Nope", "cell": "A1", "value": 1}, "“Sales”, “Year's end”"),
    ],
)
def test_what_is_unsafe_or_unclear_is_refused_with_the_reason(edit, reason):
    with pytest.raises(ConfigError, match=f"^Edit 2: .*({reason})"):
        Result(sales(as_table=True), {"cell": "B4", "value": 1}, edit)


def test_arrays_protection_and_references_across_sheets_are_respected():
    def fill(book, sheet):
        sheet.write_column("A1", [1, 2])
        sheet.write_array_formula("B1:B2", "{=A1:A2*2}", None, 2)
        locked = book.add_worksheet("Form")
        locked.write("A2", 1, book.add_format({"locked": False}))
        locked.write_formula("C1", "=SUM(Sales:Form!A9)", None, 0)
        locked.protect()

    refused = {
        "part of the array": {"cell": "B2", "value": 1},
        "cut through the array": {"insert_rows": "2"},
        "several sheets": {"insert_rows": "5"},
        "A1 is locked": {"sheet": "Form", "cell": "A1", "value": 1},
        "is protected": {"sheet": "Form", "insert_rows": "20"},
    }
    for reason, edit in refused.items():
        with pytest.raises(ConfigError, match=reason):
            Result(built(fill), edit)
    assert Result(built(fill), {"cell": "A2", "value": 4}, sheet="Form").values["A2"].value == 4
    assert "stale" in Result(built(fill), {"cell": "A2", "value": 4}).notes


def test_what_the_engine_does_not_reproduce_is_left_stale_with_all_that_reads_it():
    def fill(_, sheet):
        sheet.write_column("A1", [1, 2])
        cells = [
            ("=MYMACRO(A1)", 7),
            ("=B1+1", 8),
            ("=A1*2", 99),
            ("=MYMACRO(A2)", 5),
            ("=B4+A1", 6),
        ]
        for row, (formula, value) in enumerate(cells):
            sheet.write_formula(row, 1, formula, None, value)

    result = Result(built(fill), {"cell": "A1", "value": 10}, {"cell": "C1", "formula": "=C1+1"})
    assert [each.value for each in result.values["B"]] == [7, 8, 99, 5, 15]
    assert "calculates them: Sales!B1, Sales!C1, Sales!B2, Sales!B3." in result.notes
    assert "not known here: MYMACRO" in result.notes and "circular" in result.notes
    assert result.book.calculation.fullCalcOnLoad


def test_a_sum_of_nothing_is_saved_as_plain_zero():
    result = Result(sales(), {"cell": "G1", "formula": "=SUM(H1:H2)"})
    assert result.found("worksheets/sheet1.xml", r"SUM\(H1:H2\)</f><v>(.*?)<") == ["0"]


def test_above_the_limit_calculation_is_left_to_excel(monkeypatch):
    monkeypatch.setattr(recalculation, "MOST_CELLS", 10)
    result = Result(sales(), {"cell": "B5", "value": 30})
    assert (
        result.values["D7"].value == 225
        and "Sales!D7" in result.notes
        and "too many" in result.notes
    )


def test_a_new_sheet_takes_values_formats_and_widths_in_the_same_call():
    look = {"bold": True, "color": "#FFFFFF", "fill": "#224466", "align": "right", "number": "0.0%"}
    result = Result(
        sales(),
        {"add_sheet": "Plan"},
        {
            "sheet": "Plan",
            "append": [["Day", "Share"], [{"date": "2026-05-14"}, {"formula": "=Sales!B4/50"}]],
        },
        {"sheet": "Plan", "cell": "B1:B2", "format": look},
        {"sheet": "Plan", "columns": "B:C", "width": 21},
        {"cell": "D4", "format": {"bold": True}},
    )
    plan = result.saved["Plan"]
    assert [each.value for each in plan[2]] == [datetime(2026, 5, 14), 0.2]
    cell = plan["B2"]
    assert (cell.font.b, cell.font.color.rgb, cell.fill.fgColor.rgb) == (
        True,
        "FFFFFFFF",
        "FF224466",
    )
    assert (cell.number_format, cell.alignment.horizontal) == ("0.0%", "right")
    assert [plan.column_dimensions[each].width for each in "ABC"] == [12, 21, 21]
    assert (result.sheet["D4"].font.b, result.sheet["D4"].number_format) == (True, "#,##0.00")
    assert not result.sheet["D5"].font.b


def test_a_sheet_with_prefixes_comments_and_no_addresses_is_edited_alike():
    data = of_rows([1, 2], [3, total("=A1+A2", 4)])
    xml = parts_of(data)["xl/worksheets/sheet1.xml"].decode()
    odd = re.sub(r' r="\w+"', "", xml).replace(' xmlns="', ' xmlns:x="')
    odd = re.sub(r"<(/?)(?=\w)", r"<\1x:", odd).replace(
        "<x:sheetData>", "<x:sheetData><!-- Rows -->"
    )
    result = Result(
        with_xml(data, "worksheets/sheet1.xml", xml, odd),
        {"insert_rows": "2"},
        {"cell": "A3", "value": 5},
    )
    assert (result.sheet["B3"].value, result.values["B3"].value) == ("=A1+A3", 6)


@pytest.mark.parametrize(
    ("formula", "copy"),
    [
        ("A1+$A1+A$1+$A$1", "B2+$A2+B$1+$A$1"),
        ('LOG10(A1)&"A1"&Q1_total&1E5', 'LOG10(B2)&"A1"&Q1_total&1E5'),
        ("SUM(A:A,1:2,'A1 b'!A1:B2,Q1!A1)", "SUM(B:B,2:3,'A1 b'!B2:C3,Q1!B2)"),
        ("T1[[#This Row],[A1]]+Jan:Dec!A1+[1]S!A1", "T1[[#This Row],[A1]]+Jan:Dec!B2+[1]S!B2"),
        ("S!A1:S!A2+{1,2;3,4}+XFD1", "S!B2:S!B3+{1,2;3,4}+#REF!"),
    ],
)
def test_only_references_move_when_a_formula_is_copied(formula, copy):
    assert formulas.copied(formula, 1, 1) == copy
