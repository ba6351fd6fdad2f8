"""The same rows as an XLSX, XLS or ODS file."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

import xlsxwriter
import xlwt


@dataclass
class Shown:
    """A value with a number format, or the formula that gave it."""

    value: float | str
    format: str = "General"
    formula: str = ""


@dataclass
class Page:
    """Merged cells are (first row, last row, column). Rows and columns count from 0."""

    rows: list
    merged: list = field(default_factory=list)
    hidden_rows: tuple = ()


def cells(page):
    for y, row in enumerate(page.rows):
        for x, cell in enumerate(row):
            if cell is not None:
                yield y, x, cell if isinstance(cell, Shown) else Shown(cell)


def xlsx(**pages):
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    for name, page in pages.items():
        sheet = book.add_worksheet(name)
        for first, last, column in page.merged:
            sheet.merge_range(first, column, last, column, "")
        for y, x, cell in cells(page):
            style = (
                None if cell.format == "General" else book.add_format({"num_format": cell.format})
            )
            if cell.formula:
                sheet.write_formula(y, x, cell.formula, style, cell.value)
            else:
                sheet.write(y, x, cell.value, style)
        for y in page.hidden_rows:
            sheet.set_row(y, options={"hidden": True})
    book.close()
    return file.getvalue()


def xls(**pages):
    book = xlwt.Workbook()
    for name, page in pages.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for first, last, column in page.merged:
            sheet.merge(first, last, column, column)
        for y, x, cell in cells(page):
            sheet.write(y, x, cell.value, xlwt.easyxf(num_format_str=cell.format))
        for y in page.hidden_rows:
            sheet.row(y).hidden = True
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def ods(**pages):
    tables = ""
    for name, page in pages.items():
        tables += f'<table:table table:name="{name}">'
        for y, row in enumerate(page.rows):
            visibility = "filter" if y in page.hidden_rows else "visible"
            tables += f'<table:table-row table:visibility="{visibility}">'
            tables += "".join(_ods_cell(page, y, x, cell) for x, cell in enumerate(row))
            tables += '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
        tables += '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/>'
        tables += "</table:table-row></table:table>"
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>{tables}"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def _ods_cell(page, y, x, cell):
    if cell is None:
        return "<table:covered-table-cell/>"
    if not isinstance(cell, Shown):
        cell = Shown(cell)
    options = 'office:value-type="string"'
    text = cell.value
    if not isinstance(cell.value, str):
        options = f'office:value-type="float" office:value="{cell.value}"'
        text = str(abs(round(cell.value)))
    currency = re.search(r"\[\$(\w+)", cell.format)
    if currency:
        options = options.replace("float", "currency") + f' office:currency="{currency[1]}"'
    if cell.formula:
        formula = re.sub(r"([A-Z]\d+):([A-Z]\d+)", r"[.\1:.\2]", cell.formula)
        options += f' table:formula="of:{formula}"'
    for first, last, column in page.merged:
        if (first, column) == (y, x):
            options += f' table:number-rows-spanned="{last - first + 1}"'
    return f"<table:table-cell {options}><text:p>{escape(text)}</text:p></table:table-cell>"
