"""Finding the rows of a region whose phrases line up in columns."""

from dataclasses import dataclass, field
from itertools import pairwise

from tillerman.documents.readers.pdf_page.phrases import Phrase
from tillerman.documents.readers.pdf_page.regions import Row, overlap

WIDEST_ROW_GAP = 4
"""In ems, from one baseline to the next."""
MOST_COLUMNS = 60


@dataclass(slots=True, eq=False)
class Column:
    left: float
    right: float
    phrases: list[Phrase] = field(default_factory=list)

    def has_edge_of(self, phrase: Phrase) -> bool:
        """True if the phrase begins where the column does, or is a figure that ends with it."""
        if phrase.is_figure:
            return abs(phrase.right - self.right) < phrase.size / 2
        return abs(phrase.left - self.left) < phrase.size / 2


@dataclass(slots=True, eq=False)
class Grid:
    """Rows that follow each other, and their columns from left to right. Prose has one column."""

    rows: list[Row] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)

    def places(self, row: Row) -> list[Column | None] | None:
        """Each phrase's column, or None for a new one. None in all if the row does not fit."""
        places: list[Column | None] = []
        for phrase in row:
            found = self._under(phrase)
            if len(found) > 1:  # It may only run over into the empty cells beside it.
                found = [column for column in found if column.has_edge_of(phrase)]
                if not found or (len(row) == 1 and found[0] is self.columns[0]):
                    return None
            places.append(found[0] if found else None)
        for (one, other), (place, next_place) in zip(pairwise(row), pairwise(places), strict=True):
            is_shared = place is not None and place is next_place
            if is_shared and (one.is_figure or other.is_figure or len(set(places)) == 1):
                return None
        return places

    def add(self, row: Row, places: list[Column | None]) -> None:
        self.rows.append(row)
        for phrase, column in zip(row, places, strict=True):
            if column is None:
                column = Column(phrase.left, phrase.right)
                self.columns.append(column)
            elif len(self._under(phrase)) == 1:
                column.left = min(column.left, phrase.left)
                column.right = max(column.right, phrase.right)
            column.phrases.append(phrase)
        self.columns.sort(key=lambda each: each.left)

    def headings(self) -> list[Row]:
        """The rows above the first that has a figure."""
        for number, row in enumerate(self.rows):
            if has_figure(row):
                return self.rows[:number]
        return self.rows[:1]

    def is_headed(self) -> bool:
        """True if there are headings, and over each column of figures but the first."""
        headings = {phrase for row in self.headings() for phrase in row}
        bare = [column for column in self.columns[1:] if headings.isdisjoint(column.phrases)]
        return bool(headings) and not any(has_figure(column.phrases[:1]) for column in bare)

    def take_trailing_lines(self) -> list[Row]:
        """Remove the last rows that are only text below the table, and return them."""
        taken: list[Row] = []
        while len(self.rows) > 1 and self.rows[-1] == self.columns[0].phrases[-1:]:
            if self.rows[-1][0].order < max(phrase.order for phrase in self.rows[-2]):
                break  # It is a line of a wrapped cell.
            taken.insert(0, self.rows.pop())
            self.columns[0].phrases.pop()
        self.columns = [column for column in self.columns if column.phrases]
        return taken

    def _under(self, phrase: Phrase) -> list[Column]:
        return [c for c in self.columns if c.left < phrase.right and phrase.left < c.right]


def has_figure(row: Row) -> bool:
    return any(phrase.is_figure for phrase in row)


def grids_of(rows: list[Row]) -> list[Grid]:
    grids: list[Grid] = []
    for row in rows:
        places = None
        if grids and _may_go_on(grids[-1], row):
            places = grids[-1].places(row)
        if places is None:
            grids.append(Grid())
            places = [None for _ in row]
        grids[-1].add(row, places)
    for grid in grids:
        _join_headings(grid)
    return grids


def _may_go_on(grid: Grid, row: Row) -> bool:
    last = grid.rows[-1]
    if not 1 < len(grid.columns) <= MOST_COLUMNS:
        return False
    if row[0].baseline - last[0].baseline > WIDEST_ROW_GAP * max(row[0].size, last[0].size):
        return False
    if has_figure(row):
        return True
    if len(row) == 1:
        # A wrapped cell or a subheading, unless it is the fourth in a row, or larger type.
        is_prose = all(len(each) == 1 and each[0].left <= row[0].left for each in grid.rows[-3:])
        is_first_column = row[0].left < grid.columns[0].right
        return not (is_prose and is_first_column) and row[0].size < 1.2 * last[0].size
    # Words head a new table if they are more than the columns, or stand over figures, set apart.
    over_figures = [each for each in last if each.is_figure and any(overlap(each, p) for p in row)]
    if len(over_figures) > 1 and len(grid.rows) > 1:
        pitch = last[0].baseline - grid.rows[-2][0].baseline
        if row[0].baseline - last[0].baseline > 1.3 * pitch:
            return False
    return len(row) <= len(grid.columns)


def _join_headings(grid: Grid) -> None:
    """Put a heading over its cells where they do not meet, as with one set left of short sums."""
    headings = {phrase for row in grid.headings() for phrase in row}
    for column in list(grid.columns):
        if not headings.isdisjoint(column.phrases):
            continue
        at = grid.columns.index(column)
        beside = grid.columns[max(at - 1, 0) : at + 2]
        bare = [each for each in beside if headings.issuperset(each.phrases)]
        if not bare:
            continue
        heading = bare[0] if column.phrases[0].is_figure else bare[-1]
        heading.left = min(heading.left, column.left)
        heading.right = max(heading.right, column.right)
        heading.phrases += column.phrases
        grid.columns.remove(column)
