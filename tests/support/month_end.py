"""A month-end job: a workbook and a contract are edited, a report written, five files renamed."""

import io
from datetime import date

import docx
import xlsxwriter

from tests.support import samples, versions
from tests.support.folders import fill
from tests.support.script import call

REQUEST = "Close November: book the receipts, renew the contract, and write a short report."
REPLY = (
    "The five receipts are booked and renamed, and Adobe's price is corrected. "
    "The contract now runs to the end of 2027."
)
OCTOBER = [
    (date(2026, 10, 2), "Hill Hardware", "Repairs", 23.29),
    (date(2026, 10, 9), "City Power", "Utilities", 141.75),
    (date(2026, 10, 15), "Adobe", "Software", 59.99),
]
RECEIPTS = {
    "scan001.pdf": ("2026-11-03", "Staples", "Supplies", 84.25),
    "scan002.pdf": ("2026-11-09", "City Power", "Utilities", 156.12),
    "scan003.pdf": ("2026-11-12", "Corner Cafe", "Meals", 11.75),
    "scan004.pdf": ("2026-11-15", "Adobe", "Software", 64.99),
    "scan005.pdf": ("2026-11-24", "Oak Flooring", "Repairs", 312.48),
}
REPORT = """# November report

Five receipts come to **629.59**. The new floor is half of that.

| Category | Amount |
|---|--:|
| Repairs | 312.48 |
| Utilities | 156.12 |
| Other | 160.99 |
"""


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Expenses")
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        money = book.add_format({"num_format": "#,##0.00"})
        sheet.write_row(
            "A1", ["Date", "Vendor", "Category", "Amount"], book.add_format({"bold": 1})
        )
        for row, (when, vendor, category, amount) in enumerate(OCTOBER, 1):
            sheet.write_datetime(row, 0, when, day)
            sheet.write_row(row, 1, [vendor, category])
            sheet.write(row, 3, amount, money)
        sheet.set_column("A:D", 15)
        summary = book.add_worksheet("Summary")
        summary.write("A1", "Spent so far")
        summary.write_formula("B1", "=SUM(Expenses!D:D)", money, 225.03)
    return file.getvalue()


def contract():
    document = docx.Document()
    document.add_heading("Cleaning contract", 1)
    document.add_paragraph("Brightside Ltd cleans the offices at 4 Harbour Road twice a week.")
    document.add_paragraph("The client pays 900 euros a month, within 14 days of each invoice.")
    document.add_paragraph("Either party may give notice of three months, in writing.")
    document.add_paragraph("This contract ends on 31 December 2026 unless it is renewed.")
    return versions.saved(document)


def fill_folder(folder):
    fill(folder, {"Expenses 2026.xlsx": workbook(), "Contract.docx": contract()})
    for name, (when, vendor, _, amount) in RECEIPTS.items():
        fill(folder, {name: samples.pdf(f"{when} {vendor} {amount}")})


def the_models_part():
    rows = [[{"date": when}, *rest] for when, *rest in RECEIPTS.values()]
    edits = [
        {"sheet": "Expenses", "cell": "D4", "value": 64.99},
        {"sheet": "Expenses", "append": rows},
    ]
    moves = [{"from": name, "to": f"{row[0]} {row[1]}.pdf"} for name, row in RECEIPTS.items()]
    return [
        call("edit_workbook", path="Expenses 2026.xlsx", edits=edits),
        call("edit_file", path="Contract.docx", old="900 euros", new="950 euros"),
        call("edit_file", path="Contract.docx", old="December 2026", new="December 2027"),
        call("write_file", path="November report.docx", content=REPORT),
        call("move_files", moves=moves),
        REPLY,
    ]
