"""A sheet's edited rows, in a grid with its row numbers, column letters and headings.

Nothing is ever off to the side: unchanged columns give way, and changed ones go on below.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QTextBlockFormat, QTextCursor, QTextTableCell

from tillerman.documents.comparison import MOST_NEIGHBOURS, CellChange, SheetChange
from tillerman.documents.tables.sheet import column_letters
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.words import one_line, tr

ROWS_AT_ONCE = 25
FEWEST_ROWS = 2
WIDEST_COLUMN = 150
"""A column counts as no wider than this, since its text can wrap."""
LONGEST_NEIGHBOUR = 80
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?%?")
_NO_EDITS = frozenset(("same", "result"))
_GROUNDS = {"added": "good_soft", "removed": "danger_soft"}


@dataclass
class _Row:
    number: int
    is_removed: bool
    cells: dict[int, CellChange] = field(default_factory=dict)

    @property
    def kinds(self) -> set[str]:
        return {cell.kind for cell in self.cells.values()}

    @cached_property
    def changed(self) -> set[int]:
        """The edited columns, and those of the results that no empty cell parts from an edit."""
        reached = {column for column, cell in self.cells.items() if cell.kind not in _NO_EDITS}
        for column in sorted(self.cells):
            if column - 1 in reached:
                reached.add(column)
        for column in sorted(self.cells, reverse=True):
            if column + 1 in reached:
                reached.add(column)
        return {column for column in reached if self.cells[column].kind != "same"}

    def belongs_with(self, columns: Sequence[int]) -> bool:
        """True for the headings, and for a row that has changed in these columns."""
        if self.kinds == {"same"}:
            return any(self.cells[column].new for column in columns if column in self.cells)
        return not self.changed.isdisjoint(columns)

    def cell(self, column: int) -> CellChange:
        """Only the first unchanged cells of a row are known. Others must not look empty."""
        known_before = sum(each < column for each in self.cells)
        is_unknown = "same" in self.kinds and known_before >= MOST_NEIGHBOURS
        blank = CellChange("same", self.number, column, new="…" if is_unknown else "")
        return self.cells.get(column, blank)

    @property
    def label(self) -> str:
        if self.kinds == {"added"}:
            return f"+ {self.number}"
        if self.is_removed:
            return f"\N{MINUS SIGN} {self.number}"
        return str(self.number)


def write_sheet(writer: Writer, sheet: SheetChange) -> Iterator[None]:
    """Write the sheet's edits, if it has any, with pauses."""
    summary = replace(sheet, results=0).summary
    if not summary:
        return
    yield
    writer.heading(sheet.name, summary)
    if not any(band.of == "column" for band in sheet.bands):
        yield from _write_grids(writer, _rows(sheet, sheet.cells))
        return
    # Removed cells have their old letters, which now belong to other columns.
    present = [cell for cell in sheet.cells if cell.kind != "removed"]
    yield from _write_grids(writer, _rows(sheet, present))
    removed = [cell for cell in sheet.cells if cell.kind == "removed"]
    if removed:
        yield
        writer.line(tr("Removed, where it stood before"), "small")
        yield from _write_grids(writer, _rows(sheet, removed))


def totals_of(sheet: SheetChange) -> Iterator[CellChange]:
    """The results whose values have moved, less those that the grids show beside an edit."""
    for row in _rows(sheet, sheet.cells):
        for column, cell in row.cells.items():
            if cell.kind == "result" and cell.old != cell.new and column not in row.changed:
                yield cell


def _rows(sheet: SheetChange, cells: Sequence[CellChange]) -> list[_Row]:
    rows: dict[tuple[int, bool], _Row] = {}
    bands = (band for band in sheet.bands if band.of == "row" and band.change == "removed")
    gone = [range(band.first, band.first + band.count) for band in bands]
    for cell in cells:
        is_old = cell.kind == "removed"
        key = cell.row, is_old
        if key not in rows:
            is_whole = not sheet.columns_removed or any(cell.row in each for each in gone)
            rows[key] = _Row(cell.row, is_old and is_whole)
        rows[key].cells[cell.column] = cell
    return list(rows.values())


def _write_grids(writer: Writer, rows: list[_Row]) -> Iterator[None]:
    headings = [row for row in rows[:1] if row.kinds == {"same"}]
    changed = [row for row in rows if row.changed]
    step = ROWS_AT_ONCE
    if writer.is_compact:
        step = max(writer.most - writer.size - 1, FEWEST_ROWS)
    for start in range(0, len(changed), step):
        some = headings + changed[start : start + step]
        for position, columns in enumerate(_column_groups(some, writer.width)):
            if start or position:
                yield
            own = columns
            if position:
                writer.line(tr("Further to the right"), "small", 0)
                own = columns[1:]
            shown = [row for row in some if row.belongs_with(own)]
            _write_grid(writer, shown, columns)


def _column_groups(rows: Sequence[_Row], width: int) -> list[list[int]]:
    """Share the changed columns among grids of that width, with what else fits in the first."""
    metrics = QFontMetrics(theme.font(1.05))
    widths: dict[int, int] = {}
    changed = {column for row in rows for column in row.changed}
    for row in rows:
        for column, cell in row.cells.items():
            text = "".join(text for text, _ in pieces_of(cell))[:LONGEST_NEIGHBOUR]
            needed = min(metrics.horizontalAdvance(text), theme.scaled(WIDEST_COLUMN))
            widths[column] = max(widths.get(column, 0), needed + theme.scaled(18))
    room = width - theme.scaled(52)
    # The first filled column usually says what a row is about, so each grid has it.
    cells = (cell for row in rows if row.changed for cell in row.cells.values())
    filled = changed | {cell.column for cell in cells if cell.kind != "result"}
    names = sorted(filled)[:1]
    groups = [[*names]]
    for column in sorted(changed.difference(names)):
        is_full = sum(widths[each] for each in (*groups[-1], column)) > room
        if is_full and groups[-1] != names:
            groups.append([*names])
        groups[-1].append(column)
    for column in sorted(filled - changed.union(names)):
        if sum(widths[each] for each in (*groups[0], column)) <= room:
            groups[0].append(column)
    return [sorted(group) for group in groups]


def _write_grid(writer: Writer, rows: Sequence[_Row], columns: Sequence[int]) -> None:
    table = writer.table(len(rows) + 1, len(columns) + 1)
    _prepare(table.cellAt(0, 0), "sunken")
    for across, column in enumerate(columns, 1):
        cursor = _prepare(table.cellAt(0, across), "sunken", Qt.AlignmentFlag.AlignHCenter)
        writer.put(cursor, column_letters(column), "small")
    for down, row in enumerate(rows, 1):
        cursor = _prepare(table.cellAt(down, 0), "sunken", Qt.AlignmentFlag.AlignRight)
        writer.put(cursor, row.label.replace(" ", "\N{NO-BREAK SPACE}"), "small")
        is_headings = row.kinds == {"same"}
        for across, column in enumerate(columns, 1):
            cell = row.cell(column)
            side = Qt.AlignmentFlag.AlignLeft
            if _NUMBER.fullmatch(cell.new or cell.old):
                side = Qt.AlignmentFlag.AlignRight
            cursor = _prepare(table.cellAt(down, across), _GROUNDS.get(cell.kind, ""), side)
            for text, style in pieces_of(cell):
                writer.put(cursor, text, "strong" if is_headings else style)


def _prepare(
    cell: QTextTableCell, ground: str, side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft
) -> QTextCursor:
    """Give a cell its look, and return a cursor in it."""
    form = cell.format().toTableCellFormat()
    form.setLeftPadding(theme.scaled(8))
    form.setRightPadding(theme.scaled(8))
    if ground:
        form.setBackground(theme.colour(ground))
    cell.setFormat(form)
    block = QTextBlockFormat()
    block.setAlignment(side)
    cursor = cell.firstCursorPosition()
    cursor.setBlockFormat(block)
    return cursor


def pieces_of(cell: CellChange) -> list[tuple[str, str]]:
    """What a cell shows, as texts with their styles."""
    old = cell.old_shown or cell.old or cell.old_formula
    new = cell.new_shown or cell.new or cell.new_formula
    if cell.kind == "same":
        return [(one_line(new, LONGEST_NEIGHBOUR), "same")]
    if cell.kind == "format":
        return [(new, "same"), (tr("\nformatted differently"), "small")]
    if cell.kind == "removed":
        return [(old, "removed")]
    pieces = [(old, "removed"), (" → ", "muted"), (new, "added")]
    if cell.kind == "added" or old == new:
        pieces = [(new, "same")]
    elif not old:
        pieces = [(new, "added")]
    elif not new:
        pieces = [(old, "removed")]
    if cell.kind == "typed" and cell.old_formula != cell.new_formula:
        if cell.old and cell.old_formula:
            pieces.append((tr("\nwas {}").format(cell.old_formula), "small"))
        if cell.new and cell.new_formula:
            pieces.append((tr("\nnow {}").format(cell.new_formula), "small"))
    return pieces
