"""Finding the list on a sheet that rows are added to: by tables, formulas and values alone."""

import math
from dataclasses import dataclass
from functools import lru_cache

from tillerman.core.errors import ConfigError
from tillerman.documents.tables.formulas import sums_column
from tillerman.documents.workbooks import cells, formulas
from tillerman.documents.workbooks.areas import Area
from tillerman.documents.workbooks.book import Book, Table
from tillerman.documents.workbooks.worksheet import Worksheet

ASK = "Give `after`, the number of the list's last row before any totals."
_MOST_CHECKED = 2000
"""The rows that are added up, to see whether the last one is a typed total."""


@dataclass(frozen=True, slots=True)
class RowList:
    body: Area
    """From its first row below the header to its last filled one."""
    table: Table | None = None


@dataclass(frozen=True, slots=True)
class Filled:
    """The columns of a row that hold something."""

    columns: frozenset[int]
    typed: frozenset[int]
    """Those with no formula."""
    numbers: dict[int, float]


class Survey:
    """What the rows of a sheet hold."""

    def __init__(self, book: Book, sheet: Worksheet) -> None:
        self._book = book
        self._sheet = sheet
        self.filled = lru_cache(2 * _MOST_CHECKED)(self._filled)
        self.totals: dict[int, list[Area]] = {}
        """The rows with formulas that add up their own column, and the ranges that those read."""
        for each in sheet.formulas():
            if sums_column(each.text, each.row, each.column):
                self.totals.setdefault(each.row, []).extend(_ranges_in(each.text, each.column))

    def _filled(self, number: int) -> Filled:
        columns = set()
        typed = set()
        numbers = {}
        for column, cell in self._sheet.row(number).cells.items():
            value = self._book.value_in(cell)
            if cells.formula_in(cell) is not None:
                columns.add(column)
            elif cells.spelled(value).strip():
                columns.add(column)
                typed.add(column)
            if isinstance(value, float):
                numbers[column] = value
        return Filled(frozenset(columns), frozenset(typed), numbers)

    def find(self, table_name: str, after: int | None) -> RowList:
        table = self._table(table_name, after)
        if table:
            return RowList(self._used_part(table, after), table)
        last = after or self._last_row()
        if not last:
            return RowList(Area(1, 1, 0, 1))
        first = self._first_row(last)
        columns = self.filled(last).columns | self.filled(first).columns
        if first > 1:
            columns |= self.filled(first - 1).columns
        if not self.filled(last).columns:
            raise ConfigError(f"Row {last} is empty. {ASK}")
        if not after and self._is_typed_total(first, last):
            raise ConfigError(f"Row {last} may be a typed total of the rows above it. {ASK}")
        return RowList(Area(first, min(columns), last, max(columns)))

    def _table(self, name: str, after: int | None) -> Table | None:
        tables = self._book.tables_of(self._sheet)
        listed = ", ".join(f"“{each.name}” ({each.area})" for each in tables) or "none"
        if name:
            table = self._book.table_named(name)
            if table not in tables:
                raise ConfigError(f"The sheet has no table “{name}”. It has: {listed}.")
            return table
        if after:
            tables = [each for each in tables if each.area.top <= after <= each.area.bottom]
        if len(tables) > 1:
            raise ConfigError(f"The sheet has several tables: {listed}. Name one with `table`.")
        return next(iter(tables), None)

    def _used_part(self, table: Table, after: int | None) -> Area:
        """A table's body without the rows at its end that wait to be filled in."""
        body = table.body
        if after:
            if not body.top - 1 <= after <= body.bottom:
                raise ConfigError(f"The table “{table.name}” has rows {body.top} to {body.bottom}.")
            return body.with_span("row", body.top, after)
        columns = range(body.left, body.right + 1)
        for number in range(body.bottom, body.top - 1, -1):
            if not self.filled(number).typed.isdisjoint(columns):
                return body.with_span("row", body.top, number)
        if set(columns) <= self.filled(body.bottom).columns:  # It is all formulas.
            return body
        return body.with_span("row", body.top, body.top - 1)

    def _last_row(self) -> int:
        """The last filled row above the totals, or else the last that is no footnote."""
        ranges = [(area, row) for row, areas in self.totals.items() for area in areas]
        above = {(area.top, area.bottom): row for area, row in ranges if area.bottom < row}
        numbers = [each for each in self._sheet.numbers() if each not in self.totals]
        if above:
            if max(top for top, _ in above) > min(bottom for _, bottom in above):
                raise ConfigError(f"The sheet has several lists with totals of their own. {ASK}")
            numbers = [each for each in numbers if each < min(above.values())]
        elif any(row > 1 and not areas for row, areas in self.totals.items()):
            raise ConfigError(f"It is not clear which rows are totals. {ASK}")
        rows = (each for each in reversed(numbers) if self.filled(each).typed)
        return next((each for each in rows if not self._is_footnote(each)), 0)

    def _is_footnote(self, number: int) -> bool:
        """True for one of a few lone texts that an empty row parts from a wider list above."""
        top = number
        while top > 0 and self.filled(top).columns:
            own = self.filled(top)
            if len(own.columns) > 1 or own.numbers or number - top > 10:
                return False
            top -= 1
        earlier = (each for each in self._sheet.numbers() if each < top)
        return any(len(self.filled(each).columns) > 1 for each in earlier)

    def _first_row(self, last: int) -> int:
        """The first row of those that run on to `last`, below their header."""
        tops = [area.top for areas in self.totals.values() for area in areas if area.bottom >= last]
        tops = [top for top in tops if 1 < top <= last]
        if tops:
            return max(tops)
        model = self.filled(last)
        not_text = {*model.numbers, *(model.columns - model.typed)}
        first = last
        while first > 1 and first - 1 not in self.totals:
            above = self.filled(first - 1)
            if not above.columns or (
                len(above.columns) == 1 < len(model.columns) and not above.numbers
            ):
                break
            is_header = not_text <= above.typed and not_text.isdisjoint(above.numbers)
            if not_text and is_header:
                return first
            first -= 1
        return min(first + 1, last)  # The top row is taken for the header.

    def _is_typed_total(self, first: int, last: int) -> bool:
        if not 2 <= last - first <= _MOST_CHECKED:
            return False
        own = self.filled(last)
        for column in own.typed.intersection(own.numbers):
            above = [self.filled(each).numbers.get(column, 0) for each in range(first, last)]
            is_sum = math.isclose(sum(above), own.numbers[column], abs_tol=0.005)
            is_counter = all(each == at for at, each in enumerate(above, 1))
            if is_sum and sum(map(bool, above)) > 1 and not is_counter:
                return True
        return False


def _ranges_in(formula: str, column: int) -> list[Area]:
    """The ranges of a formula's own sheet that take in its column."""
    own = (each for each in formulas.tokens(formula) if each["area"] and not each["prefix"])
    references = filter(None, (formulas.reference_in(each["area"]) for each in own))
    return [
        each.area
        for each in references
        if each.is_range and each.area.left <= column <= each.area.right
    ]
