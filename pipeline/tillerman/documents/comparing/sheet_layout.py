"""The sizes, formats and hiding of whole rows and columns, and the cells that are merged."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from tillerman.documents.comparing.axis import Axis
from tillerman.documents.comparing.book import Book
from tillerman.documents.comparing.differences import Differences
from tillerman.documents.comparing.forms import EMPTY
from tillerman.documents.comparing.references import Area, parsed
from tillerman.documents.comparing.rows import Cell, Layout
from tillerman.documents.comparing.sheet_xml import SheetXml
from tillerman.documents.workbooks.areas import LAST_COLUMN
from tillerman.documents.xml_names import TRUE

ROWS_IN_BLOCK = 64
CLOSE_ENOUGH = 0.02
"""Programs round a width or a height differently."""


@dataclass(frozen=True, slots=True)
class Column:
    format: int
    width: float = 0
    is_hidden: bool = False
    level: int = 0


class SheetLayout:
    def __init__(self, book: Book, sheet: SheetXml) -> None:
        self._book = book
        self._sheet = sheet
        self._plain = Column(book.format(None))

    def column(self, number: int) -> Column:
        return self._columns.get(number, self._plain)

    def empty_cell(self, row: Layout, column: int) -> Cell:
        """A cell that the file leaves out has the format of its row, or else of its column."""
        format = row[4]
        if format is None:
            format = self.column(column).format
        return None, "", format, EMPTY

    def look(self, row: int, column: int, format: int, merging: "SheetLayout") -> Hashable:
        """What is seen of a format. Of a cell that `merging` covers, only the outer borders are."""
        for area in merging._merged.get(row // ROWS_IN_BLOCK, ()):
            top, bottom = area.rows
            left, right = area.columns
            if top <= row <= bottom and left <= column <= right and (row, column) != (top, left):
                edges = {"top": row == top, "bottom": row == bottom}
                edges |= {"left": column == left, "right": column == right}
                borders = self._book.borders.get(format, {})
                return tuple(borders.get(side, EMPTY) for side in edges if edges[side])
        return format

    def columns_of(self, row: int, column: int) -> tuple[int, int]:
        """The first and last column of a cell, which differ if it is merged."""
        for area in self._merged.get(row // ROWS_IN_BLOCK, ()):
            left, right = area.columns
            if area.rows[0] <= row <= area.rows[1] and left <= column <= right:
                return left, right
        return column, column

    def compare(self, new: "SheetLayout", axis: Axis, differences: Differences) -> None:
        columns = {axis.at(column) or 0 for column in self._columns} | new._columns.keys()
        for column in columns:
            is_new = column in axis.filled or axis.is_inserted(column)
            origin = axis.back(column)
            if is_new or column in axis.emptied or not column or max(column, origin) > LAST_COLUMN:
                continue
            before = self.column(origin)
            after = new.column(column)
            if before.is_hidden != after.is_hidden:
                differences.add("hidden columns")
            elif abs(before.width - after.width) > CLOSE_ENOUGH:
                differences.add("column widths")
            if before.level != after.level:
                differences.add("grouping")
            if before.format != after.format:
                differences.add("formats of whole columns")

    @cached_property
    def _merged(self) -> dict[int, list[Area]]:
        """The merged ranges in each block of rows."""
        blocks: dict[int, list[Area]] = {}
        for each in self._sheet.frame.iterfind("{*}mergeCells/{*}mergeCell"):
            for area in parsed(each.get("ref", ""), "").areas:
                top, bottom = area.rows
                for block in range(top // ROWS_IN_BLOCK, bottom // ROWS_IN_BLOCK + 1):
                    blocks.setdefault(block, []).append(area)
        return blocks

    @cached_property
    def _columns(self) -> dict[int, Column]:
        found = {}
        for each in self._sheet.frame.iterfind("{*}cols/{*}col"):
            column = Column(
                self._book.format(each.get("style")),
                float(each.get("width") or 0),
                each.get("hidden") in TRUE,
                int(each.get("outlineLevel") or 0),
            )
            last = min(int(each.get("max", 0)), LAST_COLUMN)
            found.update(dict.fromkeys(range(max(int(each.get("min", 1)), 1), last + 1), column))
        return found


def compare_row_layouts(old: Layout, new: Layout, differences: Differences) -> None:
    if old == new:
        return
    old_height, was_set, was_hidden, old_level, old_format = old
    new_height, is_set, is_hidden, new_level, new_format = new
    # A height that nobody has set is what some program has worked out from the text.
    if (was_set or is_set) and abs(old_height - new_height) > CLOSE_ENOUGH:
        differences.add("row heights")
    if was_hidden != is_hidden:
        differences.add("hidden rows")
    if old_level != new_level:
        differences.add("grouping")
    if old_format != new_format:
        differences.add("formats of whole rows")
