"""Random edits to public workbooks, judged by code and by a program that are not ours.

`EDIT_ROUNDS=20` makes it a long run.
"""

import math
import os
import random
import re
import subprocess
import zipfile
from collections import Counter

import pytest
from openpyxl.utils import get_column_letter
from openpyxl.utils.cell import coordinate_to_tuple

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.child import checked_edit

ROUNDS = int(os.environ.get("EDIT_ROUNDS", "1"))
OF_A_CELL = {"formulas", "formulas with saved values", "array formulas", "part: xl/calcchain.xml"}
ON_CELLS = {"comments", "threaded comments", "rich text runs", "hyperlinks", "merged ranges"}
ON_CELLS |= {"conditional formats", "validations", "sparklines", "page breaks", "ignored errors"}
ON_CELLS |= {"extensions", "filters"}
"""What may go with deleted rows and columns."""
REFUSALS = re.compile(
    "protected|is part of|would cut|would delete|must be text|several tables|Give `after`"
    "|but the list has|outside data|already has a column"
)
ALWAYS_RECALCULATE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode" oor:op="fuse"><value>0</value></prop></item></oor:items>"""


def all_cells(judge, path):
    names = [name for name, part in judge.sheets(path).items() if "worksheets" in part]
    return {
        (name, *coordinate_to_tuple(address)): cell
        for name in names
        for address, cell in judge.cells(path, name).items()
    }


def random_edit(chance, cells, kind):
    numbers = [
        key for key, (value, formula) in cells.items() if type(value) is float and not formula
    ]
    sheet, row, column = chance.choice(numbers if kind == "number" and numbers else list(cells))
    letter = get_column_letter(column)
    cell = f"{letter}{row}"
    rows = f"{row}:{row + chance.randrange(2)}"
    edits = {
        "number": {"cell": cell, "value": chance.randrange(1, 99)},
        "text": {"cell": cell, "value": " <007> & é "},
        "formula": {"cell": f"{letter}{row + 2000}", "formula": f"=SUM({letter}1:{cell})*2"},
        "format": {"cell": cell, "format": {"bold": True, "fill": "#FFEE00", "number": "0.0"}},
        "width": {"columns": letter, "width": 20},
        "append": {"append": [[chance.randrange(1, 99)], [7]]},
        "add_sheet": {"add_sheet": f"New {row}"},
        "insert_rows": {"insert_rows": rows},
        "delete_rows": {"delete_rows": rows},
        "insert_columns": {"insert_columns": f"{letter}:{letter}"},
        "delete_columns": {"delete_columns": f"{letter}:{letter}"},
    }
    return {"sheet": sheet, **edits[kind]}, (sheet, row, column)


def moved(key, edit, at):
    """Where a cell is after the edit, or None."""
    for kind, axis in (("rows", 1), ("columns", 2)):
        for verb, sign in (("insert", 1), ("delete", -1)):
            span = edit.get(f"{verb}_{kind}")
            if span and key[0] == at[0] and key[axis] >= at[axis]:
                first, last = span.split(":")
                count = int(last) - int(first) + 1 if kind == "rows" else 1
                line = key[axis] + sign * count
                return (*key[:axis], line, *key[axis + 1 :]) if line >= at[axis] else None
    return key


def is_same(one, other):
    if type(one) is float and type(other) is float:
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
    return (one or "") == (other or "")


def stale_cells(judge, path):
    with zipfile.ZipFile(path) as archive:
        return {
            (name, *coordinate_to_tuple(address))
            for name, part in judge.sheets(path).items()
            for address in re.findall(r'r="(\w+)"[^>]*><f[^>]* ca="1"', archive.read(part).decode())
        }


def recalculated(soffice, paths, folder):
    (settings := folder / "profile" / "user").mkdir(parents=True)
    (settings / "registrymodifications.xcu").write_text(ALWAYS_RECALCULATE)
    profile = f"-env:UserInstallation={settings.parent.as_uri()}"
    for start in range(0, len(paths), 100):
        command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder]
        subprocess.run([*command, *paths[start : start + 100]], check=True, capture_output=True)
    return {path: folder / f"{path.stem}.xlsx" for path in paths}


KINDS = ["number", "text", "formula", "format", "width", "append", "add_sheet"]
KINDS += ["insert_rows", "delete_rows", "insert_columns", "delete_columns"]


@pytest.mark.slow
@pytest.mark.timeout(300 * ROUNDS)
def test_random_edits_lose_nothing_and_save_the_right_values(shared_data, judge, soffice, tmp_path):
    originals = sorted((shared_data / "office").glob("*.xls[xm]"))
    done = Counter()
    to_open = {}
    for original in originals:
        before = all_cells(judge, original)
        chance = random.Random(original.name)
        for number, kind in enumerate(KINDS * ROUNDS):
            edit, at = random_edit(chance, before, kind)
            case = f"{original.name}: {edit}"
            try:
                edited, _ = checked_edit(
                    original.read_bytes(), original.name, "workbook", {"edits": [edit]}
                )
            except ConfigError as error:
                assert REFUSALS.search(str(error)), f"{case}: {error} {error.__cause__!r}"
                done["refused"] += 1
                continue
            done[kind] += 1
            path = tmp_path / f"{original.stem}-{number}{original.suffix}"
            path.write_bytes(edited.data)
            lost = set(judge.inventory(original) - judge.inventory(path))
            if kind.startswith("delete"):
                lost -= OF_A_CELL | ON_CELLS
            elif kind in ("number", "text") and before[at][1]:
                lost -= OF_A_CELL
            assert lost <= {"part: xl/calcchain.xml"}, case
            after = all_cells(judge, path)
            if kind == "append":
                assert Counter(each for each in before.values() if not each[1]) <= Counter(
                    after.values()
                ), case
            for key, (value, formula) in before.items():
                place = moved(key, edit, at)
                if place and kind != "append" and not ("cell" in edit and key == at):
                    assert bool(after[place][1]) == bool(formula), (case, key)
                    assert formula or after[place][0] == value, (case, key)
            values = Counter(value for value, formula in before.values() if formula)
            has_new_values = Counter(value for value, formula in after.values() if formula) - values
            if ROUNDS > 1 or (has_new_values and chance.random() < 0.4) or kind == "insert_rows":
                to_open[path] = (original, edit, at, case)
    assert len(originals) > 20 and min(done.values()) > 10 and done["refused"] < done.total() / 4

    opened = recalculated(soffice, [*originals, *to_open], tmp_path / "opened")
    differences = {}
    for original in originals:
        theirs = all_cells(judge, opened[original])
        ours = all_cells(judge, original).items()
        differences[original] = [
            k for k, (v, f) in ours if f and not is_same(v, theirs.get(k, [None])[0])
        ]
    wrong = []
    for path, (original, edit, at, case) in to_open.items():
        theirs = all_cells(judge, opened[path])
        # Where LibreOffice disagrees with Excel about the original, it is no judge.
        excused = stale_cells(judge, path) | {moved(key, edit, at) for key in differences[original]}
        before = all_cells(judge, original)
        disputed = [before[key] for key in differences[original]]
        # Nor is it one of a sum over such a cell, or over TRUE, which it counts and Excel does not.
        odd = [*differences[original], *(key for key, cell in before.items() if cell[0] is True)]
        if "formula" in edit and any(key[::2] == at[::2] and key[1] <= at[1] for key in odd):
            excused.add((at[0], at[1] + 2000, at[2]))
        for key, (value, formula) in all_cells(judge, path).items():
            if "append" in edit and (value, formula) in disputed:  # It has only moved down.
                continue
            if formula and key not in excused:
                done["values"] += 1
                if not is_same(value, theirs.get(key, [None])[0]):
                    wrong.append((case, key, formula, value, theirs.get(key)))
    print(done, len(to_open), "opened")  # For a long run's report.
    assert not wrong, "\n".join(map(str, wrong))


def test_a_pivot_table_is_refreshed_by_excel_and_what_reads_it_is_stale(shared_data):
    data = (shared_data / "office" / "54436.xlsx").read_bytes()
    for edit, refreshes in (({"cell": "C2", "value": 9}, True), ({"insert_columns": "C"}, False)):
        edited, _ = checked_edit(
            data, "a.xlsx", "workbook", {"edits": [{"sheet": "Sheet1", **edit}]}
        )
        assert ("until Excel opens" in edited.notes[0]) == refreshes
        assert "pivot table" in edited.notes[0] and "Sheet1!A14" in edited.notes[1]
