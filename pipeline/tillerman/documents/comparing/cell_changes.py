"""Comparing the cells of a sheet whose rows and columns have been aligned."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Literal

from tillerman.documents.comparing import features
from tillerman.documents.comparing.alignment import Alignment
from tillerman.documents.comparing.book import Book
from tillerman.documents.comparing.cell_display import with_displays
from tillerman.documents.comparing.differences import Differences, Item
from tillerman.documents.comparing.forms import EMPTY
from tillerman.documents.comparing.labels import with_labels
from tillerman.documents.comparing.references import Moves, parsed
from tillerman.documents.comparing.room import Room
from tillerman.documents.comparing.rows import NO_ROW, Cell, Row, Value, is_filled
from tillerman.documents.comparing.sheet_layout import compare_row_layouts
from tillerman.documents.comparing.unsaved import Unsaved
from tillerman.documents.comparison import (
    MOST_NEIGHBOURS,
    Band,
    CellChange,
    CellKind,
    NewError,
    SheetChange,
)
from tillerman.documents.tables.formats import HOURS, stored_cell
from tillerman.documents.tables.sheet import address
from tillerman.documents.workbooks.formulas import BROKEN

NO_CELL: Cell = None, "", EMPTY, EMPTY


class CellChanges:
    """`change` names the sheet. `result` gives it back with all that was found."""

    def __init__(
        self,
        change: SheetChange,
        alignment: Alignment,
        moves: Moves,
        room: Room,
        other: Differences,
        unsaved: Unsaved,
    ) -> None:
        self.errors: list[NewError] = []
        self.error_count = 0
        self.first_results = 0
        """The formulas that have a value now, and whose old one is not known."""
        self._unsaved = unsaved
        self._change = change
        self._old_name = (change.old_name or change.name).lower()
        self._new_name = change.name.lower()
        self._alignment = alignment
        self._rows = alignment.rows
        self._columns = alignment.columns
        self._moves = moves
        self._room = room
        self._other = other
        self._old_layout = alignment.old_layout
        self._new_layout = alignment.new_layout
        self._cells: list[CellChange] = []
        self._sources: dict[CellChange, tuple[Cell, Cell]] = {}
        self._counts = Counter[str]()
        self._emptied_rows: list[int] = []

    def result(self) -> SheetChange:
        for old, new in self._row_pairs():
            self._compare_rows(old, new)
        if self._cells:
            self._add_headings()
            books = self._alignment.old.book, self._alignment.new.book
            shown = with_displays(self._cells, self._sources, *books)
            self._cells = with_labels(shown, self._alignment.new, self._new_layout)
        if self._change.change == "changed":
            self._old_layout.compare(self._new_layout, self._columns, self._other)
        bands = list(self._bands())
        sizes = Counter[tuple[str, str]]()
        for band in bands:
            sizes[band.of, band.change] += band.count
        return replace(
            self._change,
            bands=tuple(band for band in bands if self._room.takes("band")),
            cells=tuple(self._cells),
            rows_added=sizes["row", "added"],
            rows_removed=sizes["row", "removed"],
            columns_added=sizes["column", "added"],
            columns_removed=sizes["column", "removed"],
            typed=self._counts["typed"],
            results=self._counts["result"],
            reformatted=self._counts["format"],
            unadjusted=self._counts["unadjusted"],
            is_reordered=self._alignment.is_reordered,
        )

    def _row_pairs(self) -> Iterator[tuple[int, int]]:
        """The old and new number of each row that was read, in order, with 0 for none."""
        pairs = [
            (self._rows.next_from(old), self._rows.at(old) or 0, old) for old in self._alignment.old
        ]
        reached = {new for _, new, _ in pairs}
        pairs += [(new, new, 0) for new in self._alignment.new if new not in reached]
        return ((old, new) for _, new, old in sorted(pairs))

    def _compare_rows(self, old_number: int, new_number: int) -> None:
        old = self._alignment.old[old_number]
        new = self._alignment.new[new_number]
        is_emptied = new_number in self._rows.emptied and old_number in self._alignment.old.filled
        is_emptied &= new_number not in self._alignment.new.filled  # A new column may fill it.
        if is_emptied:
            self._emptied_rows.append(old_number)
        if is_emptied or not new_number:
            for column, cell in old[1].items():
                self._note("removed", old_number, column, cell, NO_CELL)
        elif new_number in self._rows.filled or self._rows.is_inserted(new_number):
            for column, cell in new[1].items():
                self._note("added", new_number, column, NO_CELL, cell)
        elif old != new or self._moves.has_any:
            compare_row_layouts(old[0], new[0], self._other)
            first = len(self._cells)
            self._compare_cells(old_number, new_number, old, new)
            if len(self._cells) > first:
                self._add_neighbours(new_number, new, first)

    def _compare_cells(self, old_number: int, number: int, old: Row, new: Row) -> None:
        moved = old[1]
        if self._columns.has_moved or self._columns.emptied:
            moved = {}
            for column, cell in old[1].items():
                target = self._columns.at(column)
                if target is None or target in self._columns.emptied:
                    self._note("removed", old_number, column, cell, NO_CELL)
                else:
                    moved[target] = cell
        for column in sorted(moved.keys() | new[1].keys()):
            before = moved.get(column)
            after = new[1].get(column)
            if before == after and before and not (before[1] and self._moves.has_any):
                continue
            if column in self._columns.filled or self._columns.is_inserted(column):
                self._note("added", number, column, NO_CELL, after or NO_CELL)
            elif column not in self._columns.emptied:
                before = before or self._old_layout.empty_cell(old[0], self._columns.back(column))
                after = after or self._new_layout.empty_cell(new[0], column)
                if before[1] and after[0] is not None and before[0] != after[0]:
                    place = old_number, self._columns.back(column)
                    before = self._unsaved.filled(before, self._alignment.old.sheet.part, *place)
                self._compare(number, column, before, after)

    def _compare(self, row: int, column: int, old: Cell, new: Cell) -> None:
        kind = self._kind_of_change(old, new)
        if self._looks_different(row, column, old, new) or (old[3] != new[3] and not kind):
            self._counts["format"] += 1
            kind = kind or "format"
        if kind in ("typed", "result"):
            self._counts[kind] += 1
        if kind:
            self._note(kind, row, column, old, new)

    def _looks_different(self, row: int, column: int, old: Cell, new: Cell) -> bool:
        if old[2] == new[2]:
            return False
        layout = self._new_layout
        before = self._old_layout.look(row, column, old[2], layout)
        return before != layout.look(row, column, new[2], layout)

    def _kind_of_change(self, old: Cell, new: Cell) -> CellKind | None:
        has_same_value = old[0] == new[0] or self._is_same_number(old[0], new[0], new)
        if not (old[1].strip() or new[1].strip()):
            if has_same_value:
                return None
            was_typed = old[0] is not None and not old[1]
            is_typed = new[0] is not None and not new[1]
            return "typed" if was_typed or is_typed else self._kind_of_result(old, new)
        if old[1] != new[1] or self._moves.has_any:
            before = parsed(old[1], self._old_name)
            after = parsed(new[1], self._new_name)
            if self._moves.expected(before) == after:
                if BROKEN in new[1] and BROKEN not in old[1]:
                    return "result"
            elif parsed(old[1], self._new_name) == after:
                self._counts["unadjusted"] += 1
            else:
                return "result" if self._moves.has_only_followed(before, after) else "typed"
        return None if has_same_value else self._kind_of_result(old, new)

    def _kind_of_result(self, old: Cell, new: Cell) -> CellKind | None:
        """A value that was not saved before, or is not now, cannot be said to have moved."""
        if old[1] and new[1] and new[0] is None:
            self._other.compare([Item(1, features.SAVED_VALUES)], ())
        elif old[1] and new[1] and old[0] is None:
            self.first_results += 1
        else:
            return "result"
        return None

    def _is_same_number(self, old: Value, new: Value, cell: Cell) -> bool:
        """Programs save 15 to 17 digits, round times, and calculate a little differently."""
        if not (isinstance(old, float) and isinstance(new, float) and math.isfinite(old - new)):
            return False
        if cell[1]:
            return math.isclose(old, new, rel_tol=1e-12, abs_tol=1e-14)
        difference = abs(old - new)
        if difference <= 0.6 * 10.0 ** (math.floor(math.log10(max(abs(old), abs(new)))) - 14):
            return True
        code = self._alignment.new.book.code(cell[2])
        return difference < 1e-8 and stored_cell(new, code).kind == "date"

    def _note(self, kind: CellKind, row: int, column: int, old: Cell, new: Cell) -> None:
        if kind in ("added", "removed", "same") and not (is_filled(old) or is_filled(new)):
            return
        if kind != "same":
            self._note_error(row, column, old, new)
        if self._room.takes(kind):
            texts = (
                _shown(old, self._alignment.old.book),
                _shown(new, self._alignment.new.book),
                old[1].strip(),
                new[1].strip(),
            )
            fitted = (self._room.fitted(kind, text) for text in texts)
            self._cells.append(CellChange(kind, row, column, *fitted))
            self._sources[self._cells[-1]] = old, new

    def _note_error(self, row: int, column: int, old: Cell, new: Cell) -> None:
        if BROKEN in new[1] and BROKEN not in old[1]:
            error = BROKEN
        elif isinstance(new[0], bytes) and new[0].startswith(b"#") and new[0] != old[0]:
            error = new[0].decode()[:20]
        else:
            return
        self.error_count += 1
        if self._room.takes("error"):
            self.errors.append(NewError(self._change.name, address(row, column), error))

    def _add_neighbours(self, number: int, row: Row, first: int) -> None:
        """Add unchanged cells of a row to its changed ones, which begin at `first`."""
        changed = {cell.column for cell in self._cells[first:] if cell.kind != "removed"}
        others = (column for column, cell in row[1].items() if is_filled(cell))
        for column in islice(others, MOST_NEIGHBOURS):
            if column not in changed:
                self._note("same", number, column, row[1][column], row[1][column])
        self._cells[first:] = sorted(self._cells[first:], key=lambda cell: cell.column)

    def _add_headings(self) -> None:
        number, row = next(self._alignment.new.first_filled(), (0, NO_ROW))
        if all(cell.row != number or cell.kind == "removed" for cell in self._cells):
            changed = self._cells
            self._cells = []
            self._add_neighbours(number, row, 0)
            given = {cell.column for cell in self._cells}
            for column in sorted({cell.column for cell in changed} - given):
                heading = row[1].get(column, NO_CELL)
                self._note("same", number, column, heading, heading)
            self._cells += changed

    def _bands(self) -> Iterator[Band]:
        old = self._alignment.old
        new = self._alignment.new
        rows = self._rows
        columns = self._columns
        filled_rows = (row for row in new.filled if row in rows.filled)
        filled_columns = (each for each in new.cells_by_column if each in columns.filled)
        emptied_columns = (
            each for each in old.cells_by_column if (columns.at(each) or 0) in columns.emptied
        )
        yield from _bands("added", "row", rows.inserted, filled_rows)
        yield from _bands("removed", "row", rows.deleted, self._emptied_rows)
        yield from _bands("added", "column", columns.inserted, filled_columns)
        yield from _bands("removed", "column", columns.deleted, emptied_columns)


def _bands(
    change: Literal["added", "removed"],
    of: Literal["row", "column"],
    moved: list[range],
    at_end: Iterable[int],
) -> Iterator[Band]:
    for band in moved:
        yield Band(change, of, band.start, len(band))
    for _, neighbours in groupby(enumerate(sorted(at_end)), lambda each: each[1] - each[0]):
        positions = [position for _, position in neighbours]
        yield Band(change, of, positions[0], len(positions))


def _shown(cell: Cell, book: Book) -> str:
    """A value with all its digits, since a rounded one could hide the change."""
    value = cell[0]
    if isinstance(value, bytes):
        return value.decode()
    if not isinstance(value, float):
        return value or ""
    if not math.isfinite(value):
        return str(value)
    stored = stored_cell(value, book.code(cell[2]), book.is_1904)
    if stored.kind == "date":
        return stored.text
    if stored.unit == "%":
        return f"{stored.value}%"
    if stored.unit == HOURS:
        return f"{stored.value} hours"
    return f"{value:.15g}"
