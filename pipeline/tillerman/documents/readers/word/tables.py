"""Merged cells of a Word table, which the converter would show like empty ones."""

from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import W, number
from tillerman.documents.readers.merged_cells import ABOVE, LEFT
from tillerman.documents.readers.word.markup import child, has_text, new_paragraph, value

WIDEST = 1000
"""The most columns that one cell is taken to span."""


def continues(cell: Any, direction: str) -> bool:
    """True for a cell that is merged into an earlier one. `direction` is "hMerge" or "vMerge"."""
    return value(cell, "tcPr", direction) in ("", "continue")


def covered_cells(root: Any) -> set[Any]:
    """The cells under a merged one. Word shows nothing of their own."""
    covered = set()
    for table in root.iter(f"{W}tbl"):
        merging: set[int] = set()
        for row in table.iterchildren(f"{W}tr"):
            above = merging
            merging = set()
            for column, cell in _columns(row):
                if value(cell, "tcPr", "vMerge") is not None:
                    merging.add(column)
                if column in above and continues(cell, "vMerge"):
                    covered.add(cell)
    return covered


def split_merged(root: Any, covered: set[Any]) -> bool:
    """Give each place that a merged text spans a cell with an arrow. True if there was any."""
    has_arrows = False
    for table in list(root.iter(f"{W}tbl")):
        filled: dict[int, bool] = {}
        """For each column, whether the cell that last began in it has text."""
        for row in table.iterchildren(f"{W}tr"):
            is_left_filled = False
            for column, cell in _columns(row):
                arrow = ""
                if cell in covered:
                    arrow = ABOVE if filled.get(column) else ""
                elif continues(cell, "hMerge"):
                    arrow = LEFT if is_left_filled else ""
                else:
                    filled[column] = has_text(cell)
                    is_left_filled = filled[column]
                if arrow:
                    cell.append(new_paragraph(arrow))
                extra = _span(cell) - 1
                if extra and filled.get(column):
                    arrow = arrow or LEFT
                for _ in range(extra):
                    cell.addnext(_new_cell(arrow))
                has_arrows = has_arrows or bool(arrow)
    etree.strip_elements(root, f"{W}gridSpan", f"{W}vMerge", f"{W}hMerge")
    return has_arrows


def _columns(row: Any) -> list[tuple[int, Any]]:
    """A row's cells, each with the column in which it starts."""
    column = int(number(value(row, "trPr", "gridBefore")))
    cells = []
    for cell in row.iterchildren(f"{W}tc"):
        cells.append((column, cell))
        column += _span(cell)
    return cells


def _span(cell: Any) -> int:
    span = child(cell, "tcPr", "gridSpan")
    if span is None:
        return 1
    return min(max(int(number(span.get(f"{W}val"))), 1), WIDEST)


def _new_cell(text: str) -> Any:
    cell = etree.Element(f"{W}tc")
    cell.append(new_paragraph(text))
    return cell
