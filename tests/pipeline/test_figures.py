"""A figure from the app is right or withheld."""

import csv
import io
import random
import re
import zipfile
from decimal import Decimal

import openpyxl
import pytest

from tests.support.folders import fill
from tests.support.workbooks import Page, Shown, ods, xls, xlsx
from tillerman.core.errors import ConfigError, ToolError
from tillerman.documents.readers.totals_child import sheets_of
from tillerman.documents.tables import sheet
from tillerman.documents.tables.formulas import sums_column
from tillerman.documents.tables.numbers import parse_number
from tillerman.documents.tables.report import report
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.calculator import calculate
from tillerman.tools.files.document_plans import made, notes_on
from tillerman.tools.files.workspace import Workspace

every_workbook = pytest.mark.parametrize("make", [xlsx, xls, ods])


def figures(content, name="a.csv"):
    data = content.encode() if isinstance(content, str) else content
    return report(sheets_of(data, name))


def totals(content, name="a.csv"):
    """The totals over all rows, by their names."""
    lines = [each for each in figures(content, name).split("\n") if each.startswith("Total ")]
    pairs = (each.removeprefix("Total ").rsplit(": ", 1) for each in lines)
    return {name: value for name, value in pairs if " where " not in name}


def column(*cells):
    return Page([["item", "n"], *([f"item {at}", cell] for at, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("payee,n\nTotal Energies,80\nSum Up,15\nTesco,20\nGesamtschule Bonn,145", "260"),
        ("a;n\nx;1.200\ny;85,50\nz;12.500", "13785.50"),
        ('a,n\nx,"1,200"\ny,85', "1285"),
        ("a,n\nx,1.250\ny,2", "3.250"),
        ("a,n\nx,100\ny,(40)\nz,15-\nw,−5\nv,+1", "41"),
        ("a;n\nx;1 200,50\ny;1\u00a0000\nz;12,-", "2212.50"),
        ("a;n\nx;CHF 1'200.50\ny;CHF -3", "1197.50"),
        ('a,n\nx,"12,34,567"\ny,1.5E+02\nz,-', "1234717"),
        ("Costs, May\n\n# by Ann\na\tn\nx\t4\n\ny\t9\n\t\n\nAll paid", "13"),
        ("Account,4711\nFrom,2026-01-01\n\nday,a,n\nMon,x,4\nTue,y,9", "13"),
        ("n\n12,50\n3,20", "15.70"),
        ("a|n\nx|4\ny|9", "13"),
        ("a,n\nx,4\ny,9\na,n\nz,1", "14"),
        ("a,n\nx,10%\ny,5.5%", "15.5%"),
        ("a,n\nx,0.1\ny,0.2\nz,99999999999999999999999999999999", "9" * 32 + ".3"),
        # Coincidences.
        ("a,n\nx,10\ny,10", "20"),
        ("a,n\nNorth,10\nNorth,20\nNorth,30", "60"),
        ("a,n\nx,10\ny,20\nz,30\nw,5", "65"),
        ("a,n\nx,50\ny,30\nz,20", "100"),
        ("day,n\n2026-01-01,1\n2026-01-02,2\n2026-01-03,3", "6"),
        ("a,q,n\nx,2,7\ny,3,9\nz,5,4", "20"),
        # Rows of totals, in no language that a list could have.
        ("day,a,n\n2026-01-02,x,10\n2026-01-03,y,24\n,Yhteensä,34", "34"),
        ("id,a,n\n1,x,10\n2,y,24\nYhteensä,,34", "34"),
        ("a,q,n\nx,2,10\ny,7,24\nYhteensä,9,34", "34"),
        ("a,n\nx,12.50\ny,3\nz,40\nYhteensä,55.50", "55.50"),
        ("a,n\nx,10\ny,24\nA,34\nz,5\nw,8\nB,13\nC,47", "47"),
        ("a,n\nx,10\ny,24\nA,34\nz,5\nB,5\nC,39", "39"),
        ("a,b,n\nA,,34\nA,x,10\nA,y,24\nB,,13\nB,z,5\nB,w,8", "47"),
        ("a,b,n\nA,x,33.33\nA,y,33.33\nB,z,33.33\nC,,100.00", "99.99"),
    ],
)
def test_a_table_of_text_gives_its_total(text, total):
    assert totals(text)["n"] == total


@pytest.mark.parametrize(
    ("text", "expected", "cause"),
    [
        (
            "a;n\nx;1.200\ny;85\nz;12.500",
            {"n if 1.200 is 1200": "13785", "n if 1.200 is 1.2": "98.700"},
            "1.200 can be 1200 or 1.2",
        ),
        (
            "day,a,n\n2026-01-02,x,10\n2026-01-03,y,24\n2026-01-31,Total,34",
            {"n": "34"},
            "Left out as a total: row 4 (2026-01-31, Total, 34)",
        ),
        (
            "day,a,n\n2026-01-02,x,10\n2026-01-03,y,24\n,Total,35",
            {"n without row 4": "34", "n with row 4": "69"},
            "unlike the other rows",
        ),
        (
            "a,n\nx,100 USD\ny,100 EUR\nz,10000 JPY",
            {"n in USD": "100", "n in EUR": "100", "n in JPY": "10000"},
            "currencies or units differ",
        ),
        (
            "cur,a,n\nUSD,x,100\neur,y,7\nUSD,z,1",
            {"n in USD": "101", "n in EUR": "7"},
            "currencies or units differ",
        ),
        (
            "a;n\nx;1.200\ny;85\nTotal;1.285",
            {
                "n if 1.200 is 1200": "1285",
                "n if 1.200 is 1.2": "87.485",
            },
            "two readings",
        ),
        ("a,n,u\nx,2,kg\ny,500,g", {"n in kg": "2", "n in g": "500"}, "units differ"),
        ("a,n\nx,5k\ny,300", {"n in k": "5", "n in no unit": "300"}, "units differ"),
        (
            "a,2026\nx,4\ny,9",
            {"column B without row 1": "13", "column B with row 1": "2039"},
            "may be years",
        ),
        ("a,2025,2026\nx,4,1\ny,9,7", {"2025": "13", "2026": "8"}, "taken as the header"),
        ("x,4\ny,9", {"column B": "13"}, "No header"),
        ("a,n\nx,4\ny,about 9\nz,1", {}, "'about 9' in row 3 is no number"),
        ("a,n\nRent,1,200\ny,9", {}, "row 2 has more cells than the header"),
        ("a,n\nx,10\nTotal,10", {"n": "20"}, "row 3 (Total, 10), though"),
    ],
)
def test_what_has_no_one_total_says_why(text, expected, cause):
    assert totals(text) == expected
    assert cause in figures(text)


def test_a_row_that_is_left_out_is_named():
    assert "Left out as totals: row 4 (All, 34)" in figures("a,b,n\nA,x,10\nA,y,24\nAll,,34")


def test_a_group_is_one_however_its_label_was_typed():
    text = "a,n\nCafé,4\ncafe\u0301.,9\nＣａｆé,1\nBar,2"
    assert "\nTotal n where a is Café: 14\n" in figures(text)


def test_each_table_of_a_file_is_added_up_alone():
    assert totals("a,n\nx,4\ny,9\n\nIncome\nb,m\nz,1\nw,7") == {"n": "13", "m": "8"}
    assert totals("a,n,,b,m\nx,4,,z,1\ny,9,,w,7") == {"n": "13", "m": "8"}
    both = "Hi\n\n|a|n|\n|-|-|\n|x|**4**|\n|y|9|\n\nAnd\n\n|b|m|\n|-|-|\n|z|1|\n|w|7|"
    assert totals(both, "a.md") == {"n": "13", "m": "8"}


def test_an_open_quote_and_too_many_cells_are_refused(monkeypatch):
    with pytest.raises(ConfigError, match="row 2 is never closed"):
        figures('a,n\n"x,4\ny,9')
    monkeypatch.setattr(sheet, "MOST_CELLS", 5)
    with pytest.raises(ConfigError, match="more than 5 filled cells"):
        figures("a,n\nx,4\ny,9")


@every_workbook
def test_values_count_and_not_their_display(make):
    assert totals(make(S=column(*[Shown(1.4, "0")] * 10))) == {"n": "14.0"}
    assert totals(make(S=column(Shown(100, "0;[Red]0"), Shown(-40, "0;[Red]0")))) == {"n": "60"}


@every_workbook
def test_a_merged_cell_names_each_row_that_it_spans(make):
    rows = [["region", "a", "n"], ["North", "x", 10], [None, "y", 20], [None, "z", 30]]
    for more in ([], [["South", "w", 5]]):
        page = Page(rows + more, merged=[(1, 3, 0)])
        assert "\nTotal n where region is North: 60\n" in figures(make(S=page))


@every_workbook
def test_a_number_among_labels_names_a_group_of_its_own(make):
    rows = [["room", "n"], [101, 40], [None, 3], [102, 7], [None, 1], *[["Hall", 10]] * 5]
    text = figures(make(S=Page(rows, merged=[(1, 2, 0)])))
    found = re.findall(r"Total n where room is (\w+): (\d+)", text)
    assert found == [("101", "43"), ("102", "7"), ("empty", "1"), ("Hall", "50")]


@every_workbook
def test_a_merged_number_counts_once(make):
    assert totals(make(S=Page([["a", "n"], ["x", 7], ["y", None]], [(1, 2, 1)]))) == {"n": "7"}


@every_workbook
def test_currencies_in_number_formats_are_not_added_together(make):
    page = column(Shown(100, "[$USD] 0"), Shown(7, "0.00 [$EUR];[Red]-0.00 [$EUR]"))
    assert totals(make(S=page)) == {"n in USD": "100", "n in EUR": "7"}


@every_workbook
def test_hidden_rows_are_counted_and_named(make):
    page = column(4, 9, 1)
    page.hidden_rows = (2,)
    assert totals(make(S=page)) == {"n": "14", "n of the visible rows only": "5"}
    assert "Hidden or filtered out, but counted: row 3" in figures(make(S=page))


@pytest.mark.parametrize("make", [xlsx, ods])
def test_a_row_is_left_out_for_its_formula(make):
    page = column(10, 20, Shown(30, formula="=SUM(B2:B3)"), Shown(15, formula="=AVERAGE(B2:B3)"))
    assert totals(make(S=page)) == {"n": "30"}


def test_dates_shares_durations_and_errors_are_what_their_cells_say():
    row = [Shown(46_000, "dd/mm/yyyy"), Shown(0.256, "0%"), Shown(1.5, "[h]:mm"), 1]
    last = [*row[:3], Shown("#DIV/0!", formula="=1/0")]
    data = xlsx(S=Page([["day", "share", "time", "n"], row, last]))
    assert totals(data) == {"share": "51.2%", "time": "72"}
    assert "'#DIV/0!' in row 3 is no number" in figures(data)


@pytest.mark.parametrize(("formula", "total"), [("=A2*2", {"n": "13"}), ("=MYMACRO(A2)", {})])
def test_a_formula_with_no_saved_value_is_calculated_or_withholds_its_column(formula, total):
    book = openpyxl.Workbook()
    for row in (["q", "n"], [4, formula], [9, 5], ["=SUM(A2:A3)", None]):
        book.active.append(row)
    file = io.BytesIO()
    book.save(file)
    with_zeros = xlsx(S=Page([["q", "n"], [4, Shown(0, formula=formula)], [9, 5]]))
    for data in (file.getvalue(), with_zeros):
        assert totals(data) == {"q": "13", **total}
        assert ("the formula in row 2 has no saved value" in figures(data)) == (not total)


@pytest.mark.parametrize(
    ("formula", "is_total"),
    [
        ("SUM($B$2:B8)", True),
        ("B4+B8", True),
        ("SUBTOTAL(109,Sales[Amount])", True),
        ("B8+A9", False),
        ("B8*1.02", False),
        ("SUM(C9:F9)", False),
        ("SUM(May!B2:B8)", False),
        ("VLOOKUP(A9,A20:B30,2)", False),
    ],
)
def test_a_formula_is_a_total_if_it_adds_up_its_own_column(formula, is_total):
    assert sums_column(formula, 9, 2) == is_total


async def test_the_tool_adds_up_all_rows_of_all_sheets(worker, workspace):
    book = xlsx(May=Page([["n"], *[[1]] * 60_000]), June=column(4, 9))
    with zipfile.ZipFile(workspace / "all.zip", "w") as archive:
        archive.writestr("a.csv", "a,n\nx,4\ny,9")
    fill(workspace, {"a.xlsx": book, "cut.xlsx": book[:2000]})
    await worker.open(workspace)
    result = await worker.call("read_file", path="a.xlsx", totals=True)
    assert "[Sheet “May”]\nNumber of rows: 60000\nTotal n: 60000\n" in result
    assert "[Sheet “June”]\nNumber of rows: 2\nTotal n: 13\n" in result
    assert "Total n: 13\n" in await worker.call("read_file", path="all.zip/a.csv", totals=True)
    assert "damaged" in await worker.call("read_file", path="cut.xlsx", totals=True)


def spelled(cents, group, mark, negative):
    digits = f"{abs(cents) // 100:,}".replace(",", group) + f"{mark}{abs(cents) % 100:02}"
    return negative.format(digits) if cents < 0 else digits


@pytest.mark.parametrize("seed", range(10))
def test_a_table_gives_the_same_total_however_it_is_saved(seed):
    chance = random.Random(seed)
    for _ in range(30):
        group, mark = chance.choice([",.", ".,", " ,", "'.", ("", "."), ("", ",")])
        style = (group, mark, chance.choice(["-{}", "({})", "{}-", "−{}"]))
        amounts = [chance.randint(-50_000, 900_000) for _ in range(chance.randint(3, 20))]
        rows = [
            [f"2026-01-{at + 1:02}", f"Total {at}", spelled(cents, *style)]
            for at, cents in enumerate(amounts)
        ]
        if chance.random() < 0.5:
            rows.append(["", "Yhteensä", spelled(sum(amounts), *style)])
        rows.insert(chance.randrange(len(rows) + 1), [])
        titles = chance.choice([[], [["Costs"], []]])
        file = io.StringIO()
        writer = csv.writer(file, delimiter=chance.choice(",;\t"))
        writer.writerows([*titles, ["day", "a", "n"], *rows])
        assert totals(file.getvalue()) == {"n": str(Decimal(sum(amounts)).scaleb(-2))}


@pytest.mark.parametrize(
    "text", ["007", "1e5", "1,2,3", "31.12.2026", "192.168.100.200", "A4", "--5", "10²", "7:30"]
)
def test_codes_and_dates_are_no_numbers(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ("200 / 50%", "400"),
        ("20% + 5%", "0.25"),
        ("20% - 5%", "0.15"),
        ("200 + 10% of 50", "205"),
        ("1000 * (1 + 5%)^2", "1102.5"),
        ("(10 + 15)% * 8", "2"),
        ("7 % 3", "1"),
        ("1,5 * 4", "6"),
        ("1 200,50 € + 1'000 €", "2200.5"),
        ("0.1 + 0.2 - 0.3", "0"),
        ("round(0.285, 2)", "0.29"),
        ("round(-2.5)", "-3"),
        ("1.200 + 85", "86.2 if 1.200 has decimals; 1285 if 1.200 is 1200"),
        (
            "200 + 10%",
            "220 if the percentage is of the amount before it; "
            "200.1 if the percentage is a plain fraction, as in a spreadsheet",
        ),
    ],
)
def test_the_calculator_is_right_or_gives_each_reading(typed, result):
    assert calculate(typed) == result


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("$100 + €100", "different currencies"),
        ("15% 200", "percentage or a remainder"),
        ("7 % -3", "percentage or a remainder"),
        ("max(1,200, 900)", "group thousands or separate arguments"),
        ("9 ** 9 ** 9", "too large"),
        ("1.5 / 0", "division by zero"),
        ("(1).real", "Only numbers"),
        ("2 * 'rent'", "and not 'rent'"),
        ("12900*1.2, 13500+2400", "one expression in each call"),
        ("sum([1, 2])", "add with"),
    ],
)
def test_the_calculator_refuses_with_the_cause(typed, cause):
    with pytest.raises(ToolError, match=cause):
        calculate(typed)


@pytest.mark.parametrize(
    ("text", "cells", "note"),
    [
        ("Miete;1.200", ["1.200"], "1.200 can be 1200 or 1.2, so such cells stay text"),
        ("Miete;1.200\nStrom;85,50", [1200, 85.5], ""),
        ("Miete;1.200;3,5", [1200], "It is stored as 1200"),
        ("Flour,1.250", [1.25], "It is stored as 1.25"),
        ("a,31.01.2026", ["31.01.2026"], "stays text"),
        ("a;1,5\nb;2,5", [1.5, 2.5], ""),
        ("a;1 200,5\nb;(40)\nc;7-\nd;1'000", [1200.5, -40, -7, 1000], ""),
        ("a,612 345 678\nb,+4420123456\nc,3 eggs", ["612 345 678", "+4420123456", "3 eggs"], ""),
        ("a,1\nb,2\nRent,1,200", [1, 2, 1], "Row 3 has more cells"),
    ],
)
def test_a_workbook_stores_what_was_meant_or_says_so(workspace, text, cells, note):
    data = made(Workspace(workspace), "a.xlsx", text, CancellationToken()).data
    assert [each.value for each in openpyxl.load_workbook(io.BytesIO(data)).active["B"]] == cells
    notes = " ".join(notes_on("a.xlsx", text))
    assert note in notes
    assert bool(notes) == bool(note)
