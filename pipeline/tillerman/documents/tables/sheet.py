"""A sheet's cells, in the one form that every kind of file is read into."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.delimited import TextTable
from tillerman.documents.tables.numbers import Number, parse_number

MOST_CELLS = 1_500_000
"""Filled cells, in all sheets of a file together."""
Kind = Literal["number", "text", "date", "error", "unsaved"]
"""`unsaved` is a formula whose value the file does not have."""
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?!\d)|\d{1,2}[ -][^\W\d]{3,9}[ -]\d{2,4}$")
_DASHES = ("-", "–", "—")


@dataclass(frozen=True, slots=True)
class Cell:
    kind: Kind
    text: str = ""
    value: Decimal | None = None
    """The number that a workbook has stored."""
    unit: str = ""
    written: Number | None = None
    """The number that the text spells."""
    sums_column: bool = False
    """True if its formula is worked out from other rows of its own column."""
    is_merged: bool = False
    """True if it lies under a merged cell that starts in a row above. It has no value."""


Row = dict[int, Cell]
"""The filled cells, by column. Rows and columns count from 1."""


@dataclass(slots=True)
class Sheet:
    name: str = ""
    rows: dict[int, Row] = field(default_factory=dict)
    is_hidden: bool = False
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    is_text: bool = False
    separator: str = ""
    widths: dict[int, int] = field(default_factory=dict)
    """The number of cells in each row of CSV, the empty ones included."""

    def merge(self, ranges: Iterable[tuple[int, int, int]]) -> None:
        """Repeat each merged cell in the rows that it spans: (first row, last row, column)."""
        numbers = sorted(self.rows)
        for first, last, column in ranges:
            top = self.rows.get(first, {}).get(column)
            if top is None:
                continue
            below = replace(top, value=None, written=None, sums_column=False, is_merged=True)
            for number in numbers[bisect_right(numbers, first) : bisect_right(numbers, last)]:
                self.rows[number][column] = below


class Filling:
    """Puts cells into the sheets of one file, up to `MOST_CELLS`."""

    def __init__(self) -> None:
        self._count = 0

    def put(self, sheet: Sheet, row: int, column: int, cell: Cell | None) -> None:
        if cell is None:
            return
        self._count += 1
        if self._count > MOST_CELLS:
            raise ConfigError(
                f"The file has more than {MOST_CELLS:,} filled cells, so nothing was added up. "
                "Use python."
            )
        sheet.rows.setdefault(row, {})[column] = cell


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


def text_cell(text: str) -> Cell | None:
    """The cell for a text, which may spell a number or a date. A lone dash is an empty cell."""
    text = " ".join(text.split())
    if not text or text in _DASHES:
        return None
    number = parse_number(text)
    if number:
        return Cell("number", text, unit=number.unit, written=number)
    if is_date(text):
        return Cell("date", text)
    return Cell("text", text)


def text_sheet(table: TextTable, name: str = "") -> Sheet:
    if table.has_open_quote:
        row = table.first_row + len(table.rows) - 1
        raise ConfigError(
            f"A quotation mark in row {row} is never closed, so nothing was added up."
        )
    sheet = Sheet(name, is_text=True, separator=table.separator)
    filling = Filling()
    for row, texts in enumerate(table.rows, table.first_row):
        sheet.widths[row] = len(texts)
        for column, text in enumerate(texts, 1):
            filling.put(sheet, row, column, text_cell(text))
    return sheet


def column_letters(column: int) -> str:
    letters = ""
    while column:
        column, rest = divmod(column - 1, 26)
        letters = chr(ord("A") + rest) + letters
    return letters


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


@lru_cache(20_000)
def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
