"""Rows of text as an XLSX file, in which numbers and dates are such, and nothing is a formula."""

import io
from collections.abc import Sequence
from datetime import date
from functools import cache
from itertools import islice
from typing import Any

import xlsxwriter

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.storing import Storing
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW

LONGEST_CELL = 32_767


def write_workbook(rows: Sequence[Sequence[str]], separator: str = "") -> bytes:
    if len(rows) > LAST_ROW or any(len(row) > LAST_COLUMN for row in rows):
        raise ConfigError(f"A sheet holds {LAST_ROW:,} rows of {LAST_COLUMN:,} cells at most.")
    if any(len(cell) > LONGEST_CELL for row in rows for cell in row):
        raise ConfigError(f"A cell holds {LONGEST_CELL:,} characters at most.")
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    sheet = book.add_worksheet()
    storing = Storing(rows, separator)
    widths: dict[int, int] = {}

    @cache
    def look(form: str, is_head: bool, wraps: bool, is_right: bool) -> Any:
        options: dict[str, Any] = {"num_format": form, "text_wrap": wraps, "valign": "top"}
        if is_head:
            options |= {"bold": True, "bg_color": "#F1F3F4", "bottom": 1}
        if is_right:
            options["align"] = "right"
        return book.add_format(options)

    has_head = len(rows) > 1 and not any(storing.stored(cell, 0) for cell in rows[0][:1])
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            widths[x] = max(widths.get(x, 8), *map(len, text.split("\n")))
            if not text:
                continue
            stored = storing.stored(text, x)
            is_head = has_head and y == 0
            wraps = len(text) > 60 or "\n" in text
            is_right = is_head and bool(storing.stored(_first_below_head(rows, x), x))
            form = stored.format if stored else "General"
            style = look(form, is_head, wraps, is_right)
            if stored is None:
                sheet.write_string(y, x, text, style)
            elif isinstance(stored.value, date):
                sheet.write_datetime(y, x, stored.value, style)
            else:
                sheet.write_number(y, x, stored.value, style)
    for x, width in widths.items():
        sheet.set_column(x, x, min(width, 60) + 2)
    sheet.freeze_panes(int(has_head), 0)
    sheet.fit_to_pages(1, 0)
    book.close()
    return file.getvalue()


def _first_below_head(rows: Sequence[Sequence[str]], column: int) -> str:
    """The first cell of a column's data that is not blank, or "" if all are."""
    cells = (row[column] for row in islice(rows, 1, None) if column < len(row))
    return next(filter(str.strip, cells), "")
