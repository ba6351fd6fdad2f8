"""The tokens of a formula, and rewriting the references among them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from tillerman.documents.tables.sheet import column_letters, column_number
from tillerman.documents.workbooks.areas import LAST_COLUMN, LAST_ROW, Area, Axis

BROKEN = "#REF!"
_CELL = r"\$?[A-Za-z]{1,3}\$?[0-9]{1,7}"
_ONE_CELL = re.compile(r"(\$?)([A-Z]{1,3})(\$?)([0-9]+)")
_TOKEN = re.compile(
    rf"""
    (?P<string>"(?:[^"]|"")*+")
    | (?P<error>\#(?:REF!|N/A|DIV/0!|NAME\?|NULL!|NUM!|VALUE!))
    | (?P<prefix>
        (?:'(?:[^']|'')++' | \[[0-9]+\](?:[\w.]++(?::[\w.]++)?)?
        | (?!{_CELL}:)[\w.]++:[\w.]++ | [\w.]++)!
      )?
      (?:
        (?P<area>{_CELL}(?::{_CELL})? | \$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}} | \$?[0-9]+:\$?[0-9]+)
        (?![\w.(\[!?\\])
        | (?P<number>[0-9]*\.?[0-9]+(?:[Ee][-+]?[0-9]+)?)
        | (?P<table>[\w.\\]*+)\[(?P<columns>(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+)\]
        | (?P<function>[\w.]++)\(
        | (?P<name>[\w.\\?]++)
        | (?P<lost>\#REF!)
      )
    | (?P<sign>\S)
    """,
    re.VERBOSE,
)
_PLAIN_SHEET = re.compile(r"(?i)(?![A-Z]{1,3}[0-9]+$|(?:R|C|RC)(?:[0-9]|$))[^\W\d]\w*")
"""A sheet's name that needs no quotes: it cannot be taken for a number or a cell, as Q1 can."""
Token = re.Match[str]
"""Its `lastgroup` says what it is. That of a reference to a table is "columns"."""


def tokens(formula: str) -> Iterator[Token]:
    return _TOKEN.finditer(formula)


def with_tokens(formula: str, change: Callable[[Token], str]) -> str:
    return _TOKEN.sub(change, formula)


def function_of(token: Token) -> str:
    """A function's name as people write it, without the prefixes that a file gives newer ones."""
    return token["function"].upper().removeprefix("_XLFN.").removeprefix("_XLWS.")


def sheets_of(token: Token) -> list[str]:
    """The sheet that a token names, or the first and last of several, or none."""
    prefix = (token["prefix"] or "").removesuffix("!")
    if prefix.startswith("'"):
        prefix = prefix[1:-1].replace("''", "'")
    return prefix.split(":") if prefix else []


def is_external(token: Token) -> bool:
    """True if the token refers to another workbook. A sheet's name cannot hold a bracket."""
    return "[" in (token["prefix"] or "")


def qualified(sheet: str, cells: str) -> str:
    """Spell cells with their sheet, which is quoted if Excel would quote it."""
    if _PLAIN_SHEET.fullmatch(sheet):
        return f"{sheet}!{cells}"
    return "'{}'!{}".format(sheet.replace("'", "''"), cells)


class Reference(NamedTuple):
    """An area as a formula spells it."""

    area: Area
    fixed: tuple[bool, bool, bool, bool]
    """Which of the area's sides have a dollar sign, in the order of its fields."""
    has_rows: bool
    has_columns: bool
    is_range: bool

    def __str__(self) -> str:
        start = self._corner(self.area.top, self.area.left, *self.fixed[:2])
        if not self.is_range and self.area.size == 1:
            return start
        return f"{start}:{self._corner(self.area.bottom, self.area.right, *self.fixed[2:])}"

    def _corner(self, row: int, column: int, is_row_fixed: bool, is_column_fixed: bool) -> str:
        text = ""
        if self.has_columns:
            text += ("$" if is_column_fixed else "") + column_letters(column)
        if self.has_rows:
            text += ("$" if is_row_fixed else "") + str(row)
        return text

    def is_fixed(self, axis: Axis) -> bool:
        if axis == "row":
            return not self.has_rows or (self.fixed[0] and self.fixed[2])
        return not self.has_columns or (self.fixed[1] and self.fixed[3])

    def at(self, area: Area | None) -> "Reference | None":
        return area and Reference(area, *self[1:])

    def copied(self, down: int, right: int) -> "Reference | None":
        """The reference in a copy of its formula, so many cells away. None if off the sheet."""
        if not self.has_rows:
            down = 0
        if not self.has_columns:
            right = 0
        steps = (down, right, down, right)
        sides = zip(self.area, self.fixed, steps, strict=True)
        area = Area(*(side if is_fixed else side + step for side, is_fixed, step in sides))
        if min(area) < 1 or max(area[::2]) > LAST_ROW or max(area[1::2]) > LAST_COLUMN:
            return None
        return self.at(area)


@lru_cache(4096)
def reference_in(text: str) -> Reference | None:
    """Read the `area` of a token. None if it only looks like one, as the name "ZZZ1" does."""
    cell = _ONE_CELL.fullmatch(text)
    if cell:  # By far the most usual, so it has a quick way.
        row = int(cell[4])
        column = column_number(cell[2])
        fixed_cell = (bool(cell[3]), bool(cell[1]))
        if 0 < row <= LAST_ROW and column <= LAST_COLUMN:
            return Reference(Area(row, column, row, column), fixed_cell * 2, True, True, False)
    area = Area.parse(text)
    if area is None:
        return None
    first, colon, last = text.partition(":")
    top, left = _dollars(first)
    bottom, right = _dollars(last or first)
    # A dollar sign stays with its row or column where the corners change places, as in B9:B$2.
    start = Area.parse(first) or area
    if start.top > area.top:
        top, bottom = bottom, top
    if start.left > area.left:
        left, right = right, left
    fixed = (top, left, bottom, right)
    return Reference(area, fixed, first[-1].isdigit(), first.lstrip("$")[0].isalpha(), bool(colon))


def _dollars(corner: str) -> tuple[bool, bool]:
    """Whether the row and the column of a corner such as "B$2" are fixed."""
    return bool(re.search(r"\$[0-9]", corner)), bool(re.match(r"\$[A-Za-z]", corner))


def with_references(formula: str, change: Callable[[Token, Reference], Reference | None]) -> str:
    """Rewrite a formula's references to cells. One that `change` gives None for is broken."""

    def rewritten(token: Token) -> str:
        reference = reference_in(token["area"]) if token["area"] else None
        if reference is None:
            return token[0]
        changed = change(token, reference)
        if changed == reference:
            return token[0]
        return (token["prefix"] or "") + str(changed or BROKEN)

    return with_tokens(formula, rewritten)


def copied(formula: str, down: int, right: int) -> str:
    """The formula as it reads when it is filled so many cells down and to the right."""
    if not (down or right):
        return formula
    return with_references(formula, lambda _, reference: reference.copied(down, right))


def table_items(columns: str) -> list[str]:
    """What is in the brackets of a table's reference: "#This Row" and the like, and columns."""
    columns = columns.strip()
    if columns.startswith("@"):
        return ["#This Row", *table_items(columns[1:])]
    if columns.startswith("["):
        return re.findall(r"\[((?:'.|[^\[\]'])*)\]", columns)
    return [columns] if columns else []


def column_name(item: str) -> str:
    return re.sub(r"'(.)", r"\1", item)


def column_item(name: str) -> str:
    return re.sub(r"([\[\]#'@])", r"'\1", name)
