"""Making two versions of an Office file for a comparison."""

import io
import warnings
import zipfile

import docx
import openpyxl
import pptx
import xlsxwriter

from tillerman.documents.comparing.compare import compare

OPENERS = {"docx": docx.Document, "pptx": pptx.Presentation}


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def resaved(data, suffix, edit=lambda document: None):
    """The file as openpyxl, python-docx or python-pptx saves it, after `edit`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of some of what it drops.
        document = OPENERS.get(suffix, openpyxl.load_workbook)(io.BytesIO(data))
        edit(document)
        return saved(document)


def repacked(data, change=lambda name, content: content, added=()):
    """The archive with its members in reverse, as `change` gives them. None drops one."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in reversed(old.namelist()):
            content = change(name, old.read(name))
            if content is not None:
                new.writestr(name, content)
        for name, content in added:
            new.writestr(name, content)
    return file.getvalue()


def patched(data, part, old, new):
    """The file with one piece of one part's XML replaced."""

    def change(name, content):
        if not name.endswith(part):
            return content
        assert old.encode() in content, content
        return content.replace(old.encode(), new.encode(), 1)

    result = repacked(data, change)
    assert result != repacked(data)
    return result


def written(fill, **options):
    """A workbook whose sheet Sales `fill(book, sheet)` has filled."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        fill(book, book.add_worksheet("Sales"))
    return file.getvalue()


def of_rows(rows):
    def fill(book, sheet):
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)

    return written(fill)


def sales(amounts=(10, 20, 30), top=0, left=0, name="Sales", chart=True, total=None):
    """Months with a total, a chart, a text box and more, as Excel would move them along."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(name)
        first = top + 2
        last = top + 1 + len(amounts)
        column = "BCD"[left]
        cells = f"{column}{first}:{column}{last}"
        sheet.write_row(top, left, ["Month", "Amount", "Tax"], book.add_format({"bold": True}))
        sheet.set_column(left, left, 18)
        for row, amount in enumerate(amounts, first):
            sheet.write_row(row - 1, left, [f"Month {amount // 10}", amount])
            sheet.write_formula(row - 1, left + 2, f"={column}{row}/10", None, amount / 10)
        sheet.write(last, left, "Total")
        sheet.write_formula(last, left + 1, total or f"=SUM({cells})", None, sum(amounts))
        sheet.conditional_format(cells, {"type": "2_color_scale"})
        sheet.data_validation(cells, {"validate": "integer", "criteria": ">", "value": 0})
        sheet.add_sparkline(top, left + 4, {"range": f"'{name}'!{cells}"})
        sheet.insert_textbox(last + 3, left + 4, "Check with Ana")
        if chart:
            made = book.add_chart({"type": "column"})
            made.add_series({"values": f"='{name}'!{cells}"})
            sheet.insert_chart(last + 12, left + 4, made)
        summary = book.add_worksheet("Summary")
        summary.write("A1", "Twice")
        summary.write_formula("B1", f"='{name}'!{column}{last + 1}*2", None, 2 * sum(amounts))
        book.define_name("Grand", f"='{name}'!${column}${last + 1}")
    return file.getvalue()


def between(before, after):
    """Compare, and check on the way that the result comes through JSON."""
    comparison = compare(before, after, "file")
    assert type(comparison).from_json(comparison.to_json()) == comparison
    return comparison


def budget(electric, parking=0):
    """A table of expenses, with totals beside it that have their names above or to the left."""
    rows = [["Rent", 800], ["Electric", electric]]
    if parking:
        rows.append(["Parking", parking])
    spent = 800 + electric + parking

    def fill(book, sheet):
        columns = [{"header": "Item"}, {"header": "Amount"}]
        sheet.set_column("B:B", 12, book.add_format({"num_format": '"$"#,##0.00'}))
        sheet.add_table(0, 0, len(rows), 1, {"data": rows, "columns": columns})
        sheet.write("D1", "Balance")
        dollars = book.add_format({"num_format": '"$"#,##0'})
        sheet.write_formula("D2", "=2000-SUM(B:B)", dollars, 2000 - spent)
        sheet.write("F2", "Spent:")
        sheet.write_formula(
            "G2", "=SUM(B:B)/2000", book.add_format({"num_format": 9}), spent / 2000
        )

    return written(fill)
