"""Writing out a region: a table as Markdown, so that an empty cell shows, and the rest as lines."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from statistics import median

from tillerman.documents.readers.pdf_page.grids import Column, Grid, grids_of, has_figure
from tillerman.documents.readers.pdf_page.hyphens import WRAP
from tillerman.documents.readers.pdf_page.phrases import Phrase, is_prose
from tillerman.documents.readers.pdf_page.regions import Row
from tillerman.documents.right_to_left import is_right_to_left

HEADINGS_KEPT = 4
WIDE_GAP = 2
"""In ems. It is written as two spaces."""


class Layout:
    """Writes one document's regions in order, since a table may go on without its headings."""

    def __init__(self) -> None:
        self._headed: deque[Grid] = deque(maxlen=HEADINGS_KEPT)
        """The latest tables with headings, and rows that may be headings. The newest is first."""

    def text_of(self, rows: list[Row]) -> str:
        lines = []
        loose: list[Row] = []
        orders = sorted(phrase.order for row in rows for phrase in row)
        for grid in grids_of(rows):
            after = grid.take_trailing_lines()
            own = self._lines(grid, orders)
            if own:
                lines += _as_drawn(loose) + own
                loose = after
            else:
                loose += grid.rows + after
        return "\n".join(lines + _as_drawn(loose))

    def _lines(self, grid: Grid, orders: list[int]) -> list[str]:
        """The lines of a grid, or none if its phrases line up only by chance."""
        if len(grid.columns) == 1:
            return []
        if all(is_prose(column.phrases) for column in grid.columns):
            return [phrase.text for column in grid.columns for phrase in column.phrases]
        if len(grid.columns) > 2 and not any(map(has_figure, grid.rows)):
            self._headed.appendleft(grid)
        elif not grid.is_headed() and sum(map(len, grid.rows)) > 2:
            under_earlier = (_under_headings(grid, earlier) for earlier in self._headed)
            grid = next(filter(None, under_earlier), grid)
        cells = _cells(grid)
        if sum(sum(map(bool, row)) > 1 for row in cells) < 2 and not _has_lone_figures(grid):
            return []
        if sum(map(has_figure, grid.rows)) < 2 and (
            _is_spread_prose(grid) or not _is_drawn_at_one_go(grid, orders)
        ):
            return []
        if not _needs_columns(grid):
            return ["  ".join(filter(None, row)) for row in cells]
        if grid.is_headed() and grid not in self._headed:
            self._headed.appendleft(grid)
        if not grid.headings():
            cells.insert(0, ["" for _ in cells[0]])
        cells.insert(1, ["---" for _ in cells[0]])
        escaped = [[cell.replace("|", "\\|") for cell in row] for row in cells]
        return ["", *(f"| {' | '.join(row)} |" for row in escaped), ""]


def _under_headings(grid: Grid, earlier: Grid) -> Grid | None:
    """Repeat an earlier table's headings over rows that have none, if the columns are the same."""
    headings = earlier.headings()
    heading_phrases = {phrase for row in headings for phrase in row}
    joined = Grid(list(headings))
    for column in earlier.columns:
        own = [phrase for phrase in column.phrases if phrase in heading_phrases]
        joined.columns.append(Column(column.left, column.right, own))
    for row in grid.rows:
        places = joined.places(row)
        if places is None or None in places:
            return None
        joined.add(row, places)
    if any(map(has_figure, grid.rows)) and all(_is_aligned(c, earlier) for c in grid.columns):
        return joined
    return None


def _is_aligned(column: Column, earlier: Grid) -> bool:
    """True if a column shares an edge with one of the earlier table, or is under an empty one."""
    slack = column.phrases[0].size / 2
    for other in earlier.columns:
        if abs(other.left - column.left) < slack or abs(other.right - column.right) < slack:
            return True
        is_empty = len(other.phrases) <= len(earlier.headings())
        if is_empty and other.left < column.right and column.left < other.right:
            return True
    return False


def _needs_columns(grid: Grid) -> bool:
    """False for a list of pairs, such as a receipt, which is as clear in plain lines."""
    with_figures = sum(has_figure(column.phrases) for column in grid.columns[1:])
    is_sparse = len(grid.columns) > 2 and (with_figures > 1 or (with_figures and grid.is_headed()))
    return max(map(len, grid.rows)) > 2 or bool(is_sparse) or _has_lone_figures(grid)


def _has_lone_figures(grid: Grid) -> bool:
    """True for a headed table in which only its column tells what a figure means."""
    return grid.is_headed() and sum(len(row) == 1 and has_figure(row) for row in grid.rows) > 1


def _is_spread_prose(grid: Grid) -> bool:
    """True for justified lines, whose wide spaces happen to fall under each other."""
    gaps = [(b.left - a.right) / b.size for row in grid.rows for a, b in pairwise(row)]
    going_on = sum(row[0].text[0].islower() for row in grid.rows)
    return 2 * going_on >= len(grid.rows) and median(gaps or [0]) < WIDE_GAP


def _is_drawn_at_one_go(grid: Grid, orders: list[int]) -> bool:
    """False if other phrases of the region are drawn in between, as the boxes of a diagram are."""
    own = [phrase.order for row in grid.rows for phrase in row]
    return bisect_right(orders, max(own)) - bisect_left(orders, min(own)) == len(own)


def _as_drawn(rows: list[Row]) -> list[str]:
    """The lines of text that is no table, with those of a box or a wrapped cell kept together."""
    lines = []
    for group in _drawn_together(rows):
        placed = [(phrase.order, at, phrase) for at, row in enumerate(group) for phrase in row]
        for _, same_row in groupby(sorted(placed), key=lambda each: each[1]):
            lines.append(_line([phrase for _, _, phrase in same_row]))
    return lines


def _line(phrases: list[Phrase]) -> str:
    phrases.sort(key=lambda each: each.left)
    pieces = [phrases[0].text]
    for before, phrase in pairwise(phrases):
        pieces.append("  " if phrase.left - before.right > WIDE_GAP * phrase.size else " ")
        pieces.append(phrase.text)
    if len(pieces) > 1 and is_right_to_left("".join(pieces)):
        pieces.reverse()
    return "".join(pieces)


def _cells(grid: Grid) -> list[list[str]]:
    columns = grid.columns
    if is_right_to_left(" ".join(phrase.text for row in grid.rows for phrase in row)):
        columns = columns[::-1]
    numbers = {phrase: at for at, column in enumerate(columns) for phrase in column.phrases}
    table = []
    for row in _whole_rows(grid):
        cells: list[list[str]] = [[] for _ in columns]
        for phrase in row:
            cells[numbers[phrase]].append(phrase.text)
        table.append([WRAP.join(cell) for cell in cells])
    return table


def _whole_rows(grid: Grid) -> list[Row]:
    """Join the lines of a row with wrapped cells, which shows in their being drawn cell by cell."""
    of_figures = [
        set(column.phrases)
        for column in grid.columns
        if 2 * sum(phrase.is_figure for phrase in column.phrases) >= len(column.phrases)
    ]
    rows = []
    for group in _drawn_together(grid.rows):
        phrases = [phrase for line in group for phrase in line]
        if _is_one_row(phrases, of_figures):
            rows.append(phrases)
        else:
            rows += group
    return rows


def _drawn_together(lines: list[Row]) -> Iterator[list[Row]]:
    """Split lines wherever all that is above is drawn before all that is below."""
    firsts = [min([phrase.order for phrase in line]) for line in reversed(lines)]
    first_below = list(accumulate(firsts, min))[::-1][1:]
    group = []
    last = -1
    for at, line in enumerate(lines):
        group.append(line)
        last = max(last, *[phrase.order for phrase in line])
        if at == len(first_below) or first_below[at] > last:
            yield group
            group = []


def _is_one_row(phrases: list[Phrase], of_figures: list[set[Phrase]]) -> bool:
    """False for what is drawn by columns, as shows in a figure below another cell, or in labels."""
    for column in of_figures:
        lower = [phrase for phrase in phrases if phrase in column][1:]
        if has_figure(lower):
            return False
    return not any(phrase.text.endswith(":") for phrase in phrases)
