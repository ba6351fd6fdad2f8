"""The numbers of the listed cells as their sheet shows them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tillerman.documents.comparing.book import Book
from tillerman.documents.comparing.rows import Cell
from tillerman.documents.comparison import CellChange
from tillerman.documents.workbooks.display import Number, shown_numbers

MOST_DECIMALS = 10
MOST_DIGITS = 11
"""Excel itself rounds a number without a format to about so many."""
_ONE_NUMBER = re.compile(r"(\D*)([0-9][0-9,]*)(?:\.([0-9]+))?(\D*)")


def with_displays(
    changes: Sequence[CellChange],
    cells: Mapping[CellChange, tuple[Cell, Cell]],
    old_book: Book,
    new_book: Book,
) -> list[CellChange]:
    """Fill in `old_shown` and `new_shown`. `cells` has each change's old and new cell."""
    old_texts = _texts((old for old, _ in cells.values()), old_book)
    new_texts = _texts((new for _, new in cells.values()), new_book)
    found = []
    for change in changes:
        old, new = cells[change]
        before = _text(old, old_texts)
        after = _text(new, new_texts)
        is_hidden = before == after and change.old != change.new
        if is_hidden and isinstance(old[0], float) and isinstance(new[0], float):
            before, after = _told_apart(before, old[0], new[0])
        found.append(replace(change, old_shown=before, new_shown=after))
    return found


def _number(cell: Cell) -> Number | None:
    if isinstance(cell[0], float) and math.isfinite(cell[0]):
        return cell[0], cell[2]
    return None


def _texts(cells: Iterable[Cell], book: Book) -> dict[Number, str]:
    return shown_numbers(filter(None, map(_number, cells)), book, book.is_1904)


def _text(cell: Cell, texts: Mapping[Number, str]) -> str:
    """A formula's endless fraction is cut to two decimals, or else to three digits."""
    number = _number(cell)
    if number is None:
        return ""
    text = texts[number]
    parts = _ONE_NUMBER.fullmatch(text)
    if not (cell[1] and parts and parts[3]) or sum(map(str.isdigit, text)) <= MOST_DIGITS:
        return text
    zeros = len(parts[3]) - len(parts[3].lstrip("0"))
    return _with_decimals(parts, number[0], zeros + 3 if parts[2] == "0" else 2)


def _told_apart(shown: str, old: float, new: float) -> tuple[str, str]:
    """Two numbers that both look like `shown`, with enough decimals to differ, or else nothing."""
    parts = _ONE_NUMBER.fullmatch(shown)
    if parts:
        for decimals in range(max(len(parts[3] or "") + 1, 2), MOST_DECIMALS + 1):
            before = _with_decimals(parts, old, decimals)
            after = _with_decimals(parts, new, decimals)
            if before != after:
                return before, after
    return "", ""


def _with_decimals(parts: re.Match[str], value: float, decimals: int) -> str:
    size = abs(value)
    if "%" in parts[0]:
        size *= 100
    grouping = "," if "," in parts[2] else ""
    return f"{parts[1]}{size:{grouping}.{decimals}f}{parts[4]}"
