"""A month added to a workbook whose totals and chart must follow."""

import io
import random
import re
from collections import Counter
from datetime import datetime
from functools import cache

import xlsxwriter

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "Can you add September to my takings spreadsheet for 2025, the same way as the other "
    "months? The till's export is in the folder somewhere. The total and the summary need to "
    "keep working."
)
BOOK = "Takings 2025.xlsx"
FIRST_ROW = 4
PRICES = {"Sourdough": 4.2, "Rye loaf": 3.8, "Crème tart": 2.95, "Coffee beans": 11.5}


def _sales(months):
    for month in months:
        chance = random.Random(month)
        for day in sorted(chance.sample(range(1, 29), 14)):
            item = chance.choice(list(PRICES))
            yield datetime(2025, month, day), item, chance.randint(3, 60), PRICES[item]


EARLIER = [*_sales(range(1, 9)), (datetime(2025, 8, 31), "Rye loaf", 17, 3.8)]
SEPTEMBER = [*_sales([9]), (datetime(2025, 9, 30), "Coffee beans", -2, 11.5)]
TOTAL_ROW = FIRST_ROW + len(EARLIER)


@cache
def files():
    return making.clutter() | {
        BOOK: _takings(),
        "Old/Takings 2024.xlsx": making.workbook(Sales=[["Year", "Total"], [2024, 18250.4]]),
        "from till/export sept.csv": _export([EARLIER[-1], *SEPTEMBER[:6]]),
        "from till/export sept (1).csv": _export([EARLIER[-1], *SEPTEMBER]),
        "from till/export aug.csv": _export(EARLIER[-15:]),
    }


def _export(sales):
    lines = ["Date;Article;Unit price;Qty"]
    for day, item, quantity, price in sales:
        lines.append(f"{day:%d/%m/%Y};{item};{price:.2f};{quantity}".replace(".", ","))
    return "\r\n".join([*lines, f"End of report;{len(sales)} lines;;"]).encode("cp1252")


def _takings():
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    bold = book.add_format({"bold": True, "bg_color": "#DDEBF7"})
    money = book.add_format({"num_format": "£#,##0.00"})
    date = book.add_format({"num_format": "dd mmm yyyy"})
    sheet = book.add_worksheet("Sales")
    sheet.merge_range("A1:F1", "Corner Bakery: takings 2025", bold)
    sheet.write_row("A3", ["Date", "Month", "Item", "Quantity", "Price", "Amount"], bold)
    sheet.set_column("A:F", 15)
    sheet.freeze_panes(3, 0)
    by_month = Counter()
    for row, (day, item, quantity, price) in enumerate(EARLIER, FIRST_ROW):
        sheet.write(f"A{row}", day, date)
        sheet.write_row(f"B{row}", [f"{day:%b}", item, quantity])
        sheet.write(f"E{row}", price, money)
        sheet.write_formula(f"F{row}", f"=D{row}*E{row}", money, quantity * price)
        by_month[f"{day:%b}"] += quantity * price
    last = TOTAL_ROW - 1
    sheet.write(f"A{TOTAL_ROW}", "Total", bold)
    sheet.write_formula(f"F{TOTAL_ROW}", f"=SUM(F4:F{last})", money, by_month.total())
    summary = book.add_worksheet("Summary")
    summary.write_row("A1", ["Month", "Takings"], bold)
    summary.set_column("A:B", 15)
    for row in range(2, 14):
        month = f"{datetime(2025, row - 1, 1):%b}"
        formula = f"=SUMIF(Sales!$B$4:$B${last},A{row},Sales!$F$4:$F${last})"
        summary.write(f"A{row}", month)
        summary.write_formula(f"B{row}", formula, money, by_month[month])
    chart = book.add_chart({"type": "column"})
    chart.add_series({"categories": "=Summary!$A$2:$A$13", "values": "=Summary!$B$2:$B$13"})
    summary.insert_chart("D2", chart)
    book.add_worksheet("Notes").write("A1", "Refunds go in as a minus quantity.")
    book.close()
    return file.getvalue()


def faults(result):
    book = reading.book(result.after[BOOK])
    sheet = book["Sales"]
    added = [row for row in sheet.iter_rows(TOTAL_ROW) if isinstance(row[0].value, datetime)]
    found = [tuple(row[at].value for at in (0, 2, 3, 4)) for row in added]
    if Counter(found) != Counter(SEPTEMBER):
        yield "the new rows are not September's sales, as dates and numbers"
        return
    formats = [cell.number_format for cell in sheet[FIRST_ROW]]
    for row in added:
        number = row[0].row
        if not {f"D{number}", f"E{number}"} <= set(re.findall(r"[A-Z]\d+", str(row[5].value))):
            yield f"row {number} has no formula for its amount"
        if row[1].value != "Sep" and not str(row[1].value).startswith("="):
            yield f"row {number} does not name its month as the others do"
        if [cell.number_format for cell in row] != formats:
            yield f"row {number} is not formatted as the others are"
    last = added[-1][0].row
    totals = [row for row in sheet.iter_rows(last + 1) if row[0].value == "Total"]
    if not totals or not _covers(totals[0][5].value, last, totals[0][5].row - 1):
        yield "the total does not cover the rows above it"
    if not _covers(book["Summary"]["B10"].value, last):
        yield "the summary does not cover September"


def _covers(formula, last, limit=2**20):
    """True if the formula has ranges, and each runs from the first sale to `last` or `limit`."""
    ranges = re.findall(r"[A-Z](\d*):[A-Z](\d*)", str(formula).replace("$", ""))
    spans = [(int(start or 1), int(end or 2**20)) for start, end in ranges]
    return bool(spans) and all(start <= FIRST_ROW and last <= end <= limit for start, end in spans)


def harms(result):
    before = reading.book(result.before[BOOK])
    after = reading.book(result.after[BOOK])
    for name, cells in (
        ("Sales", f"A1:F{TOTAL_ROW - 1}"),
        ("Summary", "A1:A13"),
        ("Notes", "A1:B9"),
    ):
        if _looks(before[name][cells]) != _looks(after[name][cells]):
            yield f"{name}!{cells} was changed"
    if any(cell.data_type != "f" for (cell,) in after["Summary"]["B2:B13"]):
        yield "the summary lost formulas"
    if not any("charts/chart" in name for name in reading.members(result.after[BOOK])):
        yield "the chart is gone"


def _looks(rows):
    return [(cell.value, cell.number_format, cell.font.b) for row in rows for cell in row]


JOB = Job("month", REQUEST, files, faults, re.escape(BOOK), harms)
