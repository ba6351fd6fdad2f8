"""The sizes, formats and hiding of whole rows and columns."""

from dataclasses import dataclass
from functools import cached_property

from tillerman.documents.comparing.axis import Axis
from tillerman.documents.comparing.book import Book
from tillerman.documents.comparing.census import TRUE
from tillerman.documents.comparing.differences import Differences
from tillerman.documents.comparing.forms import EMPTY
from tillerman.documents.comparing.references import LAST_COLUMN
from tillerman.documents.comparing.rows import Cell, Layout
from tillerman.documents.comparing.sheet_xml import SheetXml

CLOSE_ENOUGH = 0.02
"""Programs round a width or a height differently."""


@dataclass(frozen=True, slots=True)
class _Column:
    format: int
    width: float = 0
    is_hidden: bool = False
    level: int = 0


class ColumnLayouts:
    def __init__(self, book: Book, sheet: SheetXml) -> None:
        self._book = book
        self._sheet = sheet
        self._plain = _Column(book.format(None))

    def empty_cell(self, row: Layout, column: int) -> Cell:
        """A cell that the file leaves out has the format of its row, or else of its column."""
        format = row[4]
        if format is None:
            format = self._columns.get(column, self._plain).format
        return None, "", format, EMPTY

    def compare(self, new: "ColumnLayouts", axis: Axis, differences: Differences) -> None:
        columns = {axis.at(column) or 0 for column in self._columns} | new._columns.keys()
        for column in columns:
            is_new = column in axis.filled or axis.is_inserted(column)
            origin = axis.back(column)
            if is_new or column in axis.emptied or not column or max(column, origin) > LAST_COLUMN:
                continue
            before = self._columns.get(origin, self._plain)
            after = new._columns.get(column, new._plain)
            if before.is_hidden != after.is_hidden:
                differences.add("hidden columns")
            elif abs(before.width - after.width) > CLOSE_ENOUGH:
                differences.add("column widths")
            if before.level != after.level:
                differences.add("grouping")
            if before.format != after.format:
                differences.add("formats of whole columns")

    @cached_property
    def _columns(self) -> dict[int, _Column]:
        found = {}
        for each in self._sheet.frame.iterfind("{*}cols/{*}col"):
            column = _Column(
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
