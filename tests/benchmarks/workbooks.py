"""Editing one cell of a workbook, beside a script that does so with openpyxl."""

import subprocess
import sys
import time
from itertools import count

import xlsxwriter

from tests.benchmarks.measuring import compared, in_turns, megabytes, result_of
from tillerman.documents.editing import revised

SCRIPT = """
import sys, openpyxl
book = openpyxl.load_workbook(sys.argv[1])
book.active["C5"] = 7
book.save(sys.argv[1] + ".out")
"""
PEAK = """
import resource, sys
from tillerman.documents.editors.child import checked_edit
edit = {"edits": [{"cell": "C5", "value": 7}]}
checked_edit(open(sys.argv[1], "rb").read(), "a.xlsx", "workbook", edit)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""


def ledger(path, rows):
    """Six columns, one of them a formula, and a total below it."""
    with xlsxwriter.Workbook(path) as book:
        book.calc_on_load = False
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Day", "Item", "Units", "Price", "Amount", "Note"])
        for row in range(1, rows + 1):
            sheet.write_row(row, 0, [46_000 + row % 365, f"Item {row % 900}", 3, 2.5, None, "Paid"])
            sheet.write_formula(row, 4, f"=C{row + 1}*D{row + 1}", None, 7.5)
        sheet.write_formula(rows + 1, 4, f"=SUM(E2:E{rows + 1})", None, 7.5 * rows)


def workbook_edit(server, folder):
    path = folder / "a.xlsx"
    values = count(7)  # The same edit again would come from the cache.

    def ours():
        began = time.perf_counter()
        edit = {"edits": [{"cell": "C5", "value": next(values)}]}
        revision = revised(path.read_bytes(), path.name, "workbook", edit)
        (folder / "b.xlsx").write_bytes(revision.data)
        return time.perf_counter() - began

    def theirs():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", SCRIPT, path], check=True)
        return time.perf_counter() - began

    for rows, rounds, target in ((500, 11, "≤ 2"), (100_000, 3, "< 1")):
        ledger(path, rows)
        edit, script = in_turns(rounds, ours, theirs)
        yield compared(f"Editing a cell among {rows:,} rows", edit, "openpyxl", script, target)
    yield "The memory that this takes", megabytes(result_of("-c", PEAK, path)), "", "", "< 900 MB"


ALL = (workbook_edit,)
