"""Reading the rows that differ between two versions of a sheet, and keeping them compactly."""

import marshal
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any

from tillerman.documents.comparing.book import Book, unescaped
from tillerman.documents.comparing.forms import EMPTY
from tillerman.documents.comparing.references import Area, copied, parsed
from tillerman.documents.comparing.sheet_xml import SheetXml
from tillerman.documents.readers.reading import DAMAGED, Unreadable
from tillerman.documents.tables.formats import serial_of
from tillerman.documents.tables.sheet import column_number
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW
from tillerman.documents.xml_names import TRUE

# These are plain tuples, since `marshal` packs a million of them in a moment.
Value = float | str | bytes | None
"""Bytes are TRUE, FALSE, or an error such as #REF!."""
Cell = tuple[Value, str, int, int]
"""Its value, its formula, the form of its format, and that of the formatting within its text."""
Layout = tuple[float, bool, bool, int, int | None]
"""A row's height, whether that was set, whether it is hidden, its outline level and its format."""
Row = tuple[Layout, dict[int, Cell]]
NO_ROW: Row = (0.0, False, False, 0, None), {}
SPILLED = " "
"""The formula of a cell that an array formula in another cell fills."""
_DIGITS = "0123456789"


def is_filled(cell: Cell) -> bool:
    return cell[0] is not None or bool(cell[1])


class RowReader:
    """Reads a sheet's rows from the top down. Those that share a formula must not be left out."""

    def __init__(self, book: Book, sheet: SheetXml) -> None:
        self.shared: dict[str, tuple[str, int, int]] = {}
        """Each shared formula's text, with the row and column that it is written for."""
        self._book = book
        self._sheet = sheet
        self._arrays: list[Area] = []
        self._format = cache(book.format)

    def read(self, number: int, xml: bytes) -> Row:
        element = self._sheet.parsed(xml)
        prefix = element.tag.removesuffix("row")
        value_tag = f"{prefix}v"
        formula_tag = f"{prefix}f"
        cells: dict[int, Cell] = {}
        column = 0
        for cell in element.iterchildren(f"{prefix}c"):
            column = column_number(cell.get("r", "").rstrip(_DIGITS)) or column + 1
            value: Value = None
            formula = ""
            runs = EMPTY
            for child in cell:
                tag = child.tag
                if tag == value_tag:
                    value, runs = self._value(child.text, cell.get("t"))
                elif tag == formula_tag:
                    formula = self._formula(child, number, column)
                elif tag == f"{prefix}is":
                    value, runs = self._book.text(child)
            if self._arrays and not formula and self._is_spilled(number, column):
                formula = SPILLED
            if value == "" and not formula:
                value = None
            cells[column] = value, formula, self._format(cell.get("s")), runs
        if number > LAST_ROW or column > LAST_COLUMN:
            raise Unreadable(DAMAGED)
        return self._layout(element), cells

    def _layout(self, row: Any) -> Layout:
        format = self._format(row.get("s")) if row.get("customFormat") in TRUE else None
        height = float(row.get("ht") or 0)
        level = int(row.get("outlineLevel") or 0)
        return height, row.get("customHeight") in TRUE, row.get("hidden") in TRUE, level, format

    def _value(self, text: str | None, kind: str | None) -> tuple[Value, int]:
        if kind == "str":
            return unescaped(text or ""), EMPTY
        if not text:
            return None, EMPTY
        if kind == "s":
            return self._book.string(int(text))
        if kind == "b":
            return b"TRUE" if text in TRUE else b"FALSE", EMPTY
        if kind == "e":
            return text.encode(), EMPTY
        try:
            if kind == "d":
                moment = datetime.fromisoformat(text).replace(tzinfo=None)
                return serial_of(moment, self._book.is_1904), EMPTY
            return float(text), EMPTY
        except ValueError:
            return text, EMPTY

    def _formula(self, element: Any, row: int, column: int) -> str:
        text = element.text or ""
        kind = element.get("t")
        if kind == "shared":
            group = element.get("si", "")
            if text:
                self.shared[group] = text, row, column
            elif group in self.shared:
                first, top, left = self.shared[group]
                text = copied(first, row - top, column - left)
        elif kind in ("array", "dataTable"):
            if ":" in element.get("ref", ""):
                self._arrays = [area for area in self._arrays if area.rows[1] >= row]
                self._arrays += parsed(element.get("ref"), "").areas
            text = text or f"TABLE({element.get('r1', '')},{element.get('r2', '')})"
            return f"{{={text}}}"
        return f"={text}"

    def _is_spilled(self, row: int, column: int) -> bool:
        return any(
            area.rows[0] <= row <= area.rows[1] and area.columns[0] <= column <= area.columns[1]
            for area in self._arrays
        )


class Rows:
    """Those rows of one version of a sheet that have been read."""

    def __init__(self, book: Book, sheet: SheetXml) -> None:
        self.book = book
        self.sheet = sheet
        self.filled: set[int] = set()
        self.cells_by_column = Counter[int]()
        """The number of filled cells."""
        self._packed: dict[int, bytes] = {}

    def __getitem__(self, number: int) -> Row:
        packed = self._packed.get(number)
        if packed is None:
            return NO_ROW
        row: Row = marshal.loads(packed)
        return row

    def __iter__(self) -> Iterator[int]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def add(self, number: int, row: Row) -> None:
        self._packed[number] = marshal.dumps(row)
        columns = [column for column, cell in row[1].items() if cell[0] is not None or cell[1]]
        if columns:
            self.filled.add(number)
            self.cells_by_column.update(columns)

    def read_from(self, start: int) -> None:
        """Add all rows from `start` on that have not been read."""
        reader = RowReader(self.book, self.sheet)
        for number, xml in self.sheet.rows():
            if number >= start and number not in self._packed:
                self.add(number, reader.read(number, xml))
            elif _has_range(xml):
                reader.read(number, xml)

    def looked_up(self, numbers: set[int], deepest: int) -> dict[int, Row]:
        """These rows. Those that have not been read are sought only down to `deepest`."""
        found = {number: self[number] for number in numbers if number in self._packed}
        missing = {number for number in numbers - found.keys() if 0 < number <= deepest}
        if not missing:
            return found
        last = max(missing)
        reader = RowReader(self.book, self.sheet)
        for number, xml in self.sheet.rows():
            if number > last:
                break
            if number in missing:
                found[number] = reader.read(number, xml)
        return found

    def first_filled(self) -> Iterator[tuple[int, Row]]:
        """The sheet's filled rows from the top, whether or not they have been read before."""
        reader = RowReader(self.book, self.sheet)
        for number, xml in self.sheet.rows():
            row = reader.read(number, xml)
            if any(map(is_filled, row[1].values())):
                yield number, row


def read_differing(old: Rows, new: Rows, has_same_numbering: bool) -> tuple[int, int]:
    """Add the rows that differ. Return how many others there are, and the last filled of those.

    If strings and formats have the same numbering, rows with equal bytes are not even parsed.
    """
    old_reader = RowReader(old.book, old.sheet)
    new_reader = RowReader(new.book, new.sheet)
    count = 0
    last = 0
    trusts_shared = True
    for number, before, after in _side_by_side(old.sheet.rows(), new.sheet.rows()):
        is_equal = has_same_numbering and before == after and not _has_range(before)
        if is_equal and (trusts_shared or b"shared" not in before):
            count += 1
            if b"v>" in before or b"is>" in before or b"f>" in before:
                last = number
            continue
        old_row = old_reader.read(number, before) if before else NO_ROW
        new_row = new_reader.read(number, after) if after else NO_ROW
        if trusts_shared and (_has_range(before) or _has_range(after)):
            trusts_shared = _newest(old_reader, number) == _newest(new_reader, number)
        if old_row == new_row:
            count += 1
            if any(map(is_filled, old_row[1].values())):
                last = number
        else:
            old.add(number, old_row)
            new.add(number, new_row)
    return count, last


def _has_range(xml: bytes) -> bool:
    """True if a row may hold a shared or an array formula that other rows depend on."""
    return b"ref=" in xml


def _newest(reader: RowReader, row: int) -> list[object]:
    """The shared formulas that begin in the row that has just been read."""
    found: list[object] = []
    for group, formula in reversed(reader.shared.items()):
        if formula[1] != row:
            break
        found.append((group, formula))
    return found


def _side_by_side(
    old: Iterator[tuple[int, bytes]], new: Iterator[tuple[int, bytes]]
) -> Iterator[tuple[int, bytes, bytes]]:
    """Each row's number with its XML in both versions, which is empty where it is missing."""
    before = next(old, None)
    after = next(new, None)
    while before or after:
        if before and after and before[0] == after[0]:
            yield before[0], before[1], after[1]
            before = next(old, None)
            after = next(new, None)
        elif before and (after is None or before[0] < after[0]):
            yield before[0], before[1], b""
            before = next(old, None)
        elif after:
            yield after[0], b"", after[1]
            after = next(new, None)
