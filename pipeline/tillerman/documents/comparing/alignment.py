"""Working out from a sheet's cells which rows and columns were inserted and deleted.

Whatever is found here, the cells are then compared one by one. A wrong guess can make the
account longer, but cannot hide a change.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from heapq import nsmallest

from tillerman.documents.comparing.axis import Axis
from tillerman.documents.comparing.matching import (
    LEAST_LIKENESS,
    Likeness,
    alike_pairs,
    equal_pairs,
    overlap,
)
from tillerman.documents.comparing.references import parsed
from tillerman.documents.comparing.rows import Cell, Rows, is_filled, read_differing
from tillerman.documents.comparing.sheet_layout import SheetLayout

SMALL_SHEET = 500
"""A sheet with no more unchanged rows than this is read whole."""
SAMPLE_ROWS = 300
"""Columns are known by what they hold in so many rows."""
FEW_ROWS = 200
"""Among so few changed rows, it also counts how much of each has changed."""
BAND_COST = 0.4
"""An insertion or a deletion has to explain at least this much of a row or a column."""
Columns = Callable[[int], int | None]


class Alignment:
    """Reads as many rows as it needs. A row that it has not read is the same in both versions."""

    def __init__(self, old: Rows, new: Rows) -> None:
        self.old = old
        self.new = new
        self.old_layout = SheetLayout(old.book, old.sheet)
        self.new_layout = SheetLayout(new.book, new.sheet)
        self.rows = Axis()
        self.columns = Axis()
        self.is_reordered = False
        self._read_from: int | None = None
        self._last_unread = 0

    def find(self, has_same_numbering: bool) -> None:
        unread, self._last_unread = read_differing(self.old, self.new, has_same_numbering)
        if not len(self.old):
            return
        if not unread:
            self._read_from = 1
        is_mostly_read = unread <= max(SMALL_SHEET, len(self.old))
        is_whole = is_mostly_read or (len(self.old) > 2 and self._column_axis().has_moved)
        if is_whole:
            self._read(1)
            self.columns = self._column_axis()
            self._find_last_columns()
        old = _signatures(self.old, self._old_column)
        new = _signatures(self.new, self._new_column)
        self._find_rows(old, new)
        self._find_last_rows(old, new)
        if is_whole and self.rows.has_moved:
            self._find_last_columns()

    def _read(self, start: int) -> None:
        if self._read_from is None or start < self._read_from:
            self.old.read_from(start)
            self.new.read_from(start)
            self._read_from = start
            if self._last_unread >= start:
                self._last_unread = 0

    def _column_axis(self) -> Axis:
        old = _profiles(self.old)
        new = _profiles(self.new)
        olds = sorted(old)
        news = sorted(new)

        def likeness(before: int | None, after: int | None) -> float:
            return overlap(old.get(before or 0, frozenset()), new.get(after or 0, frozenset()))

        def with_layout(before: int, after: int) -> float:
            """Among empty columns, their widths and formats decide."""
            if before in old or after in new:
                return likeness(before, after)
            return 1 if self.old_layout.column(before) == self.new_layout.column(after) else 0.5

        pairs = alike_pairs(
            [old[column] for column in olds],
            [new[column] for column in news],
            lambda i, j: likeness(olds[i], news[j]),
        )
        axis = Axis.through([(0, 0), *((olds[i], news[j]) for i, j in pairs)], with_layout)
        gain = sum(likeness(each, axis.at(each)) - likeness(each, each) for each in olds)
        if gain > BAND_COST * (len(axis.inserted) + len(axis.deleted)):
            return axis
        return Axis()

    def _find_last_columns(self) -> None:
        """Cells that came or went with their whole row do not make a column."""
        old = self.old.cells_by_column - _cells_by_column(self.old, self.rows.deleted)
        new = self.new.cells_by_column - _cells_by_column(self.new, self.rows.inserted)
        if old and new:
            _mark_end(self.columns, old, new)

    def _find_last_rows(self, old: Iterable[int], new: Iterable[int]) -> None:
        def sizes(rows: Rows, filled: Iterable[int]) -> dict[int, int]:
            """The filled cells by row. Before the last row, it is enough that there is one."""
            found = dict.fromkeys(filled, 1)
            if found:
                found[max(found)] = sum(map(is_filled, rows[max(found)][1].values()))
            return found | {self._last_unread: 1}

        _mark_end(self.rows, sizes(self.old, old), sizes(self.new, new))

    def _old_column(self, column: int) -> int | None:
        """The new position of an old column that is in both versions."""
        moved = self.columns.at(column)
        return None if moved in self.columns.emptied else moved

    def _new_column(self, column: int) -> int | None:
        if column in self.columns.filled or self.columns.is_inserted(column):
            return None
        return column

    def _find_rows(self, old: dict[int, int], new: dict[int, int]) -> None:
        """Align the rows by their signatures. Those of rows that are read for it are added."""
        differing = {row for row in old.keys() | new.keys() if old.get(row) != new.get(row)}
        went = Counter(old[row] for row in differing if row in old)
        came = Counter(new[row] for row in differing if row in new)
        ends = {max(old, default=0), max(new, default=0)}
        may_end_have_moved = len(ends) == 2 and ends <= differing and min(ends) > self._last_unread
        if not (went.keys() & came.keys() or may_end_have_moved):
            return
        start = min(differing)
        if self._read_from is None or start < self._read_from:
            self._read(start)
            old.update(_signatures(self.old, self._old_column))
            new.update(_signatures(self.new, self._new_column))
        elif self._read_from == 1:  # The move may have begun among the empty rows above.
            start = max((row for row in old if row < start), default=0) + 1
        axis = self._row_axis(old, new, start)
        like = self._row_likeness if len(differing) <= FEW_ROWS else lambda *_: 0.0
        if _cost(axis, old, new, like) < _cost(Axis(), old, new, like):
            self.rows = axis
        else:
            self.is_reordered = went == came and len(went) > 1

    def _row_axis(self, old: dict[int, int], new: dict[int, int], start: int) -> Axis:
        olds = sorted(row for row in old if row >= start)
        news = sorted(row for row in new if row >= start)
        pairs = equal_pairs([old[row] for row in olds], [new[row] for row in news])
        anchors = [(start - 1, start - 1), *((olds[i], news[j]) for i, j in pairs)]
        # A row of totals at the end is still that row when its numbers have changed.
        is_end_free = olds and news and olds[-1] > anchors[-1][0] and news[-1] > anchors[-1][1]
        if is_end_free and self._row_likeness(olds[-1], news[-1]) >= LEAST_LIKENESS:
            rivals = (olds[-1] + anchors[-1][1] - anchors[-1][0], news[-1])
            anchors.append(
                (olds[-1], max(rivals, key=lambda row: self._row_likeness(olds[-1], row)))
            )
        return Axis.through(anchors, self._row_likeness)

    def _row_likeness(self, before: int, after: int) -> float:
        """The share of equal contents. Among empty rows, their formats decide."""
        old_layout, old_cells = self.old[before]
        new_layout, new_cells = self.new[after]
        old = _contents(old_cells, self._old_column)
        new = _contents(new_cells, self._new_column)
        if old or new:
            return overlap(set(old), set(new))
        old_formats = {(self._old_column(column), cell[2]) for column, cell in old_cells.items()}
        new_formats = {(column, cell[2]) for column, cell in new_cells.items()}
        return 1 if (old_layout, old_formats) == (new_layout, new_formats) else 0.5


def _profiles(rows: Rows) -> dict[int, frozenset[Hashable]]:
    found = defaultdict[int, set[Hashable]](set)
    for number in nsmallest(SAMPLE_ROWS, rows.filled):
        for column, cell in rows[number][1].items():
            if cell[1]:
                found[column].add(("formula", parsed(cell[1], "").shape))
            elif cell[0] is not None:
                found[column].add(_content(cell))
    return {column: frozenset(contents) for column, contents in found.items()}


def _cells_by_column(rows: Rows, bands: list[range]) -> Counter[int]:
    cells = (rows[number][1] for band in bands for number in band if number in rows.filled)
    return Counter(column for row in cells for column in row if is_filled(row[column]))


def _content(cell: Cell) -> Hashable:
    """What a cell keeps when it is moved, calculated, and saved with fewer digits."""
    value = cell[0]
    if cell[1]:
        return ()
    if isinstance(value, float) and not value.is_integer():
        return round(value, 6)
    return value


def _contents(cells: dict[int, Cell], columns: Columns) -> list[tuple[int, Hashable]]:
    found = []
    for column, cell in cells.items():
        moved = columns(column)
        if moved and (cell[0] is not None or cell[1]):
            found.append((moved, _content(cell)))
    return found


def _signatures(rows: Rows, columns: Columns) -> dict[int, int]:
    """For each row with contents, a number that is the same for rows with the same contents."""
    known = {column: columns(column) for column in rows.cells_by_column}
    found = {}
    for number in rows.filled:
        contents = _contents(rows[number][1], known.get)
        if contents:
            found[number] = hash(tuple(contents))
    return found


def _cost(axis: Axis, old: dict[int, int], new: dict[int, int], like: Likeness) -> float:
    """How many rows would have to be told of, with this axis."""
    cost = BAND_COST * (len(axis.inserted) + len(axis.deleted)) + len(new)
    for row, signature in old.items():
        target = axis.at(row) or 0
        if target not in new:
            cost += 1
        elif new[target] == signature:
            cost -= 1
        else:
            cost -= like(row, target)
    return cost


def _mark_end(axis: Axis, old: dict[int, int], new: dict[int, int]) -> None:
    """Note the rows or columns that were filled or emptied at the end. One cell is only a cell.

    `old` and `new` give the number of filled cells at each position.
    """
    moved = {axis.at(position) or 0: count for position, count in old.items()}
    old_end = max(moved, default=0)
    new_end = max(new, default=0)
    axis.filled = axis.emptied = range(0)
    if sum(count for position, count in new.items() if position > old_end) > 1:
        first = min(position for position in new if position > old_end)
        axis.filled = range(first, new_end + 1)
    if sum(count for position, count in moved.items() if position > new_end) > 1:
        first = min(position for position in moved if position > new_end)
        axis.emptied = range(first, old_end + 1)
