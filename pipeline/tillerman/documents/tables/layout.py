"""Finding the tables on a sheet, and the header of each, by the kinds of their cells."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

from tillerman.documents.tables.numbers import plain
from tillerman.documents.tables.sheet import Cell, Row, Sheet, column_letters

LONGEST_NAME = 80
Rows = dict[int, Row]


@dataclass(slots=True)
class Table:
    sheet: Sheet
    header: int | None
    names: dict[int, str]
    """By column."""
    rows: Rows
    """Those below the header."""
    notes: list[str] = field(default_factory=list)


def tables_on(sheet: Sheet) -> list[Table]:
    found = []
    for block in _stacked(sheet.rows):
        for part in _side_by_side(block):
            table = _table(sheet, part)
            if table:
                found.append(table)
    # A line such as "Account, 4711" above a table is no table of its own.
    return [table for table in found if table.header or len(table.rows) > 1] or found


def shown(cell: Cell) -> str:
    if cell.value is not None:
        return plain(cell.value)
    return cell.text[:LONGEST_NAME]


def is_year(cell: Cell) -> bool:
    text = shown(cell)
    return len(text) == 4 and text.isdecimal() and 1900 <= int(text) <= 2100 and not cell.unit


def _number_columns(row: Row) -> set[int]:
    return {column for column, cell in row.items() if cell.kind in ("number", "unsaved")}


def _stacked(rows: Rows) -> Iterator[Rows]:
    """Split where a new header comes below rows with numbers. An empty row alone does not."""
    block: Rows = {}
    with_numbers: set[int] = set()
    widest = 0
    previous = 0
    for number, row in sorted(rows.items()):
        numbers = _number_columns(row)
        is_set_off = number > previous + 1 or len(row) > widest or len(rows[previous]) == 1
        if with_numbers and is_set_off and len(row) > 1:
            below = _number_columns(rows.get(number + 1, {}))
            if numbers:
                is_header = number > previous + 1 and _are_years(row) and len(numbers) < len(row)
                is_header = is_header and not any(map(is_year, rows[previous].values()))
            else:
                is_header = bool(row.keys() & (with_numbers | below))
            if is_header:
                yield block
                block = {}
                with_numbers = set()
                widest = 0
        block[number] = row
        with_numbers |= numbers
        widest = max(widest, len(row))
        previous = number
    if block:
        yield block


def _side_by_side(rows: Rows) -> list[Rows]:
    """Split at empty columns, if each part has labels and numbers of its own."""
    used = sorted({column for row in rows.values() for column in row})
    part_of = {used[0]: 0}
    for left, right in pairwise(used):
        part_of[right] = part_of[left]
        if right > left + 1:
            part_of[right] += 1
    if not part_of[used[-1]]:
        return [rows]
    parts: list[Rows] = [{} for _ in range(part_of[used[-1]] + 1)]
    for number, row in rows.items():
        for column, cell in row.items():
            parts[part_of[column]].setdefault(number, {})[column] = cell
    for part in parts:
        if not any(0 < len(_number_columns(row)) < len(row) for row in part.values()):
            return [rows]
    return parts


def _table(sheet: Sheet, rows: Rows) -> Table | None:
    with_numbers = [number for number, row in rows.items() if _number_columns(row)]
    if with_numbers:
        header = _header(rows, with_numbers)
        first = with_numbers[0] if header is None else header + 1
        last = with_numbers[-1]
        while last + 1 in rows and len(rows[last + 1]) > 1:
            last += 1
    else:
        header = max(rows, key=lambda number: len(rows[number]))
        if len(rows[header]) < 2:
            return None
        first = header + 1
        last = max(rows)
    head = rows[header] if header else {}
    body = {number: row for number, row in rows.items() if first <= number <= last}
    repeats = [number for number, row in body.items() if row == head]
    for number in repeats:
        del body[number]
    if not body:
        return None
    table = Table(sheet, header, _names(head, body), body)
    if repeats:
        table.notes.append(f"The header comes again in row {repeats[0]}. Repeats are left out.")
    if header is None:
        table.notes.append(f"No header was found, so row {first} is counted like the others.")
    elif _number_columns(head):
        table.notes.append(f"Row {header} is taken as the header, although it holds numbers.")
    return table


def _header(rows: Rows, with_numbers: list[int]) -> int | None:
    """The widest row above the numbers, or the first row with numbers if they name columns."""
    first = with_numbers[0]
    columns = _number_columns(rows[first])
    above = [number for number in rows if number < first]
    widest = max(above, key=lambda number: len(rows[number]), default=None)
    if widest and len(rows[widest]) == 1:
        widest = above[-1]
        is_title = len(rows[first]) > 1 and min(rows[widest]) <= min(rows[first])
        if is_title:
            widest = None
    if widest and columns <= rows[widest].keys():
        return widest
    if len(with_numbers) > 1:
        below = _number_columns(rows[with_numbers[1]])
        words = {column for column, cell in rows[first].items() if cell.kind == "text"}
        has_only_years = all(is_year(rows[first][column]) for column in columns)
        if _are_years(rows[first]) or (has_only_years and words & below):
            return first
    return widest


def _are_years(row: Row) -> bool:
    """True if the row's numbers are two or more years that follow each other."""
    cells = [cell for cell in row.values() if cell.kind == "number"]
    if len(cells) < 2 or not all(map(is_year, cells)):
        return False
    steps = {Decimal(shown(right)) - Decimal(shown(left)) for left, right in pairwise(cells)}
    return bool(steps & {1, -1}) and steps <= {0, 1, -1}


def _names(head: Row, body: Rows) -> dict[int, str]:
    columns = sorted({column for row in body.values() for column in row})
    given = {column: shown(cell) for column, cell in head.items()}
    uses = Counter(given.values())
    names = {}
    for column in columns:
        name = given.get(column)
        if not name:
            names[column] = f"column {column_letters(column)}"
        elif uses[name] > 1:
            names[column] = f"{name} (column {column_letters(column)})"
        else:
            names[column] = name
    return names
