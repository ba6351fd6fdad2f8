"""A workbook's numbers as their owner sees them, unless that hides their sign or their size."""

import re
from collections.abc import Iterable
from typing import Protocol

from tillerman.documents.tables.formats import HOURS, IN_THOUSANDS, stored_cell
from tillerman.documents.tables.sheet import Cell
from tillerman.documents.workbooks import cells, engine

MOST_ROUNDING = 0.02
"""The share of a value by which its display may differ from it."""
_SHOWN = re.compile(r"(?P<digits>[0-9][0-9,]*\.?[0-9]*|\.[0-9]+)(?P<exponent>E[-+]?[0-9]+)?")
_PLAIN = (0, 49, "General", "@")
Number = tuple[float, int]
"""A value and its style."""


class NumberStyles(Protocol):
    def number_format(self, style: int) -> engine.NumberFormat: ...

    def code(self, style: int) -> str: ...


def shown_numbers(
    numbers: Iterable[Number], styles: NumberStyles, is_1904: bool
) -> dict[Number, str]:
    texts = {}
    formatted = []
    for value, style in dict.fromkeys(numbers):
        if styles.number_format(style) in _PLAIN:
            texts[value, style] = cells.spelled(value)
            continue
        cell = stored_cell(value, styles.code(style), is_1904)
        if cell.kind == "date":
            texts[value, style] = cell.text if value >= 0 else cells.spelled(value)
        elif cell.unit == HOURS:
            texts[value, style] = _duration(value)
        else:
            texts[value, style] = _exact(value, cell.unit)
            if not IN_THOUSANDS.search(styles.code(style)):
                formatted.append((value, style))
    displays = engine.displayed(
        [(value, styles.number_format(style)) for value, style in formatted]
    )
    for number, display in zip(formatted, displays, strict=True):
        if _is_faithful(display, number[0]):
            texts[number] = " ".join(display.split())
    return texts


def shown_stored(cell: Cell) -> str:
    """A cell of which only the value and the unit are known."""
    if cell.value is None:
        return cell.text
    if cell.unit == HOURS:
        return _duration(float(cell.value) / 24)
    number = cells.spelled(float(cell.value))
    if cell.unit == "%":
        return f"{number}%"
    return f"{number} {cell.unit.replace('¤', '')}".rstrip()


def _exact(value: float, unit: str) -> str:
    if unit == "%":
        return f"{cells.spelled(value * 100)}%"
    return cells.spelled(value)


def _duration(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * 86_400), 60)
    hours, minutes = divmod(minutes, 60)
    sign = "-" if days < 0 else ""
    return f"{sign}{hours}:{minutes:02}:{seconds:02}"


def _is_faithful(display: str, value: float) -> bool:
    found = list(_SHOWN.finditer(display))
    if not found:
        return False
    if len(found) > 1:  # A code, such as a telephone number.
        return value >= 0 and float(re.sub("[^0-9]", "", display)) == value
    shown = float(found[0]["digits"].replace(",", "") + (found[0]["exponent"] or ""))
    if "%" in display:
        shown /= 100
    around = display.replace(found[0][0], "")
    if "-" in around or "−" in around or "(" in display[: found[0].start()]:
        shown = -shown
    return abs(shown - value) <= MOST_ROUNDING * abs(value)
