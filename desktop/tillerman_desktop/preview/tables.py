"""Preparing sheets for the grid: which rows and columns to show, and what to mark. It blocks."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence

from tillerman.documents.previews.cells import Place, ShownCell, ShownSheet
from tillerman.documents.previews.matching import located, words_in
from tillerman_desktop.preview.content import Grid, Sought, Table

LEAST_ROWS = 60
LEAST_COLUMNS = 16
MOST_EMPTY = 20_000
"""With more empty rows than this between the filled ones, only those are shown."""
MOST_HEADINGS = 300


def grid_of(sheets: Sequence[ShownSheet], sought: Sought) -> Grid:
    marks = _marks(sheets, sought)
    return Grid([_table(sheet, marks[at]) for at, sheet in enumerate(sheets)])


def _table(sheet: ShownSheet, marks: set[Place]) -> Table:
    filled = {column for row in sheet.rows.values() for column in row}
    merged = {(top, left) for top, left, _, right in sheet.merged if right > left}
    headings: list[Place] = []
    by_column: dict[int, list[ShownCell]] = defaultdict(list)
    for number, row in sheet.rows.items():
        for column, cell in row.items():
            is_heading = len(row) == 1 and len(filled) > 1 and len(headings) < MOST_HEADINGS
            if cell.look.is_figure:
                by_column[column].append(cell)
            elif (number, column) in merged:
                continue
            elif is_heading and cell.look.align == "left":
                headings.append((number, column))
            else:
                by_column[column].append(cell)
    widest = {column: _widest(cells) for column, cells in by_column.items()}
    rows = _in_sight(sheet.rows, sheet.hidden_rows, LEAST_ROWS)
    columns = _in_sight(filled, sheet.hidden_columns, LEAST_COLUMNS)
    return Table(sheet, rows, columns, widest, headings, frozenset(marks))


def _widest(cells: Sequence[ShownCell]) -> list[ShownCell]:
    def length(cell: ShownCell) -> int:
        return len(cell.text) + cell.look.is_bold

    figures = (cell for cell in cells if cell.look.is_figure)
    return [*heapq.nlargest(4, cells, length), *heapq.nlargest(4, figures, length)]


def _in_sight(filled: Collection[int], hidden: Sequence[int], least: int) -> list[int]:
    last = max(filled, default=0)
    if last - len(filled) > MOST_EMPTY:
        return sorted(filled)
    return sorted(set(range(1, max(last + 1, least) + 1)).difference(hidden)) or [1]


def _marks(sheets: Sequence[ShownSheet], sought: Sought) -> dict[int, set[Place]]:
    """The cells that hold the quotes, by the position of their sheet."""
    marks: dict[int, set[Place]] = defaultdict(set)
    if not sought.quotes:
        return marks
    words: list[str] = []
    owners: list[tuple[int, Place] | None] = []
    for at, sheet in enumerate(sheets):
        for number, row in sheet.rows.items():
            if sheet.name:  # A workbook is read with the numbers of its rows, and CSV without.
                words.append(str(number))
                owners.append(None)
            for column, cell in row.items():
                # In CSV a comma between two figures is no decimal mark, so all are split.
                found = words_in(cell.text.replace(",", " "))
                words += (word.text for word in found)
                owners += [(at, (number, column))] * len(found)
    quotes = [quote.replace(",", " ") for quote in sought.quotes]
    for start, end in located(quotes, sought.passage.replace(",", " "), words):
        for at, place in filter(None, owners[start:end]):
            marks[at].add(place)
    return marks
