"""The references in formulas: where they point, and where they should after cells have moved.

`workbooks.formulas` moves references too, for an edit. This checks that, so they share no parser.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from tillerman.documents.comparing.axis import Axis
from tillerman.documents.comparing.matching import Pair
from tillerman.documents.tables.sheet import column_letters, column_number
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW

_COLUMN = r"\$?[A-Za-z]{1,3}"
_ROW = r"\$?\d{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
_SHEET = r"(?:\[\d+\])?(?:'(?:[^']|'')+'|\#REF|[\w.]+(?::[\w.]+)?)"
_PIECE = re.compile(
    rf"""(?P<literal>"(?:[^"]|"")*")
    | (?<![\w.$])(?:(?P<sheet>{_SHEET})!)?(?P<area>{_AREA}|\#REF!)(?![\w.(\[!])
    | (?P<name>\[(?:[^\[\]']|'.)*\] | '(?:[^']|'')+')""",
    re.VERBOSE,
)
_CORNER = re.compile(r"(\$?)([A-Za-z]*)(\$?)(\d*)")
_COORDINATE = re.compile(r"\$?[A-Za-z]+|\$?\d+")
_IDLE = re.compile(
    r"_XL(?:FN|WS|PM|UDF)\.|\s+(?=[^\w\0'(\s]|$)|(?<![\w\0)\]\s])\s+|(?<=TRUE)\(\)|(?<=FALSE)\(\)"
)


class Area(NamedTuple):
    """Whole columns have 0 for their rows, and whole rows for their columns."""

    sheet: str
    rows: Pair
    columns: Pair
    dollars: tuple[bool, ...] = ()


BROKEN = Area("", (0, 0), (0, 0))


class Formula(NamedTuple):
    """A formula in one spelling. `shape` is all of it but its references."""

    shape: str
    areas: tuple[Area, ...]


@lru_cache(maxsize=1024)
def parsed(text: str, sheet: str) -> Formula:
    """Parse a formula that is on `sheet`, or a list of ranges. Sheets are named in lower case."""
    areas = []
    literals = []

    def take(found: re.Match[str]) -> str:
        if found["area"]:
            areas.append(_area(found["sheet"], found["area"], sheet))
        elif found["literal"]:
            literals.append(found[0])
        else:
            literals.append(found[0].upper())
        return "\0" if found["area"] else "\1"

    shape = _IDLE.sub("", _PIECE.sub(take, text).upper())
    return Formula("\2".join([shape, *literals]), tuple(areas))


def copied(text: str, down: int, right: int) -> str:
    """A formula as it reads in the cell so far from its own, as a shared formula is stored."""

    def coordinate(found: re.Match[str]) -> str:
        if found[0].startswith("$"):
            return found[0]
        if found[0].isdigit():
            return str((int(found[0]) + down - 1) % LAST_ROW + 1)
        return column_letters((column_number(found[0].upper()) + right - 1) % LAST_COLUMN + 1)

    def piece(found: re.Match[str]) -> str:
        area = found["area"]
        if not area or area.startswith("#"):
            return found[0]
        return found[0].removesuffix(area) + _COORDINATE.sub(coordinate, area)

    return _PIECE.sub(piece, text)


@dataclass(frozen=True, slots=True)
class SheetMove:
    """What has become of a sheet."""

    name: str
    rows: Axis = field(default_factory=Axis)
    columns: Axis = field(default_factory=Axis)

    @property
    def has_moved(self) -> bool:
        return self.rows.has_moved or self.columns.has_moved


class Moves:
    """What has become of all sheets, by their old names. A deleted one has None."""

    def __init__(self, sheets: Mapping[str, SheetMove | None]) -> None:
        self.sheets = sheets
        self.has_any = any(
            move is None or move.has_moved or move.name != name for name, move in sheets.items()
        )

    def expected(self, formula: Formula) -> Formula:
        """An old formula as Excel would have adjusted it."""
        return Formula(formula.shape, tuple(map(self._moved, formula.areas)))

    def has_only_followed(self, old: Formula, new: Formula) -> bool:
        """True if the ranges differ only by taking in new rows or columns at their edges."""
        if old.shape != new.shape:
            return False
        for before, after in zip(old.areas, new.areas, strict=True):
            expected = self._moved(before)
            if expected == after:
                continue
            move = self.sheets.get(before.sheet)
            if not move or expected.sheet != after.sheet:
                return False
            if not _is_resized(expected.rows, after.rows, move.rows):
                return False
            if not _is_resized(expected.columns, after.columns, move.columns):
                return False
            if expected[:3] == after[:3]:  # Only the dollar signs differ.
                return False
        return True

    def _moved(self, area: Area) -> Area:
        if area.sheet not in self.sheets:
            return area
        move = self.sheets[area.sheet]
        if move is None:
            return BROKEN
        rows = _span(area.rows, move.rows, LAST_ROW)
        columns = _span(area.columns, move.columns, LAST_COLUMN)
        if rows is None or columns is None:
            return BROKEN
        return Area(move.name, rows, columns, area.dollars)


def _span(span: Pair, axis: Axis, last: int) -> Pair | None:
    if not (span[0] and axis.has_moved):
        return span
    moved = axis.span(*span)
    if moved and (moved[1] > last or span[1] == last):
        return moved[0], last
    return moved


def _is_resized(old: Pair, new: Pair, axis: Axis) -> bool:
    has_common_part = max(old[0], new[0]) <= min(old[1], new[1])
    return (
        has_common_part and axis.is_loose(old[0] - 1, new[0] - 1) and axis.is_loose(old[1], new[1])
    )


def _area(prefix: str | None, text: str, sheet: str) -> Area:
    if text.startswith("#") or prefix == "#REF":
        return BROKEN
    if prefix:
        sheet = prefix.removeprefix("'").removesuffix("'").replace("''", "'").lower()
    first, _, last = text.upper().partition(":")
    start = _CORNER.match(first)
    end = _CORNER.match(last) if last else start
    assert start and end
    rows = int(start[4] or 0), int(end[4] or 0)
    columns = column_number(start[2]), column_number(end[2])
    dollars = bool(start[1]), bool(start[3]), bool(end[1]), bool(end[3])
    return Area(sheet, rows, columns, dollars)
