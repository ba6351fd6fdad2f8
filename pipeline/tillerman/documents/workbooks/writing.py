"""Writing values, formulas and formats into a sheet's cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.formats import serial_of
from tillerman.documents.tables.numbers import parse_number
from tillerman.documents.tables.sheet import address, is_date
from tillerman.documents.workbooks import cells, tables, widths
from tillerman.documents.workbooks.areas import Area, Place, areas_in
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.entering import Entered
from tillerman.documents.workbooks.shifting import count_removed
from tillerman.documents.workbooks.styles import Styles, style_of
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Row, Worksheet

LONGEST_TEXT = 32_767
Content = str | float | bool | datetime | Entered | None
_FILLS_OTHERS = re.compile(rb"""\st=["'](?:array|dataTable)""")
_DATE_FORMAT = 14
_MOMENT_FORMAT = 22
"""These two are built in, and show a date as is usual where the file is opened."""
_MOST_DOUBTS = 3


@dataclass(frozen=True, slots=True)
class _Fixed:
    """Cells that cannot be written to, and why."""

    area: Area
    reason: str
    but_first: bool = False


class Writer:
    """Writes to one sheet, while its rows and columns stay where they are."""

    def __init__(self, book: Book, sheet: Worksheet, styles: Styles, trail: Trail) -> None:
        self._book = book
        self._sheet = sheet
        self._styles = styles
        self._trail = trail
        self._fixed = _fixed_areas(book, sheet)
        self._is_protected = sheet.is_protected
        self._doubts = 0

    def write(self, number: int, contents: Mapping[int, Content]) -> None:
        """Write to these columns of a row."""
        sheet = self._sheet
        for column, content in contents.items():
            self._check_free(number, column, content)
            tables.before_writing(
                self._book, Place(sheet.index, number, column), content, self._trail
            )
        replaced = [each for each in sheet.formulas_in([number]) if each.column in contents]
        # The first cell of a shared formula holds the text for all.
        firsts = {each: each.text for each in replaced if each.group and each.text}
        if firsts:
            sheet.respell(firsts)
        if any(not isinstance(contents[each.column], Entered) for each in replaced):
            self._book.forget_calculation_order()
        with sheet.editing(number) as row:
            for column, content in contents.items():
                if content is not None or column in row.cells:
                    self._put(row, column, content)

    def format(self, area: Area, wanted: Mapping[str, Any]) -> None:
        for number in range(area.top, area.bottom + 1):
            with self._sheet.editing(number) as row:
                for column in range(area.left, area.right + 1):
                    self._restyle(self._sheet.cell(row, column), wanted)
        self._sheet.include(area)

    def _restyle(self, cell: Any, wanted: Mapping[str, Any]) -> None:
        cell.set("s", str(self._styles.derived(style_of(cell), wanted)))

    def _check_free(self, row: int, column: int, content: Content) -> None:
        for each in self._fixed:
            is_first = (row, column) == each.area[:2]
            is_harmless = each.but_first and (is_first or content is None)
            if each.area.holds(row, column) and not is_harmless:
                raise ConfigError(f"{address(row, column)} is part of {each.reason}.")
        if isinstance(content, str) and len(content) > LONGEST_TEXT:
            raise ConfigError(f"A cell holds {LONGEST_TEXT:,} characters at most.")

    def _put(self, row: Row, column: int, content: Content) -> None:
        cell = self._sheet.cell(row, column)
        if self._is_protected and self._styles.is_locked(style_of(cell)):
            raise ConfigError(f"{cell.get('r')} is locked. {protection_refusal(self._sheet)}")
        count_removed(cell, self._trail)
        if isinstance(content, Entered):
            cells.put_formula(cell, content.text, content.is_array)
        elif isinstance(content, datetime):
            self._put_date(cell, column, content)
        else:
            cells.put_constant(cell, content)
        if isinstance(content, str):
            self._doubt(cell, content)
        self._trail.written.add(Place(self._sheet.index, row.number, column))
        self._sheet.include(Area.of_cell(row.number, column))

    def _put_date(self, cell: Any, column: int, moment: datetime) -> None:
        is_1904 = self._book.is_1904
        if moment < (datetime(1904, 1, 1) if is_1904 else datetime(1900, 3, 1)):
            raise ConfigError(f"{moment.date()} is too early for this workbook. Give it as text.")
        cells.put_constant(cell, serial_of(moment, is_1904))
        if self._styles.is_date(style_of(cell)):
            return
        has_time = moment.time() != time()
        self._restyle(cell, {"number": _MOMENT_FORMAT if has_time else _DATE_FORMAT})
        if self._sheet.column(column) is None:  # A date that does not fit shows as "####".
            widths.set_width(self._sheet, range(column, column + 1), 17 if has_time else 12)

    def _doubt(self, cell: Any, text: str) -> None:
        """Text stays text. Say so where it was probably meant as something else."""
        has_text_format = self._styles.number_format(style_of(cell)) in (49, "@")
        if text.startswith("="):
            advice = "a formula, give it as `formula`"
        elif is_date(text) and not has_text_format:
            advice = 'a date, give it as {"date": "2026-05-14"}'
        elif parse_number(text) and not has_text_format and not re.match(r"0[0-9]|\+", text):
            advice = "a number, give it without quotes"
        else:
            return
        self._doubts += 1
        if self._doubts <= _MOST_DOUBTS:
            self._trail.hint(
                f"{cell.get('r')} holds “{text[:40]}” as text. If it is to be {advice}."
            )


def protection_refusal(sheet: Worksheet) -> str:
    return f"The sheet “{sheet.name}” is protected, which the user can undo in Excel's Review tab."


def _fixed_areas(book: Book, sheet: Worksheet) -> list[_Fixed]:
    fixed = []
    for each in sheet.root.iter("{*}mergeCell"):
        for area in areas_in(each.get("ref", "")):
            reason = f"the merged cells {area}. Write to {address(area.top, area.left)}"
            fixed.append(_Fixed(area, reason, but_first=True))
    for name, location in book.pivots(sheet):
        for area in areas_in(location.get("ref", "")):
            fixed.append(_Fixed(area, f"the pivot table “{name}”. Change its source instead"))
    for formula in sheet.formulas_in(sheet.numbers_with(_FILLS_OTHERS)):
        if formula.fills and formula.fills.size > 1:
            fixed.append(_Fixed(formula.fills, f"the array formula in {formula.fills}"))
    return fixed
