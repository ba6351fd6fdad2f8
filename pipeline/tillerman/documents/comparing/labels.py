"""The words that name a total: those directly to its left, or else directly above it."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.documents.comparing.rows import NO_ROW, Row, Rows
from tillerman.documents.comparing.sheet_layout import SheetLayout
from tillerman.documents.comparison import CellChange

LONGEST_LABEL = 60
"""A longer text is a remark."""
DEEPEST_ROW = 5000
"""A large sheet is not gone through again for the sake of a label."""


def with_labels(cells: Sequence[CellChange], rows: Rows, layout: SheetLayout) -> list[CellChange]:
    totals = [cell for cell in cells if cell.kind == "result"]
    own = {number: rows[number] for number in {cell.row for cell in totals}}
    labels = {}
    for cell in totals:
        first, _ = layout.columns_of(cell.row, cell.column - 1)
        labels[cell] = _words(own[cell.row], first)
    nameless = [cell for cell in totals if not labels[cell] and _has_cell_above(cell, layout)]
    above = rows.looked_up({cell.row - 1 for cell in nameless}, DEEPEST_ROW)
    for cell in nameless:
        labels[cell] = _words(above.get(cell.row - 1, NO_ROW), cell.column)
    return [replace(cell, label=labels[cell]) if cell in labels else cell for cell in cells]


def _has_cell_above(cell: CellChange, layout: SheetLayout) -> bool:
    """A title that is merged over other columns than the total is not the total's own."""
    return layout.columns_of(cell.row - 1, cell.column) == layout.columns_of(cell.row, cell.column)


def _words(row: Row, column: int) -> str:
    value = row[1][column][0] if column in row[1] else None
    if isinstance(value, str) and len(value) <= LONGEST_LABEL and any(map(str.isalpha, value)):
        return " ".join(value.split()).removesuffix(":")
    return ""
