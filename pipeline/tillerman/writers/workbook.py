"""Rows of text as an XLSX file, in which numbers and dates are such, and nothing is a formula."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any

import xlsxwriter

from tillerman.errors import ConfigError

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL, MOST_DIGITS = 1_048_576, 16_384, 32_767, 15
_NUMBER = (
    r"(?P<sign>[-−]?)(?P<before>[$€£¥] ?)?(?P<whole>0|[1-9]\d*|[1-9]\d{0,2}(?:%s\d{3})+)"
    r"(?:%s(?P<part>\d+))?(?P<after> ?[%%$€£¥])?"
)
_WITH_POINT = re.compile(_NUMBER % (",", r"\."), re.ASCII)
_WITH_COMMA = re.compile(_NUMBER % (r"\.", ","), re.ASCII)


def write_workbook(rows: Sequence[Sequence[str]]) -> bytes:
    if len(rows) > MOST_ROWS or any(len(row) > MOST_COLUMNS for row in rows):
        raise ConfigError(f"A sheet holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} cells at most.")
    if any(len(cell) > LONGEST_CELL for row in rows for cell in row):
        raise ConfigError(f"A cell holds {LONGEST_CELL:,} characters at most.")
    book = xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True})
    sheet, widths, pattern = book.add_worksheet(), dict[int, int](), _number_pattern(rows)

    @cache
    def look(form: str, is_head: bool, wraps: bool, is_right: bool) -> Any:
        head = {"bold": True, "bg_color": "#F1F3F4", "bottom": 1} if is_head else {}
        head |= {"align": "right"} if is_right else {}
        return book.add_format({"num_format": form, "text_wrap": wraps, "valign": "top", **head})

    has_head = len(rows) > 1 and not any(pattern.fullmatch(cell.strip()) for cell in rows[0][:1])
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            widths[x] = max(widths.get(x, 8), *map(len, text.split("\n")))
            value, form = _value(text.strip(), pattern) or (text, "General")
            write = {str: sheet.write_string, date: sheet.write_datetime}.get(
                type(value), sheet.write_number
            )
            is_head, wraps = has_head and not y, len(text) > 60 or "\n" in text
            is_right = is_head and x < len(rows[1]) and bool(_value(rows[1][x].strip(), pattern))
            if text:
                write(y, x, value, look(form, is_head, wraps, is_right))
    for x, width in widths.items():
        sheet.set_column(x, x, min(width, 60) + 2)
    sheet.freeze_panes(int(has_head), 0)
    sheet.fit_to_pages(1, 0)
    book.close()
    return file.getvalue()


def _number_pattern(rows: Sequence[Sequence[str]]) -> re.Pattern[str]:
    """Commas are decimal if some number can only be read so, and none only the other way."""
    cells = {cell.strip() for row in rows for cell in row}
    point, comma = ({c for c in cells if p.fullmatch(c)} for p in (_WITH_POINT, _WITH_COMMA))
    return _WITH_COMMA if comma > point else _WITH_POINT


def _value(text: str, pattern: re.Pattern[str]) -> tuple[float | date, str] | None:
    """A cell's value and its format. A code with a leading zero, or a long one, stays text."""
    if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", text):
        with suppress(ValueError):
            return date.fromisoformat(text), "yyyy-mm-dd"
    if not (found := pattern.fullmatch(text)):
        return None
    whole, part, after = (
        re.sub(r"\D", "", found["whole"]),
        found["part"] or "",
        found["after"] or "",
    )
    if len(whole) > MOST_DIGITS:
        return None
    is_share = after.endswith("%")
    value = float(f"{'-' * bool(found['sign'])}{whole}.{part}0e{-2 * is_share}")
    digits = ("0" if whole == found["whole"] else "#,##0") + (
        "." + "0" * min(len(part), 12)
    ) * bool(part)
    before, after = (f'"{each}"' * bool(each) for each in (found["before"] or "", after))
    return value, before + digits + ("%" if is_share else after)
